//! All that is known of one host.

use std::sync::Arc;
use std::time::Duration;

use host_throttle::{HostState, Timestamp};
use robots_rfc9309::{Robots, Rules};
use url::Url;

use super::health::Health;
use super::origin::{Origin, Progress, RobotsFile, Standing, UNREACHABLE_FOR};
use crate::Reservations;
use crate::consent::Line;

/// A host keeps robots.txt for this many ports and schemes, and then drops the oldest.
const MAX_ORIGINS: usize = 64;

/// Clocks that are in step may still differ by this much.
const CLOCK_TOLERANCE: Duration = Duration::from_secs(1);

/// A host's pacing state, and the robots.txt of each of its origins.
///
/// Between uses it can rest in a store, as [bytes](Self::to_bytes).
#[derive(Clone, Debug, Default)]
pub struct Host {
    pub(super) pacing: HostState,
    /// By then every request in flight has timed out, so a hold that remains is a dead worker's.
    pub(super) held_until: Timestamp,
    /// How often it was taken from a holder that vanished. A job notes this when it acquires the
    /// host, so that a late one can tell that the hold is no longer its own.
    pub(super) recoveries: u64,
    pub(super) origins: Vec<Origin>,
    pub(super) health: Health,
    /// When its last result came.
    pub(super) updated: Timestamp,
}

fn origin_key(url: &Url) -> (bool, u16) {
    (url.scheme() == "https", url.port_or_known_default().unwrap_or_default())
}

impl Host {
    /// Until when the host asked to be left alone.
    pub fn paused_until(&self) -> Timestamp {
        self.pacing.paused_until()
    }

    /// Takes in a pause that was learnt elsewhere. A longer one stays.
    pub fn pause(&mut self, until: Timestamp) {
        self.health.is_rationed &= until <= self.paused_until();
        self.pacing = self.pacing.pause(until);
    }

    /// The status or the error of its last page, if that failed.
    #[doc(hidden)]
    pub fn failure(&self) -> Option<&str> {
        (self.health.streak.failures() > 0).then_some(&self.health.cause)
    }

    /// While it fails again and again: how far into its queue to take the next URL from, where 1 is
    /// the end. Each further failure gives another place.
    #[doc(hidden)]
    pub fn elsewhere(&self) -> Option<f64> {
        // Retries that fail say nothing about the part of the queue that is now in front.
        let Health { streak, suspects, is_down, .. } = &self.health;
        streak.elsewhere().filter(|_| *is_down || !suspects.is_empty())
    }

    /// Takes over from a holder that vanished: nothing is in flight, and the host waits one
    /// interval from `now`.
    pub fn recover(&mut self, now: Timestamp) {
        self.pacing = self.pacing.recover(now);
        self.recoveries = self.recoveries.wrapping_add(1);
        self.origins.iter_mut().for_each(|origin| origin.claimed = false);
    }

    /// Forgets that a robots.txt was found unreachable before `time`, so that it is asked again.
    pub fn forget_unreachable(&mut self, time: Timestamp) {
        for origin in &mut self.origins {
            origin
                .progress
                .take_if(|p| matches!(**p, Progress::Unreachable { since, .. } if since < time));
        }
    }

    /// Renews each expired finding that a robots.txt is unreachable, if it dates from `time` or
    /// later. A crawl gives the time of its last page. Otherwise enough dead hosts would keep it
    /// asking them in a circle.
    pub(super) fn keep_unreachable(&mut self, time: Timestamp, now: Timestamp) {
        for progress in self.origins.iter_mut().filter_map(|origin| origin.progress.as_deref_mut())
        {
            if let Progress::Unreachable { since, .. } = progress
                && time <= *since
                && *since + UNREACHABLE_FOR <= now
            {
                *since = now;
            }
        }
    }

