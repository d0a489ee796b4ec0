//! A URL as people type it.

use url::Url;

/// No server takes a longer URL, and HTTP libraries cannot send one.
const MAX_URL: usize = 65_000;

/// Takes off the quotes or angle brackets around a URL.
fn unwrap(text: &str) -> &str {
    let text = text.trim();
    let pairs = [('"', '"'), ('\'', '\''), ('<', '>'), ('“', '”')];
    let inner =
        pairs.iter().find_map(|&(open, close)| text.strip_prefix(open)?.strip_suffix(close));
    inner.unwrap_or(text).trim()
}

pub(super) fn has_scheme(text: &str) -> bool {
    let is_scheme = |name: &str| {
        !name.is_empty() && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'+')
    };
    unwrap(text).split_once("://").is_some_and(|(scheme, _)| is_scheme(scheme))
}

/// Whether text without a scheme starts with a host, and is not a word, a number or an e-mail
/// address.
fn starts_with_host(text: &str) -> bool {
    let authority = text.split(['/', '?', '#']).next().unwrap_or_default();
    let (host, port) = authority.rsplit_once(':').unwrap_or((authority, ""));
    let labels: Vec<&str> = host.trim_end_matches('.').split('.').collect();
    let in_name = |c: char| c.is_alphanumeric() || matches!(c, '.' | '-' | '_');
    let named = match labels[..] {
        [name] => name == "localhost" || !port.is_empty() && name.starts_with(char::is_alphabetic),
        [.., last] => last.len() > 1 && last.starts_with(char::is_alphabetic),
        [] => false,
    };
    authority.starts_with('[') && authority.contains("::")
        || port.bytes().all(|byte| byte.is_ascii_digit())
            && (named && host.chars().all(in_name) || host.parse::<std::net::Ipv4Addr>().is_ok())
}

/// The start of a text that is no URL. Whatever stands before an `@` may be a password.
pub(super) fn shown(text: &str) -> String {
    let rest = text.rsplit('@').next().unwrap_or(text).chars().take(100);
    if text.contains('@') { "…@" } else { "" }.chars().chain(rest).collect()
}

/// Reads an http or https URL. Without a scheme, it is https.
pub(crate) fn url(text: &str) -> Result<Url, String> {
    let text = unwrap(text);
    if text.len() > MAX_URL {
        return Err(format!("a URL may have at most {MAX_URL} bytes"));
    }
    let refuse = |why: &str| format!("\"{}\" {why}", shown(text));
    let whole = match text.trim_start_matches("//") {
        _ if has_scheme(text) => text.into(),
        bare if starts_with_host(bare) => format!("https://{bare}"),
        _ => return Err(refuse("is not a URL")),
    };
    if whole.split(char::is_whitespace).skip(1).any(has_scheme) {
        return Err(refuse("holds several URLs; give each a line of its own"));
    }
    let url = Url::parse(&whole).map_err(|cause| refuse(&format!("is not a URL: {cause}")))?;
    match url.scheme() {
        "http" | "https" => Ok(url),
        other => Err(refuse(&format!("is {other}, and only http and https can be fetched"))),
    }
}

/// The http URL for text that names no scheme.
pub(crate) fn as_http(text: &str) -> Option<Url> {
    let bare = unwrap(text).trim_start_matches("//");
    (!has_scheme(text)).then(|| url(&format!("http://{bare}")).ok()).flatten()
}
