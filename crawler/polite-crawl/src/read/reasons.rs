//! The main reasons for the URLs that were not fetched.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crawl_frontier::{Outcome, host_of};

use super::reader::Reader;
use crate::Result;
use crate::scope::{OUT_OF_SCOPE, domain};

/// A larger folder is sampled, so that the end of a crawl stays quick.
const MAX_URLS: u32 = 50_000;
/// Only so many hosts are asked what holds back their queue.
const MAX_HOSTS: usize = 1000;

/// Why URLs are skipped or queued. Each list has the most frequent reason first, with its URLs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[doc(hidden)]
pub struct Reasons {
    /// Of the skipped URLs.
    pub skipped: Vec<(String, u64)>,
    /// Of the queued URLs, but those that only wait for their turn.
    pub queued: Vec<(String, u64)>,
    /// The numbers are estimated from a sample, which may miss a rare reason.
    pub is_estimate: bool,
    /// A host that is out of scope, and differs from one that is in scope only by `www.`.
    pub www_twin: Option<String>,
}

/// Scales the counts of `seen` URLs up to `total`.
fn ranked(counts: BTreeMap<String, u64>, seen: u64, total: u64) -> Vec<(String, u64)> {
    let scale = |(reason, urls): (String, u64)| (reason, urls.saturating_mul(total) / seen.max(1));
    let mut list: Vec<_> = counts.into_iter().map(scale).collect();
    list.sort_by_key(|(_, urls)| Reverse(*urls));
    list
}

impl Reader {
    /// The reasons in the first folder. It reads at most 50,000 URLs, spread evenly over the crawl.
    ///
    /// # Errors
    /// If the folder cannot be read.
    #[doc(hidden)]
    pub fn reasons(&self) -> Result<Reasons> {
        let Some((_, folder)) = self.folders.first() else { return Ok(Reasons::default()) };
        let mut skipped = BTreeMap::new();
        let mut queued = BTreeMap::new();
        let mut hindrances = BTreeMap::new();
        let mut outside = BTreeSet::new();
        let mut seen = crate::Counts::default();
        for entry in folder.sample_left_out(MAX_URLS)? {
            *seen.of(entry.outcome) += 1;
            let host = host_of(&entry.url);
            if entry.outcome == Outcome::Skipped {
                if entry.reason.as_deref() == Some(OUT_OF_SCOPE) && !outside.contains(host) {
                    outside.insert(host.to_owned());
                }
                *skipped.entry(entry.reason.unwrap_or_default()).or_default() += 1;
                continue;
            }
            if hindrances.len() < MAX_HOSTS && !hindrances.contains_key(host) {
                hindrances.insert(host.to_owned(), self.hindrance(folder, &entry.url)?);
            }
            if let Some(reason) = hindrances.get(host).cloned().flatten().or(entry.reason) {
                *queued.entry(reason).or_default() += 1;
            }
        }
        let mut www_twin = None;
        for host in outside.into_iter().take(10 * MAX_HOSTS) {
            let twin = host.strip_prefix("www.").map_or_else(|| format!("www.{host}"), Into::into);
            if domain(&twin) == domain(&host) && folder.host(&twin)?.is_some_and(|h| h.pages > 0) {
                www_twin = Some(host);
                break;
            }
        }
        let all = folder.counts();
        Ok(Reasons {
            skipped: ranked(skipped, seen.skipped, all.skipped),
            queued: ranked(queued, seen.queued, all.queued),
            is_estimate: (seen.skipped, seen.queued) != (all.skipped, all.queued),
            www_twin,
        })
    }
}
