//! What a link checker needs from a page.

use std::sync::Arc;

use crate::LinkKind;

/// A page's references and anchors, from [`Extractor::outline`](crate::Extractor::outline).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outline {
    pub(crate) references: Vec<Reference>,
    pub(crate) anchors: Option<Vec<String>>,
    pub(crate) is_cut: bool,
}

impl Outline {
    /// Every occurrence, in the order of the page, and then those in the headers. Links with other
    /// schemes, such as `mailto:`, are left out, and so is what a `template` holds for a script.
    pub fn references(&self) -> &[Reference] {
        &self.references
    }

    /// Every `id` and every `name` of an `a`, with entities decoded. `None` if the body is not HTML.
    pub fn anchors(&self) -> Option<&[String]> {
        self.anchors.as_deref()
    }

    /// Whether references were left out, because those before them reached a
    /// [limit](crate::Page::is_cut) or took 64 MiB. Anchors are never left out.
    pub fn is_cut(&self) -> bool {
        self.is_cut
    }
}

/// One place where a page points to an http or https URL, or has a malformed link.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reference {
    pub(crate) url: Arc<str>,
    pub(crate) kind: LinkKind,
    pub(crate) fragment: Option<Box<str>>,
    pub(crate) fault: Option<Box<str>>,
    pub(crate) line: Option<u32>,
    pub(crate) text: Option<Box<str>>,
}

impl Reference {
    /// As [`Link::url`](crate::Link::url). With a [fault](Self::fault), the whole text as written.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Where it stands.
    pub fn kind(&self) -> LinkKind {
        self.kind
    }

    /// What follows the `#`, with entities decoded and percent signs as written.
    pub fn fragment(&self) -> Option<&str> {
        self.fragment.as_deref()
    }

    /// Why the link is malformed: it does not parse, its scheme is one slip from `http` or `https`,
    /// or it is a `file:` URL.
    pub fn fault(&self) -> Option<&str> {
        self.fault.as_deref()
    }

    /// The line, from 1, where the attribute's value starts, or the `url()` in a style sheet or
    /// element. Headers and manifests have none.
    pub fn line(&self) -> Option<u32> {
        self.line
    }

    /// A link's text, or else the `alt` of an image in it. For an image, its `alt`. White space is
    /// collapsed, and it is cut at 200 characters.
    pub fn text(&self) -> Option<&str> {
        self.text.as_deref()
    }
}
