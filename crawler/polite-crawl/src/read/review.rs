//! What the user should hear when a crawl ends: what was left out and why, and which seeds led nowhere.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use crawl_frontier::{FolderReader, Outcome, host_of};
use polite_fetch::Url;

use super::patterns::{UrlPattern, traps};
use super::reader::{Reader, plan};
use super::seeds::DeadSeed;
use super::tally::Tally;
use crate::scope::domain;
use crate::{Reason, Result};

/// So many seeds that led nowhere are read to see whether they need JavaScript.
const MAX_SHELLS: usize = 20;
/// A larger folder is sampled, so that the end of a crawl stays quick.
const MAX_URLS: u32 = 50_000;
/// Likewise, only so many links of seeds are read that were not taken.
const MAX_LINKS: usize = 20_000;
/// Only so many hosts are asked what holds back their queue.
const MAX_HOSTS: usize = 1000;

/// Why a crawl has no more than it has.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Review {
    /// Its URLs.
    pub tally: Tally,
    /// The reasons of the skipped URLs, the most frequent first, each with its number of URLs. One
    /// [`Reason::SamePage`] stands for all of them.
    pub skipped: Vec<(Reason, u64)>,
    /// The patterns of the URLs that were left as a trap, the commonest first.
    pub traps: Vec<UrlPattern>,
    /// Likewise of the queued URLs, but those that only wait for their turn.
    pub queued: Vec<(Reason, u64)>,
    /// Those numbers are estimated from a sample, which may miss a rare reason.
    pub is_estimate: bool,
    /// The seeds that led nowhere, those without content first.
    pub dead_seeds: Vec<DeadSeed>,
    /// Those had so many links that the later seeds' were not read.
    pub may_lack_dead_seeds: bool,
    /// Some of those are empty shells that need JavaScript.
    pub has_shells: bool,
    /// The crawl keeps bodies, and some page was no error.
    pub has_bodies: bool,
    /// Some broken URL is not a seed, so a link leads to it.
    pub has_broken_links: bool,
    /// A host that is out of scope, and probably the same site: it differs from one in scope only by
    /// `www.`, or a seed that led nowhere links to it within its domain.
    pub sibling_host: Option<String>,
}

impl Review {
    /// Only so many seeds are looked at, so that a crawl of a long list ends at once too.
    pub const MAX_SEEDS: usize = 10_000;
}

/// Scales the counts of `seen` URLs up to `total`. The reasons are in their stored form.
fn ranked(counts: BTreeMap<String, u64>, seen: u64, total: u64) -> Vec<(Reason, u64)> {
    let scale =
        |(why, urls): (_, u64)| (Reason::restore(why), urls.saturating_mul(total) / seen.max(1));
    let mut list: Vec<_> = counts.into_iter().map(scale).collect();
    list.sort_by_key(|(_, urls)| Reverse(*urls));
    list
}

impl Reader {
    /// Reviews the crawl, with these seeds and then those of earlier runs. The reasons are those in
    /// the first folder, of at most 50,000 URLs that are spread evenly over it.
    ///
    /// # Errors
    /// If a folder cannot be read.
    pub fn review(&self, seeds: &[Url]) -> Result<Review> {
        let Some((_, folder)) = self.folders.first() else { return Ok(Review::default()) };
        let plan = plan(folder)?;
        // With a depth of 0, the user wants the seeds alone.
        let wants_links = plan.max_depth != Some(0);
        let (earlier, mut seen) = (self.first_seeds(Review::MAX_SEEDS)?, HashSet::new());
        let (mut dead_seeds, mut links) = (Vec::new(), MAX_LINKS);
        for seed in
            seeds.iter().chain(&earlier).filter(|it| seen.insert(*it)).take(Review::MAX_SEEDS)
        {
            dead_seeds.extend(
                self.dead_seed(seed, &mut links)?.filter(|dead| wants_links || !dead.has_content()),
            );
        }
        let mut named = HashSet::new();
        dead_seeds.retain(|dead| named.insert(dead.url.clone()));
        dead_seeds.sort_by_key(DeadSeed::has_content);

        let tally @ Tally { counts, answers } = self.tally()?;
        let broken = dead_seeds.iter().map(|dead| &dead.page).filter(|page| page.is_broken());
        let broken_seeds = broken.map(|page| &page.url).collect::<HashSet<_>>().len() as u64;
        let mut pages = dead_seeds.iter().filter(|dead| dead.has_content()).take(MAX_SHELLS);
        let left_out = self.left_out(folder)?;
        let sibling = || dead_seeds.iter().find_map(|dead| dead.sibling_host.clone());
        Ok(Review {
            tally,
            has_shells: pages.any(|dead| self.is_shell(&dead.page).unwrap_or(false)),
            has_bodies: plan.archives()
                && counts.fetched > answers.client_errors + answers.server_errors,
            has_broken_links: counts.failed + answers.client_errors + answers.server_errors
                > broken_seeds,
            sibling_host: left_out.sibling_host.or_else(sibling),
            dead_seeds,
            may_lack_dead_seeds: links == 0,
            ..left_out
        })
    }

    fn left_out(&self, folder: &FolderReader) -> Result<Review> {
        let out_of_scope = Some(Reason::OutOfScope.stored());
        let mut skipped = BTreeMap::new();
        let mut same_page = None;
        let mut queued = BTreeMap::new();
        let mut hindrances = BTreeMap::new();
        let mut outside = BTreeSet::new();
        let mut seen = crate::Counts::default();
        for entry in folder.sample_left_out(MAX_URLS)? {
            *seen.of(entry.outcome) += 1;
            let host = host_of(&entry.url);
            if entry.outcome == Outcome::Skipped {
                if entry.reason == out_of_scope && !outside.contains(host) {
                    outside.insert(host.to_owned());
                }
                let mut reason = entry.reason.unwrap_or_default();
                if !skipped.contains_key(&reason)
                    && matches!(Reason::restore(&reason), Reason::SamePage(_))
                {
                    reason = same_page.get_or_insert(reason).clone();
                }
                *skipped.entry(reason).or_default() += 1;
                continue;
            }
            if hindrances.len() < MAX_HOSTS && !hindrances.contains_key(host) {
                let why = self.hindrance(folder, &entry.url)?;
                hindrances.insert(host.to_owned(), why.as_ref().map(Reason::stored));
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
        Ok(Review {
            skipped: ranked(skipped, seen.skipped, all.skipped),
            queued: ranked(queued, seen.queued, all.queued),
            is_estimate: (seen.skipped, seen.queued) != (all.skipped, all.queued),
            sibling_host: www_twin,
            traps: traps(folder)?,
            ..Review::default()
        })
    }
}
