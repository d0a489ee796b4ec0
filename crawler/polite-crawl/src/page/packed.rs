//! A page's links, on their way from one thread to another.
//!
//! Memory that one core allocates and another reads and frees is slow for both, so the links travel
//! in one piece instead of as a string each.

use std::borrow::Cow;
use std::sync::Arc;

use crawl_frontier::Link;

/// About how much memory a link takes beside its URL.
pub(super) const LINK_WEIGHT: usize = 100;

#[derive(Debug, Default)]
pub(crate) struct PackedLinks {
    urls: String,
    links: Vec<Packed>,
}

/// A link without its URL.
#[derive(Debug)]
struct Packed {
    length: usize,
    depth: u32,
    tag: u32,
    rel_nofollow: bool,
    /// Why it is not followed. No other reason to skip it is known before the scope is applied.
    unfollowed: Option<Cow<'static, str>>,
    forbidden: Option<Arc<str>>,
}

impl PackedLinks {
    pub(crate) fn pack(links: &[Link]) -> Self {
        let pack = |link: &Link| Packed {
            length: link.url.len(),
            depth: link.depth,
            tag: link.tag,
            rel_nofollow: link.rel_nofollow,
            unfollowed: link.skip.clone(),
            forbidden: link.forbidden.clone(),
        };
        let mut urls = String::with_capacity(links.iter().map(|link| link.url.len()).sum());
        urls.extend(links.iter().map(|link| link.url.as_str()));
        Self { urls, links: links.iter().map(pack).collect() }
    }

    pub(crate) fn unpack(self) -> Vec<Link> {
        let mut rest: &str = &self.urls;
        let unpack = |Packed { length, depth, tag, rel_nofollow, unfollowed, forbidden }| {
            let url;
            (url, rest) = rest.split_at(length);
            let mut link = Link::new(url, depth);
            link.tag = tag;
            link.rel_nofollow = rel_nofollow;
            link.unfollowed = unfollowed.is_some();
            link.skip = unfollowed;
            link.forbidden = forbidden;
            link
        };
        self.links.into_iter().map(unpack).collect()
    }

    /// About how much memory it takes, once it is unpacked.
    pub(crate) fn weight(&self) -> usize {
        self.urls.len() + self.links.len() * LINK_WEIGHT
    }
}
