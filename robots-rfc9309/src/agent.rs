//! Product tokens (RFC 9309, 2.2.1).

/// The name by which robots.txt addresses a crawler: the leading letters, digits, `_`, `-` and `.`
/// of its user agent.
///
/// ```
/// assert_eq!(robots_rfc9309::product_token("MyBot/2.1 (+https://example.com)"), "MyBot");
/// ```
pub fn product_token(user_agent: &str) -> &str {
    let user_agent = user_agent.trim_start();
    &user_agent[..token(user_agent.as_bytes()).len()]
}

fn token(text: &[u8]) -> &[u8] {
    let in_token = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.');
    &text[..text.iter().take_while(in_token).count()]
}

/// Whom a `User-agent` value addresses: a product token, `*`, or (empty) nobody.
pub(crate) fn addressee(value: &[u8]) -> &[u8] {
    match value {
        [b'*'] | [b'*', b' ' | b'\t', ..] | [b'*', 0xC2, 0xA0, ..] => b"*",
        _ => token(value),
    }
}

/// How closely a group addresses a crawler. Only the closest groups of a file apply.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Address {
    #[default]
    Others,
    Everyone,
    ByName,
}

impl Address {
    pub(crate) fn of(addressee: &[u8], token: &str) -> Self {
        if addressee == b"*" {
            Self::Everyone
        } else if !token.is_empty() && addressee.eq_ignore_ascii_case(token.as_bytes()) {
            Self::ByName
        } else {
            Self::Others
        }
    }
}
