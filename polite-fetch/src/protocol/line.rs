//! A host that fetchers take turns at, sharing its pace and nothing else.

use std::time::Duration;

use bytes::Bytes;
use host_throttle::{HostState, Timestamp, Wait};
use serde::{Deserialize, Serialize};

use super::host::{CLOCK_TOLERANCE, Host};
use super::policy::Policy;

const VERSION: u8 = 2;
/// A place that is not renewed for so long is that of a frozen process.
pub(crate) const PLACE_LASTS: Duration = Duration::from_secs(5);
/// A place is renewed once it is this old.
pub(crate) const RENEW_AFTER: Duration = Duration::from_secs(1);

/// Whose turn it is at a host. A driver that shares the pace says so before each step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Turn {
    /// Requests may go.
    #[default]
    Ours,
    /// A request that could go [asks for the turn](super::job::Job::wants_turn) instead.
    Open,
    /// Another fetcher has the host, or its domain. Look again after this wait.
    Theirs(Wait),
}

/// A fetcher, and the process that it runs in.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Asker {
    pub(crate) fetcher: u64,
    pub(crate) process: u64,
}

#[derive(Debug, Serialize, Deserialize)]
struct Place {
    asker: Asker,
    renewed: Timestamp,
}

/// The fetchers that want a host, in order, and the pace that the last of them has left. Only the first
/// may send.
#[derive(Debug, Default)]
pub(crate) struct Line {
    places: Vec<Place>,
    pace: HostState,
    /// The fetcher whose pace that is.
    paced_by: Option<u64>,
}

impl Line {
    /// Bytes that cannot be read make an empty line.
    pub(crate) fn restore(bytes: &[u8], now: Timestamp) -> Self {
        let stored = bytes.strip_prefix(&[VERSION]).and_then(|it| postcard::from_bytes(it).ok());
        let (mut places, pace, paced_by): (Vec<Place>, Bytes, _) = stored.unwrap_or_default();
        // A time that is still to come shows that the clock was set back.
        places.iter_mut().for_each(|place| place.renewed = place.renewed.min(now));
        let pace = HostState::from_bytes(&pace);
        let ahead = Some(pace.last_used().since(now)).filter(|ahead| *ahead > CLOCK_TOLERANCE);
        Self { places, pace: pace.rewind(ahead.unwrap_or_default()), paced_by }
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let stored = (&self.places, Bytes::from(self.pace.to_bytes()), self.paced_by);
        // Writing to memory cannot fail.
        postcard::to_extend(&stored, vec![VERSION]).unwrap_or_default()
    }

    /// From when on forgetting it would shorten no wait.
    pub(crate) fn idle_at(&self, policy: &Policy) -> Timestamp {
        let ends = self.places.iter().map(|place| place.renewed + PLACE_LASTS);
        ends.fold(self.pace.ready_at(&policy.pacing), Timestamp::max)
    }

    pub(crate) fn is_led_by(&self, asker: Asker) -> bool {
        self.places.first().is_some_and(|first| first.asker.fetcher == asker.fetcher)
    }

    pub(crate) fn len(&self) -> usize {
        self.places.len()
    }

    /// Takes the host from those who have died or frozen. They may have sent a request until then.
    pub(crate) fn pass_over_gone(&mut self, now: Timestamp, is_running: impl Fn(u64) -> bool) {
        while let Some(&Place { asker, renewed }) = self.places.first()
            && (renewed + PLACE_LASTS <= now || !is_running(asker.process))
        {
            self.places.remove(0);
            if self.paced_by.take_if(|by| *by == asker.fetcher).is_some() {
                self.pace = self.pace.recover(now.min(renewed + PLACE_LASTS));
            }
        }
    }

    /// Joins the line, or stays in it.
    pub(crate) fn join(&mut self, asker: Asker, now: Timestamp) {
        match self.places.iter_mut().find(|place| place.asker.fetcher == asker.fetcher) {
            Some(place) if now < place.renewed + RENEW_AFTER / 2 => {}
            Some(place) => *place = Place { asker, renewed: now },
            None => self.places.push(Place { asker, renewed: now }),
        }
    }

    pub(crate) fn leave(&mut self, asker: Asker) {
        self.places.retain(|place| place.asker.fetcher != asker.fetcher);
    }

    /// Gives the host what others have left, and takes its pace if it has the turn. A pause goes both
    /// ways in any case.
    pub(crate) fn exchange(&mut self, asker: Asker, host: &mut Host) {
        if self.paced_by != Some(asker.fetcher) {
            host.inherit(self.pace);
        }
        host.inherit_pause(self.pace.paused_until());
        self.pace = self.pace.pause(host.paused_until());
        if self.is_led_by(asker) {
            // For the others, a request for robots.txt starts the interval too.
            (self.pace, self.paced_by) = (host.pacing.recover(host.updated), Some(asker.fetcher));
        }
    }
}

impl Host {
    fn inherit(&mut self, pace: HostState) {
        if pace != HostState::default() {
            self.pacing = self.pacing.follow(pace);
            let inherited = self.inherited.get_or_insert_default();
            **inherited = inherited.follow(pace);
        }
    }

    /// Takes in a pause that another fetcher was asked for.
    pub(crate) fn inherit_pause(&mut self, until: Timestamp) {
        if until > self.paused_until() {
            self.inherit(HostState::default().pause(until));
        }
    }

    /// What the site has asked for that others must know at once.
    pub(crate) fn wishes(&self) -> (Timestamp, Duration) {
        (self.paused_until(), self.pacing.crawl_delay())
    }

    pub(crate) fn has_requests_in_flight(&self) -> bool {
        self.pacing.in_flight() > 0
    }
}

impl Policy {
    /// The wait that other fetchers have left.
    pub(super) fn inherited_wait(&self, host: &Host) -> Option<Wait> {
        let pace = host.inherited.as_ref()?.with_crawl_delay(host.pacing.crawl_delay());
        Some(pace.wait(&self.pacing))
    }

    /// Whether the host must wait `until` then because of another fetcher.
    pub(super) fn is_shared_wait(&self, host: &Host, until: Timestamp) -> bool {
        matches!(host.turn, Turn::Theirs(wait) if wait.until == until)
            || self.inherited_wait(host).is_some_and(|it| it.until == until)
    }
}
