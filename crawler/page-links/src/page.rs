//! What is found in a page.

use crate::Directives;

/// Where in a page a link stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LinkKind {
    /// In `a` or `area`.
    Anchor,
    /// In `frame` or `iframe`.
    Frame,
    /// In a meta refresh or a `Refresh` header.
    Refresh,
    /// A script, or another file that the page needs and that is none of the kinds below.
    Asset,
    /// The next or the previous page, in `link` or a `Link` header.
    Series,
    /// Audio or video, which may be far larger than other assets.
    Media,
    /// A web app manifest. [Read it as one](crate::Document::manifest) for its icons.
    Manifest,
    /// An image or an icon. What a `url()` in CSS names counts as one, though it may be a font.
    Image,
    /// A style sheet.
    StyleSheet,
}

impl LinkKind {
    /// Whether a browser loads it as a part of the page, and not as a page.
    pub fn is_asset(self) -> bool {
        !matches!(self, Self::Anchor | Self::Frame | Self::Refresh | Self::Series)
    }
}

/// A link to an http or https URL.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Link {
    pub(crate) url: String,
    pub(crate) kind: LinkKind,
    pub(crate) rel_nofollow: bool,
}

impl Link {
    /// The whole URL, as the `url` crate writes it, without fragment or credentials.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The URL, to keep.
    pub fn into_url(self) -> String {
        self.url
    }

    /// Where it first stands.
    pub fn kind(&self) -> LinkKind {
        self.kind
    }

    /// Whether each of the page's links to this URL says `rel=nofollow`. Its use as an asset does
    /// not count.
    pub fn rel_nofollow(&self) -> bool {
        self.rel_nofollow
    }
}

/// The links, title and robots directives of a page.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Page {
    pub(crate) links: Vec<Link>,
    pub(crate) title: Option<String>,
    pub(crate) directives: Directives,
    pub(crate) is_cut: bool,
}

impl Page {
    /// Each URL once, in the order of the page, whatever the directives say.
    pub fn links(&self) -> &[Link] {
        &self.links
    }

    /// The links, to keep.
    pub fn into_links(self) -> Vec<Link> {
        self.links
    }

    /// Whether links were left out, because those before them reached a
    /// [limit](crate::Extractor::max_link_bytes). By default, only a page made to exhaust memory,
    /// with short links under a long base, gets there.
    pub fn is_cut(&self) -> bool {
        self.is_cut
    }

    /// The title, with its white space collapsed, from the first 2,000 bytes of its text.
    pub fn title(&self) -> Option<&str> {
        self.title.as_deref()
    }

    /// What its robots meta tags ask of this crawler.
    pub fn directives(&self) -> Directives {
        self.directives
    }
}
