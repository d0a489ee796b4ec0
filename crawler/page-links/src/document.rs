//! A body, with what is known of it from outside.

use encoding_rs::Encoding;
use url::Url;

use crate::encoding::charset;
use crate::sniff;

/// A body, with what its answer's head says of it, for [`Extractor::read`](crate::Extractor::read).
///
/// ```
/// use page_links::{Document, Extractor};
///
/// let url = "https://example.com/list/1".parse()?;
/// let document = Document::new(&url, b"[]").link_header(b"<2>; rel=next");
/// let page = Extractor::new("mybot").read(&document);
/// assert_eq!(page.links()[0].url(), "https://example.com/list/2");
/// # Ok::<(), url::ParseError>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Document<'a> {
    pub(crate) url: &'a Url,
    pub(crate) body: &'a [u8],
    pub(crate) content_type: &'a str,
    pub(crate) refresh_headers: Vec<&'a [u8]>,
    pub(crate) link_headers: Vec<&'a [u8]>,
    pub(crate) is_manifest: bool,
}

/// How a body holds its links.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Format {
    Html,
    Xhtml,
    Css,
    /// It has no type, and is HTML if it starts with a tag.
    Unknown,
}

impl<'a> Document<'a> {
    /// The decoded `body` that came from `url`.
    pub fn new(url: &'a Url, body: &'a [u8]) -> Self {
        Self {
            url,
            body,
            content_type: "",
            refresh_headers: Vec::new(),
            link_headers: Vec::new(),
            is_manifest: false,
        }
    }

    /// Its media type, with any `charset`. One that names no type, such as `*/*`, counts as absent.
    pub fn content_type(self, content_type: Option<&'a str>) -> Self {
        Self { content_type: content_type.unwrap_or_default(), ..self }
    }

    /// Adds the value of a `Refresh` header.
    pub fn refresh_header(mut self, value: &'a [u8]) -> Self {
        self.refresh_headers.push(value);
        self
    }

    /// Adds the value of a `Link` header.
    pub fn link_header(mut self, value: &'a [u8]) -> Self {
        self.link_headers.push(value);
        self
    }

    /// Whether a page named it as its [manifest](crate::LinkKind::Manifest), which a browser reads
    /// whatever its media type.
    pub fn manifest(self, is_manifest: bool) -> Self {
        Self { is_manifest, ..self }
    }

    /// Whether it is read as HTML or XHTML.
    pub fn is_html(&self) -> bool {
        match self.format() {
            Some(Format::Html | Format::Xhtml) => true,
            Some(Format::Unknown) => starts_with_tag(self.declared_encoding().1),
            Some(Format::Css) | None => false,
        }
    }

    /// Whether it is read as a style sheet.
    pub fn is_css(&self) -> bool {
        self.format() == Some(Format::Css)
    }

    /// Whether only its body can tell what it is.
    pub fn is_untyped(&self) -> bool {
        self.format() == Some(Format::Unknown)
    }

    /// Whether its media type is this one, such as `image/png`.
    pub fn has_type(&self, name: &str) -> bool {
        sniff::essence(self.content_type).is_some_and(|it| it.eq_ignore_ascii_case(name))
    }

    pub(crate) fn format(&self) -> Option<Format> {
        match sniff::essence(self.content_type) {
            Some(it) if it.eq_ignore_ascii_case("text/html") => Some(Format::Html),
            Some(it) if it.eq_ignore_ascii_case("application/xhtml+xml") => Some(Format::Xhtml),
            Some(it) => it.eq_ignore_ascii_case("text/css").then_some(Format::Css),
            // A browser applies a style sheet that comes without a type.
            None if self.url.path().ends_with(".css") => Some(Format::Css),
            None => Some(Format::Unknown),
        }
    }

    /// The encoding of its byte-order mark or else of its header, and its body without that mark.
    pub(crate) fn declared_encoding(&self) -> (Option<&'static Encoding>, &'a [u8]) {
        match Encoding::for_bom(self.body) {
            Some((encoding, mark)) => (Some(encoding), &self.body[mark..]),
            None => (charset(self.content_type.as_bytes()), self.body),
        }
    }
}

pub(crate) fn starts_with_tag(body: &[u8]) -> bool {
    body.trim_ascii_start().starts_with(b"<")
}
