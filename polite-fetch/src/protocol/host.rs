//! All that is known of one host.

use std::sync::Arc;
use std::time::Duration;

use host_throttle::{HostState, Timestamp};
use robots_rfc9309::Robots;
use url::Url;

use super::domain::Membership;
use super::health::Health;
use super::line::{Pace, Turn};
use super::origin::{
    KnownRules, Origin, OriginKey, Progress, RobotsFile, Standing, Trust, UNREACHABLE_FOR,
};
use crate::{CleanParams, Fault, Reservations, SiteFile};

/// A host keeps robots.txt for this many ports and schemes, and then drops the oldest.
const MAX_ORIGINS: usize = 64;

/// From this many failures on, the next URL is taken from elsewhere in the queue.
const SUSPICIOUS: u32 = 3;

/// Clocks that are in step may still differ by this much.
pub(super) const CLOCK_TOLERANCE: Duration = Duration::from_secs(1);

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
    pub(super) membership: Option<Membership>,
    /// The hash of the product token for which its files were last compiled.
    pub(super) compiled_for: u64,
    pub(crate) turn: Turn,
    /// The pace that other fetchers have left, until a page of our own is asked for.
    pub(super) inherited: Option<Box<Pace>>,
}

fn origin_key(url: &Url) -> OriginKey {
    let port = url.port_or_known_default().unwrap_or_default();
    OriginKey { is_https: url.scheme() == "https", port }
}

impl Host {
    /// Until when the host asked to be left alone.
    pub fn paused_until(&self) -> Timestamp {
        self.pacing.paused_until()
    }

    /// Takes in a pause that was learnt elsewhere. A longer one stays.
    pub fn pause(&mut self, until: Timestamp) {
        self.pacing = self.pacing.pause(until);
    }

    /// The status or the error of its last page, if that failed.
    pub fn fault(&self) -> Option<&Fault> {
        self.health.fault.as_ref()
    }

    pub(super) fn end_outage(&mut self) {
        self.pacing = self.pacing.end_outage();
        self.health.fault = None;
        self.health.is_down = false;
        self.health.is_cached = false;
        self.health.may_lose_pages = false;
    }

    /// While it fails again and again: how far into its queue to take the next URL from, where 1 is
    /// the end. The places go 1, 1/2, 1/4, 3/4 and so on, so that they soon leave no wide gap.
    pub fn elsewhere(&self) -> Option<f64> {
        // Retries that fail say nothing about the part of the queue that is now in front.
        let is_telling = self.health.is_down || !self.health.suspects.is_empty();
        Some(match self.pacing.failures().checked_sub(SUSPICIOUS).filter(|_| is_telling)? {
            0 => 1.0,
            step => f64::from(step.reverse_bits()) / f64::from(u32::MAX),
        })
    }

    /// Takes over from a holder that vanished: nothing is in flight, and the host waits one
    /// interval from `now`.
    pub fn recover(&mut self, now: Timestamp) {
        self.pacing = self.pacing.recover(now);
        self.recoveries = self.recoveries.wrapping_add(1);
        self.origins.iter_mut().for_each(|origin| origin.claimed = false);
    }