    /// Whether a job for `url` would end at once, since its robots.txt is unreachable.
    #[doc(hidden)]
    pub fn is_unreachable(&self, url: &Url, now: Timestamp) -> bool {
        self.find(url)
            .is_some_and(|origin| matches!(origin.standing(now), Standing::Unreachable(_)))
    }

    /// The sitemaps that the robots.txt of `url`'s origin names, and whether they may be at
    /// private addresses. `None` until the file is known.
    pub fn sitemaps(&self, url: &Url) -> Option<(Vec<Url>, bool)> {
        let file = self.find(url)?.file.as_deref()?;
        let body = RobotsFile::unpack(&file.packed)?;
        let base = url.join("/").ok()?;
        let sitemaps =
            Robots::parse(&body).sitemaps().filter_map(|map| map.resolve(&base).ok()).collect();
        Some((sitemaps, file.from_private))
    }

    pub(super) fn is_first_origin(&self, url: &Url) -> bool {
        self.origins.first().is_some_and(|origin| origin.key == origin_key(url))
    }

    pub(super) fn find(&self, url: &Url) -> Option<&Origin> {
        self.origins.iter().find(|origin| origin.key == origin_key(url))
    }

    pub(super) fn origin(&mut self, url: &Url) -> &mut Origin {
        let key = origin_key(url);
        let place = self.origins.iter().position(|origin| origin.key == key).unwrap_or_else(|| {
            if self.origins.len() >= MAX_ORIGINS {
                self.origins.remove(0);
            }
            self.origins.reserve_exact(1);
            self.origins.push(Origin { key, file: None, progress: None, claimed: false });
            self.origins.len() - 1
        });
        &mut self.origins[place]
    }

    /// Pacing is by host, so the slowest of its origins holds.
    pub(super) fn update_crawl_delay(&mut self) {
        let delay = self.files().filter_map(|file| file.rules.interval()).max();
        self.pacing = self.pacing.with_crawl_delay(delay.unwrap_or_default());
    }

    /// If it has seen a later time than `now`, the clock was set back. All its times then move
    /// back too, so that no wait is longer than what was asked for.
    pub(crate) fn rewind(&mut self, now: Timestamp) {
        // The first release did not store when it was updated.
        let read = self.files().map(|file| file.fetched_at);
        let by = read.fold(self.updated.max(self.pacing.last_used()), Timestamp::max).since(now);
        if by <= CLOCK_TOLERANCE {
            return;
        }
        self.updated = now;
        self.pacing = self.pacing.rewind(by);
        self.held_until = self.held_until - by;
        self.health.rewind(by);
        self.origins.iter_mut().for_each(|origin| origin.rewind(by));
    }

    /// Recovers the host if whoever holds it has run out of time.
    pub(crate) fn lapse(&mut self, now: Timestamp) {
        let held = self.pacing.in_flight() > 0 || self.origins.iter().any(|o| o.claimed);
        if held && now > self.held_until {
            self.recover(self.held_until);
        }
    }

    pub(crate) fn forget_robots(&mut self) {
        self.origins = Vec::new();
    }

    /// What the last robots.txt of a URL's origin refuses for it, however old that file is.
    #[doc(hidden)]
    pub fn reservations(&self, url: &Url) -> Reservations {
        let file = self.find(url).and_then(|origin| origin.file.as_ref());
        file.map(|file| file.reservations(url)).unwrap_or_default()
    }

    /// About how much memory it takes.
    #[doc(hidden)]
    pub fn weight(&self) -> usize {
        let rules =
            |rules: &Rules| rules.iter().map(|rule| 40 + rule.pattern().len()).sum::<usize>();
        let file = |file: &Arc<RobotsFile>| {
            300 + file.packed.len()
                + rules(&file.rules)
                + file.preferences.iter().map(Line::weight).sum::<usize>()
        };
        500 + self.files().map(file).sum::<usize>()
    }

    pub(super) fn files(&self) -> impl Iterator<Item = &Arc<RobotsFile>> {
        self.origins.iter().filter_map(|origin| origin.file.as_ref())
    }
}
