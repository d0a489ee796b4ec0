//! What a host's failures say about its pages.

use serde::{Deserialize, Serialize};

use crate::Fault;

const GOOD_PAGES: usize = 3;
/// A larger page is a probe only for want of another.
const LIGHT: u64 = 1 << 20;
/// More URLs than fail before the first probe, at any usual number of requests per host.
const MAX_SUSPECTS: usize = 32;
/// A URL that was the first to fail in this many outages is taken for their cause.
const OUTAGES_TO_BLAME: u8 = 2;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Health {
    /// The last failure, until the host answers again.
    pub(super) fault: Option<Fault>,
    /// That failure was a probe's.
    pub(super) probed_last: bool,
    /// Probes have found that the whole host fails. Failures then cost no attempts.
    pub(super) is_down: bool,
    /// The pages for probes, the next one last.
    pub(super) good_pages: Vec<GoodPage>,
    /// The URLs that have failed since the last good answer. Without probes, only first attempts.
    pub(super) suspects: Vec<String>,
    /// The URLs whose failures turned out to be the host's. They start their attempts anew.
    pub(super) forgiven: Vec<String>,
    pub(super) culprits: Vec<Culprit>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct GoodPage {
    pub(super) url: String,
    pub(super) allow_private: bool,
}

/// A URL that was the first to fail in so many outages.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Culprit {
    pub(super) url: String,
    pub(super) outages: u8,
}

impl Health {
    pub(super) fn remember_page(&mut self, url: &str, allow_private: bool, size: u64) {
        let pages = &mut self.good_pages;
        if size > LIGHT && !pages.is_empty() || pages.iter().any(|page| page.url == url) {
            return;
        }
        // This runs for every page, so the oldest lends its memory.
        let mut text = if pages.len() < GOOD_PAGES { String::new() } else { pages.remove(0).url };
        url.clone_into(&mut text);
        pages.push(GoodPage { url: text, allow_private });
    }

    /// Notes that the whole host fails, and which URL failed first.
    pub(super) fn confirm_outage(&mut self) {
        let was_down = std::mem::replace(&mut self.is_down, true);
        let Some(first) = self.suspects.first().filter(|_| !was_down) else { return };
        // Those that are to blame have most likely ended.
        if self.culprits.len() >= MAX_SUSPECTS {
            self.culprits.retain(|known| known.outages < OUTAGES_TO_BLAME);
        }
        let has_room = self.culprits.len() < MAX_SUSPECTS;
        match self.culprits.iter_mut().find(|known| known.url == *first) {
            Some(known) => known.outages = known.outages.saturating_add(1),
            None if has_room => self.culprits.push(Culprit { url: first.clone(), outages: 1 }),
            None => {}
        }
    }

    /// Whether asking for `url` seems to be what brings the host down.
    pub(super) fn blames(&self, url: &str) -> bool {
        self.culprits.iter().any(|known| known.url == url && known.outages >= OUTAGES_TO_BLAME)
    }

    /// Whether `url` is owed a new start. It gets only one.
    pub(super) fn forgives(&mut self, url: &str) -> bool {
        self.forgiven.extract_if(.., |known| known == url).count() > 0
    }
}

/// Adds a URL that is not there yet, in place of the oldest if need be.
pub(super) fn push_bounded(urls: &mut Vec<String>, url: &str) {
    if urls.iter().all(|known| known != url) {
        urls.drain(..urls.len().saturating_sub(MAX_SUSPECTS - 1));
        urls.push(url.into());
    }
}