    /// Forgets that a robots.txt was found unreachable before `time`, so that it is asked again.
    pub(super) fn forget_unreachable(&mut self, time: Timestamp) {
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

    /// Has each robots.txt that was read before `time` asked for again, as a refresh needs.
    pub fn renew_robots(&mut self, time: Timestamp) {
        for origin in &mut self.origins {
            if origin.file.as_ref().is_some_and(|file| file.fetched_at < time) {
                origin.trust = Trust::Stale;
            }
        }
    }

    /// Whether a job for `url` would end at once, since a file of its origin is unreachable.
    pub fn is_unreachable(&self, url: &Url, now: Timestamp) -> bool {
        self.all_for(url).any(|origin| matches!(origin.standing(now), Standing::Unreachable(_)))
    }

    /// The sitemaps that the robots.txt of `url`'s origin names, and whether they may be at
    /// private addresses. `None` until the file is known.
    pub fn sitemaps(&self, url: &Url) -> Option<(Vec<Url>, bool)> {
        let file = self.find(url, SiteFile::Robots)?.file.as_deref()?;
        let body = RobotsFile::unpack(&file.packed)?;
        let base = url.join("/").ok()?;
        let sitemaps =
            Robots::parse(&body).sitemaps().filter_map(|map| map.resolve(&base).ok()).collect();
        Some((sitemaps, file.from_private))
    }

    /// Whether the request for a robots.txt need not wait for the interval. One that is asked for
    /// again in the middle of a run must.
    pub(super) fn is_exempt(&self, url: &Url, kind: SiteFile) -> bool {
        let is_first = |origin: &&Origin| (origin.key, origin.kind) == (origin_key(url), kind);
        let first = self.origins.first().filter(is_first);
        first.is_some_and(|origin| !matches!(origin.trust, Trust::Shaken | Trust::ToConfirm))
    }

    fn all_for(&self, url: &Url) -> impl Iterator<Item = &Origin> {
        self.origins.iter().filter(move |origin| origin.key == origin_key(url))
    }

    pub(super) fn find(&self, url: &Url, kind: SiteFile) -> Option<&Origin> {
        self.all_for(url).find(|origin| origin.kind == kind)
    }

    pub(super) fn origin(&mut self, url: &Url, kind: SiteFile) -> &mut Origin {
        let key = origin_key(url);
        let known = self.origins.iter().position(|origin| (origin.key, origin.kind) == (key, kind));
        let place = known.unwrap_or_else(|| {
            if self.origins.iter().filter(|origin| origin.kind == kind).count() >= MAX_ORIGINS {
                let oldest = self.origins[0].key;
                self.origins.retain(|origin| origin.key != oldest);
            }
            self.origins.reserve_exact(1);
            self.origins.push(Origin::new(key, kind));
            self.origins.len() - 1
        });
        &mut self.origins[place]
    }

    /// Pacing is by host, so the slowest of its origins holds.
    pub(super) fn update_crawl_delay(&mut self) {
        let delay = self.files().filter_map(|file| file.permissions.rules().interval()).max();
        self.pacing = self.pacing.with_crawl_delay(delay.unwrap_or_default());
    }

    /// If it has seen a later time than `now`, the clock was set back. All its times then move
    /// back too, so that no wait is longer than what was asked for.
    pub(crate) fn rewind(&mut self, now: Timestamp) {
        let read = self.files().map(|file| file.fetched_at);
        let by = read.fold(self.updated.max(self.pacing.last_used()), Timestamp::max).since(now);
        if by <= CLOCK_TOLERANCE {
            return;
        }
        self.updated = now;
        self.pacing = self.pacing.rewind(by);
        self.inherited.iter_mut().for_each(|pace| pace.state = pace.state.rewind(by));
        self.held_until = self.held_until - by;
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

    /// What the last files of a URL's origin refuse for it, however old they are.
    pub fn reservations(&self, url: &Url) -> Reservations {
        let files = self.all_for(url).filter_map(|origin| origin.file.as_ref());
        files.fold(Reservations::default(), |all, file| all.and(file.reservations(url)))
    }

    /// The robots.txt that a job for `url` would go by now, if that is known.
    pub fn rules(&self, url: &Url, now: Timestamp) -> Option<KnownRules> {
        let origin = self.find(url, SiteFile::Robots)?;
        let is_settled = origin.trust == Trust::Sound && origin.progress.is_none();
        let holds = is_settled && matches!(origin.standing(now), Standing::Rules(_));
        origin.file.clone().filter(|_| holds).map(KnownRules)
    }

    /// The `Clean-param` records in its robots.txt.
    pub fn clean_params(&self, url: &Url) -> CleanParams {
        let file = self.find(url, SiteFile::Robots).and_then(|origin| origin.file.as_ref());
        file.map(|file| file.permissions.clean_params.clone()).unwrap_or_default()
    }

    /// About how much memory it takes.
    pub fn weight(&self) -> usize {
        let file = |file: &Arc<RobotsFile>| 300 + file.packed.len() + file.permissions.weight();
        500 + self.files().map(file).sum::<usize>()
    }

    pub(super) fn files(&self) -> impl Iterator<Item = &Arc<RobotsFile>> {
        self.origins.iter().filter_map(|origin| origin.file.as_ref())
    }
}
