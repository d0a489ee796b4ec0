//! A body, with what is known of it from outside.

use url::Url;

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
}
