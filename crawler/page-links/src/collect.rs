//! A page's links as they are gathered: each URL once, in order, within the limits.

use foldhash::{HashMap, HashMapExt};

use crate::resolve::Base;
use crate::{Link, LinkKind};

/// Of all links together. Under a long base, 10 MiB of short links would come to gigabytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub(crate) bytes: usize,
    pub(crate) links: usize,
}

impl Limits {
    /// Whether `reference` is left out, after so many `bytes` in so many distinct `links`.
    #[inline]
    pub(crate) fn are_reached(self, bytes: usize, links: usize, reference: &str) -> bool {
        bytes >= self.bytes || links >= self.links || reference.len() > self.bytes
    }
}

/// An empty `href` is the page itself, but an empty `src` or `url()` loads nothing. Nor does a mere
/// fragment, as in `<use href="#icon">`.
#[inline]
pub(crate) fn loads_nothing(reference: &str, kind: LinkKind) -> bool {
    kind != LinkKind::Anchor
        && reference.trim_ascii().bytes().next().is_none_or(|b| b == b'#' && kind.is_asset())
}

/// Takes a page's references, in order.
pub(crate) trait Sink {
    /// Whether it wants lines, texts and anchors. If not, nothing is spent on finding them.
    const OUTLINES: bool;

    fn reserve(&mut self, links: usize);

    fn add(&mut self, base: &Base<'_>, reference: &str, kind: LinkKind, rel_nofollow: bool);

    /// Gives the line of the references that follow.
    fn set_line(&mut self, _line: Option<u32>) {}

    /// Gives the text of the references that follow.
    fn set_text(&mut self, _text: Option<String>) {}

    /// Gives the page's anchors, or `None` if it is not HTML.
    fn set_anchors(&mut self, _anchors: Option<Vec<String>>) {}
}

struct Seen {
    place: usize,
    kind: LinkKind,
    /// `None` while the URL is known only as an asset.
    rel_nofollow: Option<bool>,
}

pub(crate) struct Collector {
    seen: HashMap<String, Seen>,
    /// The last URL. Most come more than once, and need no memory of their own then.
    url: String,
    bytes: usize,
    limits: Limits,
    pub(crate) is_cut: bool,
}

impl Collector {
    pub(crate) fn new(limits: Limits) -> Self {
        Self { seen: HashMap::new(), url: String::new(), bytes: 0, limits, is_cut: false }
    }

    pub(crate) fn into_links(self) -> Vec<Link> {
        let blank = Link { url: String::new(), kind: LinkKind::Anchor, rel_nofollow: false };
        let mut links = vec![blank; self.seen.len()];
        for (url, Seen { place, kind, rel_nofollow }) in self.seen {
            links[place] = Link { url, kind, rel_nofollow: rel_nofollow == Some(true) };
        }
        links
    }
}

impl Sink for Collector {
    const OUTLINES: bool = false;

    fn reserve(&mut self, links: usize) {
        self.seen.reserve(links.min(4096));
    }

    #[inline]
    fn add(&mut self, base: &Base<'_>, reference: &str, kind: LinkKind, rel_nofollow: bool) {
        self.is_cut |= self.limits.are_reached(self.bytes, self.seen.len(), reference);
        if self.is_cut || loads_nothing(reference, kind) {
            return;
        }
        if base.resolve_into(&mut self.url, reference).is_none() {
            return;
        }
        let nofollow = (!kind.is_asset()).then_some(rel_nofollow);
        match self.seen.get_mut(&self.url) {
            Some(seen) => seen.rel_nofollow = seen.rel_nofollow.into_iter().chain(nofollow).min(),
            None => {
                self.bytes += self.url.len();
                let seen = Seen { place: self.seen.len(), kind, rel_nofollow: nofollow };
                self.seen.insert(self.url.clone(), seen);
            }
        }
    }
}
