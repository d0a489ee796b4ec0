//! The pace that the hosts of one domain share.

use std::time::Duration;

use crate::{HostState, Pacing, Timestamp};

/// A domain gets what so many hosts may.
const HOSTS: u32 = 5;
/// The longest that one request holds the other hosts back.
const MAX_HOLD: Duration = Duration::from_secs(1);
/// The least time between the turns of two hosts that wait.
const MIN_STEP: Duration = Duration::from_millis(5);
/// For so long after a host's pause has ended, another host's pause holds for all.
const PAUSE_MEMORY: Duration = Duration::from_secs(60);
/// The load of a host that has all the requests in flight that it may.
const FULL: u64 = 1 << 32;

/// A host with requests in flight.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
struct Busy {
    host: u64,
    load: u64,
    /// By then they have ended, even if nobody says so.
    until: Timestamp,
}

/// What keeps the hosts of one domain, together, to five times what one host may get.
///
/// The caller says which hosts belong together, and tells them apart by a number of its choice.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct DomainState {
    /// The host of the last request, when that began, and how long it holds the others back.
    last_host: u64,
    last: Timestamp,
    hold: Duration,
    busy: Vec<Busy>,
    /// The host with the last of the pauses that were asked for, and the end of that.
    asker: u64,
    asked_until: Timestamp,
    paused_until: Timestamp,
    /// The last turn that was given to a host that must wait.
    last_turn: Timestamp,
}

impl DomainState {
    /// Starts a request that `host` has just [acquired](HostState::acquire). It holds the other hosts
    /// back for a fifth of that host's delay, and for a second at most. It is taken to end by `until`.
    ///
    /// `now` is the earliest and the latest that it can be.
    ///
    /// # Errors
    /// With the time to come back, at most `patience` away. Hosts that wait are given different
    /// times, so that they do not all come back at once.
    pub fn acquire(
        &mut self,
        (host, state, pacing): (u64, &HostState, &Pacing),
        (now, latest): (Timestamp, Timestamp),
        until: Timestamp,
        patience: Duration,
    ) -> Result<(), Timestamp> {
        self.busy.retain(|busy| busy.until > now);
        let others = self.busy.iter().filter(|busy| busy.host != host);
        let total = others.map(|busy| busy.load).fold(load(state, pacing), u64::saturating_add);
        let free_at = self.last + self.hold;
        let is_held = host != self.last_host && !self.hold.is_zero() && now < free_at;
        if is_held || total > FULL * u64::from(HOSTS) {
            let step = (self.hold / 4).max(MIN_STEP);
            let turn = if is_held { free_at } else { now + step }.max(self.last_turn + step);
            self.last_turn = turn.min(now + patience.max(MAX_HOLD));
            return Err(self.last_turn);
        }
        // Those who were given turns have not come back.
        if free_at + MAX_HOLD < now && self.busy.is_empty() {
            self.last_turn = Timestamp::ZERO;
        }
        let hold = (pacing.delay.max(state.crawl_delay()) / HOSTS).min(MAX_HOLD);
        (self.last_host, self.last, self.hold) = (host, latest, hold);
        self.update((host, state, pacing), until);
        Ok(())
    }

    /// Takes in how many requests `host` has in flight, after one has ended. The rest end by `until`.
    pub fn update(&mut self, (host, state, pacing): (u64, &HostState, &Pacing), until: Timestamp) {
        self.busy.retain(|busy| busy.host != host);
        if state.in_flight() > 0 {
            self.busy.push(Busy { host, load: load(state, pacing), until });
        }
    }

    /// Takes in a pause that `host` asks for. It holds for all if another host's pause lasts, or has
    /// ended within a minute.
    pub fn pause(&mut self, host: u64, until: Timestamp, now: Timestamp) {
        let has_company = self.asked_until > Timestamp::ZERO && host != self.asker;
        if has_company && now < self.asked_until + PAUSE_MEMORY {
            self.paused_until = self.paused_until.max(until);
        }
        if until >= self.asked_until {
            (self.asker, self.asked_until) = (host, until);
        }
    }

    /// Until when all the hosts are paused.
    pub fn paused_until(&self) -> Timestamp {
        self.paused_until
    }

    /// From when on forgetting the domain would shorten no wait.
    pub fn idle_at(&self) -> Timestamp {
        let ends = self.busy.iter().map(|busy| busy.until);
        ends.fold((self.last + self.hold).max(self.asked_until + PAUSE_MEMORY), Timestamp::max)
    }

    /// Takes over from a holder that vanished, and may have sent a request with this `delay` at any
    /// time up to `now`.
    pub fn recover(&mut self, delay: Duration, now: Timestamp) {
        self.busy.clear();
        self.hold = self.hold.max(delay / HOSTS).min(MAX_HOLD);
        (self.last_host, self.last) = (0, now);
    }

    /// If it has seen a time well after `now`, the clock was set back. Its times then move back too.
    pub fn rewind(&mut self, now: Timestamp) {
        let by = self.last.since(now);
        if by > MAX_HOLD {
            let Self { last, asked_until, paused_until, last_turn, busy, .. } = self;
            let ends = busy.iter_mut().map(|busy| &mut busy.until);
            ends.chain([last, asked_until, paused_until, last_turn]).for_each(|at| *at = *at - by);
        }
    }
}

fn load(state: &HostState, pacing: &Pacing) -> u64 {
    FULL * u64::from(state.in_flight()) / u64::from(pacing.per_host)
}
