//! The URLs that links point to, and that nobody has asked for yet.

use crawl_frontier::{Link, host_of};
use foldhash::HashSet;
use xxhash_rust::xxh3::xxh3_128;

use super::spool::{BATCH, Batch, Spool};
use crate::Result;
use crate::tag::{Kind, Tag};

/// A URL, its depth and its tag.
type Target = (String, u32, u32);

pub(super) struct Targets {
    seen: HashSet<u128>,
    spool: Spool<Target>,
    batches: Vec<Batch>,
    latest: Vec<Target>,
    /// The hosts where a link names an anchor. Since its page may redirect to any other, all their
    /// pages are read.
    hosts_to_read: HashSet<String>,
}

impl Targets {
    pub(super) fn new() -> Self {
        let (seen, batches, latest, hosts_to_read) = Default::default();
        Self { seen, spool: Spool::new(), batches, latest, hosts_to_read }
    }

    pub(super) fn add(
        &mut self,
        url: String,
        depth: u32,
        tag: Tag,
        has_anchor: bool,
    ) -> Result<()> {
        self.hosts_to_read.extend(has_anchor.then(|| host_of(&url).into()));
        if self.seen.insert(xxh3_128(url.as_bytes())) {
            self.latest.push((url, depth, tag.into()));
        }
        if self.latest.len() == BATCH {
            self.batches.push(self.spool.put(&std::mem::take(&mut self.latest))?);
        }
        Ok(())
    }

    /// In the order in which they came up.
    pub(super) fn into_batches(self) -> impl Iterator<Item = Result<Vec<Link>>> + Send {
        let Self { spool, batches, latest, hosts_to_read, .. } = self;
        let link = move |(url, depth, tag): Target| {
            let tag = Tag::from(tag);
            let kind = match tag.kind {
                Kind::Page | Kind::UnreadPage if hosts_to_read.contains(host_of(&url)) => {
                    Kind::Page
                }
                Kind::Page | Kind::UnreadPage => Kind::UnreadPage,
                Kind::Image | Kind::StyleSheet => tag.kind,
                _ => Kind::Asset,
            };
            Tag { kind, ..tag }.link(url, depth)
        };
        let batches = batches.into_iter().map(move |batch| spool.get(batch)).chain([Ok(latest)]);
        batches.map(move |batch| Ok(batch?.into_iter().map(&link).collect()))
    }
}
