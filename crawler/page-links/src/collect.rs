//! A page's links as they are gathered: each URL once, in order, within the limits.

use encoding_rs::Encoding;
use foldhash::{HashMap, HashMapExt};

use crate::resolve::Base;
use crate::{Link, LinkKind};

/// Of all links together. Under a long base, 10 MiB of short links would come to gigabytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub(crate) bytes: usize,
    pub(crate) links: usize,
}

struct Seen {
    place: usize,
    kind: LinkKind,
    /// `None` while the URL is known only as an asset.
    rel_nofollow: Option<bool>,
}

pub(crate) struct Collector {
    seen: HashMap<String, Seen>,
    bytes: usize,
    limits: Limits,
    pub(crate) is_cut: bool,
}

impl Collector {
    pub(crate) fn new(limits: Limits) -> Self {
        Self { seen: HashMap::new(), bytes: 0, limits, is_cut: false }
    }

    pub(crate) fn reserve(&mut self, links: usize) {
        self.seen.reserve(links.min(4096));
    }

    /// `encoding` is asked only for a query that is not ASCII.
    #[inline]
    pub(crate) fn add(
        &mut self,
        base: &Base<'_>,
        reference: &str,
        kind: LinkKind,
        rel_nofollow: bool,
        encoding: impl FnOnce() -> &'static Encoding,
    ) {
        self.is_cut |= self.bytes >= self.limits.bytes
            || self.seen.len() >= self.limits.links
            || reference.len() > self.limits.bytes;
        // An empty `href` is the page itself, but an empty `src` or `url()` loads nothing. Nor does
        // a mere fragment, as in `<use href="#icon">`.
        let loads_nothing = kind != LinkKind::Anchor
            && reference.trim_ascii().bytes().next().is_none_or(|b| b == b'#' && kind.is_asset());
        if self.is_cut || loads_nothing {
            return;
        }
        let Some(url) = base.resolve(reference, encoding) else { return };
        let place = self.seen.len();
        let length = url.len();
        let seen = self.seen.entry(url).or_insert_with(|| {
            self.bytes += length;
            Seen { place, kind, rel_nofollow: None }
        });
        if !kind.is_asset() {
            seen.rel_nofollow = Some(rel_nofollow && seen.rel_nofollow != Some(false));
        }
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
