//! What a body is, by its media type or else by its look.

use encoding_rs::Encoding;

/// Whether a body is HTML: by its media type, or without one by its first kilobyte.
pub fn is_html(body: &[u8], content_type: Option<&str>) -> bool {
    Format::of(body, content_type.unwrap_or_default()) == Some(Format::Html)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Html,
    Plain,
}

impl Format {
    /// `None` if the body is not text.
    pub(crate) fn of(body: &[u8], content_type: &str) -> Option<Self> {
        let essence = content_type.split([';', ',']).next()?.trim().to_ascii_lowercase();
        match essence.split_once('/') {
            Some(("text", "html") | ("application", "xhtml+xml")) => Some(Self::Html),
            None | Some((_, "" | "*" | "unknown")) => Self::by_look(body),
            Some(("text", _)) => Some(Self::Plain),
            Some((_, subtype)) => {
                let syntax = subtype.rsplit(['+', '-']).next()?;
                matches!(syntax, "json" | "ndjson" | "xml" | "javascript" | "yaml" | "toml")
                    .then_some(Self::Plain)
            }
        }
    }

    fn by_look(body: &[u8]) -> Option<Self> {
        let start = &body[..body.len().min(1024)];
        let encoding = Encoding::for_bom(start).map_or(encoding_rs::UTF_8, |(found, _)| found);
        let start = encoding.decode(start).0;
        let is_binary = |c: char| c.is_ascii_control() && !c.is_whitespace() && c != '\u{1B}';
        if start.trim_start().starts_with('<') {
            Some(Self::Html)
        } else {
            (!start.contains(is_binary)).then_some(Self::Plain)
        }
    }
}
