//! What a request is for.

use http::HeaderValue;

/// What a browser would use an answer for (Fetch, 2.2.5). It decides the `Accept` header.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Destination {
    /// A page.
    Document,
    /// An image.
    Image,
    /// A style sheet.
    Style,
    /// The text of a page. No browser asks so: it is for a reader that prefers Markdown.
    Text,
}

impl Destination {
    /// The standard's values. Browsers add formats such as WebP, for which a site may send a
    /// converted file in place of the one that the URL names.
    pub(crate) fn accept(self) -> HeaderValue {
        HeaderValue::from_static(match self {
            Self::Document => "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
            Self::Image => "image/png,image/svg+xml,image/*;q=0.8,*/*;q=0.5",
            Self::Text => "text/markdown,text/html;q=0.9,application/xhtml+xml;q=0.9,*/*;q=0.8",
            Self::Style => "text/css,*/*;q=0.1",
        })
    }
}
