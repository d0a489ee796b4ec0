//! What a host's failures say about its pages.

use serde::{Deserialize, Serialize};

use super::belief::Tolerated;
use super::login::LoginWatch;
use super::refusals::Refusals;
use super::spell::Spell;
use super::witness::Witnesses;
use crate::Fault;

/// The most URLs in any list. That is more than fail before the first probe, at any usual number of
/// requests per host.
pub(super) const REMEMBERED: usize = 32;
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
    /// A cache has answered its probe, so only queued URLs can show whether it works.
    pub(super) is_cached: bool,
    /// How many pages in a row a cache has served since its last failure.
    pub(super) cached_pages: u8,
    /// One of its failures in a row was more than a refusal of a URL that was never good.
    pub(super) may_lose_pages: bool,
    pub(super) witnesses: Witnesses,
    /// The URLs that have failed since the last good answer. Without probes, only first attempts.
    pub(super) suspects: Vec<String>,
    /// The URLs whose failures turned out to be the host's. They start their attempts anew.
    pub(super) forgiven: Vec<String>,
    pub(super) culprits: Vec<Culprit>,
    /// The URLs that have had a new start, since a limit took their attempts.
    pub(super) excused: Vec<String>,
    pub(super) spell: Option<Spell>,
    pub(super) tolerated: Option<Tolerated>,
    pub(super) login: LoginWatch,
    pub(super) refusals: Refusals,
}

/// A URL that was the first to fail in so many outages.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Culprit {
    pub(super) url: String,
    pub(super) outages: u8,
}

impl Health {
    /// Notes that the whole host fails, and which URL failed first.
    pub(super) fn confirm_outage(&mut self) {
        let was_down = std::mem::replace(&mut self.is_down, true);
        let Some(first) = self.suspects.first().filter(|_| !was_down) else { return };
        // Those that are to blame have most likely ended.
        if self.culprits.len() >= REMEMBERED {
            self.culprits.retain(|known| known.outages < OUTAGES_TO_BLAME);
        }
        let has_room = self.culprits.len() < REMEMBERED;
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

    /// Whether `url` may start anew after a limit has taken its attempts. It may only once.
    pub(super) fn excuses(&mut self, url: &str) -> bool {
        let is_first =
            self.excused.iter().all(|known| known != url) && self.excused.len() < REMEMBERED;
        self.excused.extend(is_first.then(|| url.into()));
        is_first
    }

    /// Whether `url` is owed a new start. It gets only one.
    pub(super) fn forgives(&mut self, url: &str) -> bool {
        self.forgiven.extract_if(.., |known| known == url).count() > 0
    }
}

/// Adds a URL that is not there yet, in place of the oldest if need be.
pub(super) fn push_bounded(urls: &mut Vec<String>, url: &str) {
    if urls.iter().all(|known| known != url) {
        urls.drain(..urls.len().saturating_sub(REMEMBERED - 1));
        urls.push(url.into());
    }
}
