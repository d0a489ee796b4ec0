//! How a host has been doing: its failures, its speed and its quota.

use std::time::Duration;

use host_throttle::{Latency, Streak, Timestamp};

use crate::WaitReason;

const GOOD_PAGES: usize = 3;
/// A larger page is a probe only for want of another.
const LIGHT: u64 = 1 << 20;
/// More URLs than fail before the first probe, at any usual number of requests per host.
const MAX_SUSPECTS: usize = 32;
/// A URL that was the first to fail in this many outages is taken for their cause.
const OUTAGES_TO_BLAME: u8 = 2;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Health {
    pub(super) streak: Streak,
    /// The status or the error of the last failure.
    pub(super) cause: String,
    /// That failure was a refusal.
    pub(super) is_refusing: bool,
    /// That failure was a probe's.
    pub(super) probed_last: bool,
    /// A crawl has found that the whole host fails. Failures then cost no attempts.
    pub(super) is_down: bool,
    /// The pages for probes, the next one last. Each has whether it may be at a private address.
    pub(super) good_pages: Vec<(String, bool)>,
    /// The URLs that have failed since the last good answer. A fetcher notes only first attempts.
    pub(super) suspects: Vec<String>,
    /// The URLs whose failures turned out to be the host's. They start their attempts anew.
    pub(super) forgiven: Vec<String>,
    /// The URLs that were the first to fail in an outage, each with how often.
    pub(super) began_outages: Vec<(String, u8)>,
    pub(super) latency: Latency,
    pub(super) rests_until: Timestamp,
    /// How many requests its quota had left, and when it said so.
    pub(super) quota: Option<(u64, Timestamp)>,
    /// Its pause lasts until its quota is reset.
    pub(super) is_rationed: bool,
}

impl Health {
    /// What to call the streak's back-off.
    pub(super) fn reason(&self) -> WaitReason {
        if self.is_refusing { WaitReason::Refusal } else { WaitReason::Outage }
    }

    pub(super) fn end_streak(&mut self) {
        self.streak = Streak::default();
        self.cause.clear();
        self.is_down = false;
    }

    /// How many requests may be in flight. One may always go, to learn that a quota is reset.
    pub(super) fn most_in_flight(&self) -> u64 {
        match self.quota {
            _ if !self.streak.backoff().is_zero() => 1,
            Some((remaining, _)) => remaining.max(1),
            None => u64::MAX,
        }
    }

    /// Answers may overtake each other, so only a request that was `sent` after the last statement
    /// can raise what remains.
    pub(super) fn take_quota(&mut self, remaining: u64, sent: Timestamp, now: Timestamp) {
        if self.quota.is_none_or(|(known, stated)| remaining < known || stated <= sent) {
            self.quota = Some((remaining, now));
        }
    }

    pub(super) fn remember_page(&mut self, url: &str, allow_private: bool, size: u64) {
        let pages = &mut self.good_pages;
        if size > LIGHT && !pages.is_empty() || pages.iter().any(|(known, _)| known == url) {
            return;
        }
        // This runs for every page, so the oldest lends its memory.
        let mut text = if pages.len() < GOOD_PAGES { String::new() } else { pages.remove(0).0 };
        url.clone_into(&mut text);
        pages.push((text, allow_private));
    }

    /// Without a page to probe, an outage can no longer be confirmed.
    pub(super) fn forget_page(&mut self, url: &str) {
        self.good_pages.retain(|(known, _)| known != url);
        if self.good_pages.is_empty() {
            self.end_streak();
        }
    }

    /// Notes that the whole host fails, and which URL failed first.
    pub(super) fn confirm_outage(&mut self) {
        let was_down = std::mem::replace(&mut self.is_down, true);
        let Some(first) = self.suspects.first().filter(|_| !was_down) else { return };
        // Those that are to blame have most likely ended.
        if self.began_outages.len() >= MAX_SUSPECTS {
            self.began_outages.retain(|(_, outages)| *outages < OUTAGES_TO_BLAME);
        }
        let has_room = self.began_outages.len() < MAX_SUSPECTS;
        match self.began_outages.iter_mut().find(|(url, _)| url == first) {
            Some((_, outages)) => *outages = outages.saturating_add(1),
            None if has_room => self.began_outages.push((first.clone(), 1)),
            None => {}
        }
    }

    /// Whether asking for `url` seems to be what brings the host down.
    pub(super) fn blames(&self, url: &str) -> bool {
        self.began_outages
            .iter()
            .any(|(known, outages)| known == url && *outages >= OUTAGES_TO_BLAME)
    }

    /// Whether `url` is owed a new start. It gets only one.
    pub(super) fn forgives(&mut self, url: &str) -> bool {
        self.forgiven.extract_if(.., |known| known == url).count() > 0
    }

    pub(super) fn rewind(&mut self, by: Duration) {
        self.streak = self.streak.rewind(by);
        self.rests_until = self.rests_until - by;
        self.quota = self.quota.map(|(remaining, stated)| (remaining, stated - by));
    }
}

/// Adds a URL that is not there yet, in place of the oldest if need be.
pub(super) fn push_bounded(urls: &mut Vec<String>, url: &str) {
    if urls.iter().all(|known| known != url) {
        urls.drain(..urls.len().saturating_sub(MAX_SUSPECTS - 1));
        urls.push(url.into());
    }
}
