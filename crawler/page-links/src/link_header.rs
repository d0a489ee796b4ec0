//! The `Link` header (RFC 8288, appendix B).

/// One of the links in a header.
pub(crate) struct HeaderLink<'a> {
    pub(crate) target: &'a str,
    parameters: Vec<(&'a str, String)>,
}

impl HeaderLink<'_> {
    /// Of two parameters with one name, the first counts.
    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        let found = self.parameters.iter().find(|(found, _)| found.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str())
    }
}

/// The links in `<a>; rel=next, <b>; rel="preload"`. What stands between them is passed over.
pub(crate) fn links(mut rest: &str) -> impl Iterator<Item = HeaderLink<'_>> {
    std::iter::from_fn(move || {
        let target;
        (target, rest) = rest.split_once('<')?.1.split_once('>')?;
        let mut parameters = Vec::new();
        while let Some(after) = rest.trim_ascii_start().strip_prefix(';') {
            let name;
            (name, rest) = after.split_at(after.find(['=', ';', ',']).unwrap_or(after.len()));
            let mut value = String::new();
            if let Some(after) = rest.strip_prefix('=') {
                (value, rest) = take_value(after.trim_ascii_start());
            }
            parameters.push((name.trim_ascii(), value));
        }
        Some(HeaderLink { target, parameters })
    })
}

/// A token or a quoted string, and the text after it.
fn take_value(text: &str) -> (String, &str) {
    let Some(quoted) = text.strip_prefix('"') else {
        let (token, rest) = text.split_at(text.find([';', ',']).unwrap_or(text.len()));
        return (token.trim_ascii_end().into(), rest);
    };
    let mut value = String::new();
    let mut chars = quoted.chars();
    while let Some(c) = chars.next().filter(|&c| c != '"') {
        value.extend(if c == '\\' { chars.next() } else { Some(c) });
    }
    (value, chars.as_str())
}
