//! What a body is, by its media type or else by its look.

use encoding_rs::Encoding;

/// A kind of body that has text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// HTML.
    Html,
    /// HTML that is served as XML.
    Xhtml,
    /// A PDF, which only the feature `pdf` reads.
    Pdf,
    /// Markdown or plain text.
    Plain,
    /// Text for programs, such as JSON, XML or CSS.
    Data,
}

/// The start of a body is all that [`Format::of`] looks at.
pub const START: usize = 1024;

impl Format {
    /// `None` if the body has no text, as an image has none.
    pub fn of(body: &[u8], content_type: Option<&str>) -> Option<Self> {
        match Declared::by(content_type) {
            Declared::Format(format) => format,
            Declared::Nothing => Self::by_look(body),
            // Servers call every file so whose extension they do not know, Markdown too.
            Declared::Bytes => {
                Self::by_look(body).map(|it| if it.is_html() { Self::Data } else { it })
            }
        }
    }

    /// Whether [`of`](Self::of) needs the body, since the type alone does not tell.
    pub fn needs_body(content_type: Option<&str>) -> bool {
        !matches!(Declared::by(content_type), Declared::Format(_))
    }

    /// Whether it makes a [`Document`](crate::Document).
    pub fn is_html(self) -> bool {
        matches!(self, Self::Html | Self::Xhtml)
    }

    /// Whether it has [`Content`](crate::Content).
    pub fn is_document(self) -> bool {
        self != Self::Data && (self != Self::Pdf || cfg!(feature = "pdf"))
    }

    fn by_look(body: &[u8]) -> Option<Self> {
        let start = &body[..body.len().min(START)];
        let encoding = Encoding::for_bom(start).map_or(encoding_rs::UTF_8, |(found, _)| found);
        let start = encoding.decode(start).0;
        let is_binary = |c: char| c.is_ascii_control() && !c.is_whitespace() && c != '\u{1B}';
        match start.trim_start() {
            start if start.starts_with("%PDF-") => Some(Self::Pdf),
            start if start.starts_with('<') => Some(Self::Html),
            start if start.contains(is_binary) => None,
            start if start.starts_with('{') => Some(Self::Data),
            _ => Some(Self::Plain),
        }
    }
}

/// What a media type says.
enum Declared {
    Format(Option<Format>),
    Bytes,
    Nothing,
}

impl Declared {
    fn by(content_type: Option<&str>) -> Self {
        let essence = content_type.and_then(|it| it.split([';', ',']).next()).unwrap_or_default();
        Self::Format(match essence.trim().to_ascii_lowercase().split_once('/') {
            None | Some((_, "" | "*" | "unknown")) => return Self::Nothing,
            Some((_, "octet-stream" | "force-download" | "x-download")) => return Self::Bytes,
            Some(("text", "html")) => Some(Format::Html),
            Some(("application", "xhtml+xml")) => Some(Format::Xhtml),
            Some((_, "pdf" | "x-pdf")) => Some(Format::Pdf),
            Some(("text", "plain" | "markdown" | "x-markdown" | "x-rst")) => Some(Format::Plain),
            Some(("text", _)) => Some(Format::Data),
            Some((_, subtype)) => {
                let syntax = subtype.rsplit(['+', '-']).next().unwrap_or_default();
                matches!(syntax, "json" | "ndjson" | "xml" | "javascript" | "yaml" | "toml")
                    .then_some(Format::Data)
            }
        })
    }
}
