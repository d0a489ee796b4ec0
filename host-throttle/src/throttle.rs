//! The states of many hosts, in memory, shared between threads.

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use foldhash::HashMap;

use crate::{Clock, HostState, NotYet, Pacing, Signal, SystemClock, Timestamp};

const SHARDS: usize = 16;

#[derive(Default)]
struct Hosts {
    /// Where each host's state is. A permit keeps the place, so a release needs no look-up.
    places: HashMap<Box<str>, usize>,
    states: Vec<HostState>,
    free: Vec<usize>,
    /// Idle hosts are forgotten whenever the table has doubled, which costs O(1) for each host.
    sweep_at: usize,
    waiting: usize,
}

impl Hosts {
    #[inline]
    fn place(&mut self, host: &str, pacing: &Pacing, now: Timestamp) -> usize {
        if let Some(&place) = self.places.get(host) {
            return place;
        }
        if self.places.len() >= self.sweep_at {
            let idle = self.places.extract_if(|_, place| self.states[*place].is_idle(pacing, now));
            self.free.extend(idle.map(|(_, place)| place));
            self.sweep_at = (2 * self.places.len()).max(64);
        }
        let place = self.free.pop().unwrap_or_else(|| {
            self.states.push(HostState::default());
            self.states.len() - 1
        });
        self.states[place] = HostState::default();
        self.places.insert(host.into(), place);
        place
    }
}

#[derive(Default)]
struct Shard {
    hosts: Mutex<Hosts>,
    released: Condvar,
}

impl Shard {
    #[inline]
    fn lock(&self) -> MutexGuard<'_, Hosts> {
        // A state is replaced whole, so a panic elsewhere cannot leave one half-changed.
        self.hosts.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Paces requests to any number of hosts. Share it by reference, or in an `Arc`.
///
/// Host names are compared without regard to ASCII case. Idle hosts are forgotten.
#[derive(derive_more::Debug)]
#[debug("Throttle {{ pacing: {pacing:?}, .. }}")]
pub struct Throttle<C = SystemClock> {
    pacing: Pacing,
    clock: C,
    hasher: foldhash::quality::RandomState,
    shards: Box<[Shard; SHARDS]>,
}

impl Throttle {
    /// A throttle on real time.
    pub fn new(pacing: Pacing) -> Self {
        Self::with_clock(pacing, SystemClock)
    }
}

impl Default for Throttle {
    fn default() -> Self {
        Self::new(Pacing::default())
    }
}

impl<C: Clock> Throttle<C> {
    /// A throttle on the given clock.
    pub fn with_clock(pacing: Pacing, clock: C) -> Self {
        Self { pacing, clock, hasher: Default::default(), shards: Box::default() }
    }

    /// Blocks until `host` may be asked. Keep the permit until the answer has ended.
    ///
    /// A pause that comes while it sleeps is obeyed too.
    pub fn wait(&self, host: &str) -> Permit<'_, C> {
        loop {
            let (shard, mut hosts, place, now) = self.find(host);
            match hosts.states[place].acquire(&self.pacing, now) {
                Ok(state) => {
                    hosts.states[place] = state;
                    return Permit { throttle: self, shard, place, signal: Signal::Neutral };
                }
                Err(NotYet::Wait(time)) => {
                    drop(hosts);
                    self.clock.sleep(time);
                }
                Err(NotYet::Busy) => {
                    hosts.waiting += 1;
                    shard.released.wait(hosts).unwrap_or_else(PoisonError::into_inner).waiting -= 1;
                }
            }
        }
    }

    /// Like [`wait`](Self::wait), but never blocks.
    ///
    /// # Errors
    /// If the host may not be asked now. The error says when to come back.
    pub fn try_acquire(&self, host: &str) -> Result<Permit<'_, C>, NotYet> {
        let (shard, mut hosts, place, now) = self.find(host);
        hosts.states[place] = hosts.states[place].acquire(&self.pacing, now)?;
        Ok(Permit { throttle: self, shard, place, signal: Signal::Neutral })
    }

    /// Leaves `host` alone for `duration` from now. Call it before you give up your permit.
    pub fn pause(&self, host: &str, duration: Duration) {
        let (_, mut hosts, place, now) = self.find(host);
        hosts.states[place] = hosts.states[place].pause(now + duration);
    }

    /// Remembers the delay that `host` asks for, until the host has been idle for a day.
    pub fn set_crawl_delay(&self, host: &str, delay: Duration) {
        let (_, mut hosts, place, _) = self.find(host);
        hosts.states[place] = hosts.states[place].with_crawl_delay(delay);
    }

    /// How many hosts are remembered.
    pub fn hosts(&self) -> usize {
        self.shards.iter().map(|shard| shard.lock().places.len()).sum()
    }

    #[inline]
    fn find(&self, host: &str) -> (&Shard, MutexGuard<'_, Hosts>, usize, Timestamp) {
        let mixed = host.bytes().fold(false, |any, b| any | b.is_ascii_uppercase());
        let host: Cow<'_, str> = if mixed { host.to_ascii_lowercase().into() } else { host.into() };
        let shard = &self.shards[self.hasher.hash_one(&*host) as usize % SHARDS];
        let mut hosts = shard.lock();
        let now = self.clock.now();
        let place = hosts.place(&host, &self.pacing, now);
        (shard, hosts, place, now)
    }
}

/// Leave to send one request. Dropping it ends the request, with [`Signal::Neutral`].
#[must_use = "the interval starts when the permit is dropped"]
#[derive(derive_more::Debug)]
#[debug("Permit")]
pub struct Permit<'a, C: Clock = SystemClock> {
    throttle: &'a Throttle<C>,
    shard: &'a Shard,
    place: usize,
    signal: Signal,
}

impl<C: Clock> Permit<'_, C> {
    /// Ends the request, and says how the host coped.
    pub fn finish(mut self, signal: Signal) {
        self.signal = signal;
    }
}

impl<C: Clock> Drop for Permit<'_, C> {
    fn drop(&mut self) {
        let now = self.throttle.clock.now();
        let mut hosts = self.shard.lock();
        let state = &mut hosts.states[self.place];
        *state = state.release(&self.throttle.pacing, now, self.signal);
        if hosts.waiting > 0 {
            self.shard.released.notify_all();
        }
    }
}
