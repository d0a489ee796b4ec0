//! A host that fetchers take turns at, sharing its pace and nothing else.

use std::time::Duration;

use bytes::Bytes;
use host_throttle::{HostState, Pacing, PacingBuilder, Timestamp, Wait};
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

/// What a fetcher leaves to the next.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Pace {
    pub(super) state: HostState,
    /// The delay of the fetcher that sent the last request, or may be sending it.
    delay: Duration,
}

impl Pace {
    /// Of two fetchers' delays the shorter counts, or a slow one would hold the host up for all.
    fn wait(&self, pacing: Pacing) -> Wait {
        let shorter = PacingBuilder::from(pacing).delay(self.delay.min(pacing.delay())).build();
        self.state.wait(&shorter.unwrap_or(pacing))
    }
}

/// The fetchers that want a host, in order, and the pace that the last of them has left. Only the first
/// may send.
#[derive(Debug, Default)]
pub(crate) struct Line {
    places: Vec<Place>,
    pace: Pace,
    /// The fetcher whose pace that is.
    paced_by: Option<u64>,
}

impl Line {
    /// Bytes that cannot be read make an empty line.
    pub(crate) fn restore(bytes: &[u8], now: Timestamp) -> Self {
        let stored = bytes.strip_prefix(&[VERSION]).and_then(|it| postcard::from_bytes(it).ok());
        let (mut places, state, delay, paced_by): (Vec<Place>, Bytes, _, _) =
            stored.unwrap_or_default();
        // A time that is still to come shows that the clock was set back.
        places.iter_mut().for_each(|place| place.renewed = place.renewed.min(now));
        let state = HostState::from_bytes(&state);
        let ahead = Some(state.last_used().since(now)).filter(|ahead| *ahead > CLOCK_TOLERANCE);
        Self {
            places,
            pace: Pace { state: state.rewind(ahead.unwrap_or_default()), delay },
            paced_by,
        }
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let Pace { state, delay } = self.pace;
        let stored = (&self.places, Bytes::from(state.to_bytes()), delay, self.paced_by);
        // Writing to memory cannot fail.
        postcard::to_extend(&stored, vec![VERSION]).unwrap_or_default()
    }

    /// From when on forgetting it would shorten no wait.
    pub(crate) fn idle_at(&self, policy: &Policy) -> Timestamp {
        let Pace { state, delay } = self.pace;
        let ready_at = self.pace.wait(policy.pacing).until.max(state.last_used() + delay);
        self.places.iter().map(|place| place.renewed + PLACE_LASTS).fold(ready_at, Timestamp::max)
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
                self.pace.state = self.pace.state.recover(now.min(renewed + PLACE_LASTS));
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
    pub(crate) fn exchange(&mut self, asker: Asker, host: &mut Host, policy: &Policy) {
        let Pace { state, delay } = self.pace;
        if self.paced_by != Some(asker.fetcher) && state != HostState::default() {
            host.pacing = host.pacing.follow(state);
            host.inherited = Some(Box::new(self.pace));
        }
        host.inherit_pause(state.paused_until());
        self.pace.state = state.pause(host.paused_until());
        if self.is_led_by(asker) {
            // For the others, a request for robots.txt starts the interval too.
            let state = host.pacing.recover(host.updated.max(state.last_used()));
            let is_owed = host.updated < state.last_used();
            let delay = if is_owed { delay.max(policy.delay()) } else { policy.delay() };
            (self.pace, self.paced_by) = (Pace { state, delay }, Some(asker.fetcher));
        }
    }
}

impl Host {
    /// Takes in a pause that another fetcher was asked for.
    pub(crate) fn inherit_pause(&mut self, until: Timestamp) {
        if until > self.paused_until() {
            self.pause(until);
            let inherited = self.inherited.get_or_insert_default();
            inherited.state = inherited.state.pause(until);
        }
    }

    /// What the site has asked for that others must know at once.
    pub(crate) fn wishes(&self) -> (Timestamp, Duration) {
        (self.paused_until(), self.pacing.crawl_delay())
    }

    /// One whose time is up does not count. Its process may be stuck, as behind a pipe that nobody reads.
    pub(crate) fn has_requests_in_flight(&self, now: Timestamp) -> bool {
        self.pacing.in_flight() > 0 && now < self.held_until
    }
}

impl Policy {
    /// The wait that other fetchers have left.
    pub(super) fn inherited_wait(&self, host: &Host) -> Option<Wait> {
        let pace = **host.inherited.as_ref()?;
        let state = pace.state.with_crawl_delay(host.pacing.crawl_delay());
        Some(Pace { state, ..pace }.wait(self.pacing))
    }

    /// Whether the host must wait `until` then because of another fetcher.
    pub(super) fn is_shared_wait(&self, host: &Host, until: Timestamp) -> bool {
        matches!(host.turn, Turn::Theirs(wait) if wait.until == until)
            || self.inherited_wait(host).is_some_and(|it| it.until == until)
    }
}
