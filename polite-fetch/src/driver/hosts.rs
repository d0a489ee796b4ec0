//! The hosts in memory, each with its line of waiting jobs.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Poll, Waker};

use foldhash::HashMap;
use host_throttle::{Clock, Timestamp};

use super::turns::Standing;
use crate::protocol::{Domain, Host, Policy};

/// Nothing here is left half-changed by a panic, so a poisoned lock is as good as any.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Default)]
struct State {
    host: Host,
    standing: Standing,
    /// In order of arrival. Only the first may ask for the host, so only the first is woken.
    line: VecDeque<(u64, Option<Waker>)>,
    tickets: u64,
    releases: u64,
    last_used: Timestamp,
    weight: usize,
}

impl State {
    fn wake_first(mut state: MutexGuard<'_, Self>) {
        let waker = state.line.front_mut().and_then(|(_, waker)| waker.take());
        drop(state);
        waker.into_iter().for_each(Waker::wake);
    }

    fn place(&self, ticket: u64) -> usize {
        self.line.partition_point(|(number, _)| *number < ticket)
    }
}

pub(super) struct Entry {
    name: Arc<str>,
    state: Mutex<State>,
}

impl Entry {
    pub(super) fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn with_host<T>(&self, work: impl FnOnce(&mut Host) -> T) -> T {
        work(&mut lock(&self.state).host)
    }

    pub(super) fn shared_name(&self) -> Arc<str> {
        Arc::clone(&self.name)
    }

    /// `work` is also told whether any job is in line.
    pub(super) fn with_standing<T>(
        &self,
        work: impl FnOnce(&mut Host, &mut Standing, bool) -> T,
    ) -> T {
        let State { host, standing, line, .. } = &mut *lock(&self.state);
        work(host, standing, !line.is_empty())
    }

    #[cfg(feature = "async")]
    pub(super) fn weight(&self) -> usize {
        lock(&self.state).weight
    }

    pub(super) fn releases(&self) -> u64 {
        lock(&self.state).releases
    }

    pub(super) fn join(self: &Arc<Self>) -> Ticket {
        let mut state = lock(&self.state);
        state.tickets += 1;
        let number = state.tickets;
        state.line.push_back((number, None));
        Ticket { entry: Arc::clone(self), number }
    }
}

/// A place in a host's line, given up when it is dropped.
pub(super) struct Ticket {
    entry: Arc<Entry>,
    number: u64,
}

impl Ticket {
    pub(super) fn is_first(&self) -> bool {
        lock(&self.entry.state).place(self.number) == 0
    }

    pub(super) async fn first(&self) {
        self.until(|_, place| place == 0).await;
    }

    /// Waits until the host has been released more than `releases` times.
    pub(super) async fn release_after(&self, releases: u64) {
        self.until(|state, _| state.releases > releases).await;
    }

    async fn until(&self, holds: impl Fn(&State, usize) -> bool) {
        poll_fn(move |context| {
            let mut state = lock(&self.entry.state);
            let place = state.place(self.number);
            if holds(&state, place) {
                return Poll::Ready(());
            }
            state.line[place].1 = Some(context.waker().clone());
            Poll::Pending
        })
        .await;
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let mut state = lock(&self.entry.state);
        let place = state.place(self.number);
        state.line.remove(place);
        if place == 0 {
            State::wake_first(state);
        }
    }
}

/// The robots.txt cache and the pacing of every host, within a budget of memory.
pub(crate) struct Hosts {
    /// Tells them from those of other fetchers.
    pub(super) id: u64,
    entries: Mutex<HashMap<Arc<str>, Arc<Entry>>>,
    /// By name, the domains that have a host here, or still owe a wait.
    domains: Mutex<HashMap<Box<str>, Domain>>,
    budget: usize,
    /// The bytes added since the last sweep.
    growth: AtomicUsize,
}

impl Hosts {
    pub(crate) fn new(budget: usize) -> Self {
        Self {
            id: rand::random(),
            entries: Mutex::default(),
            domains: Mutex::default(),
            budget,
            growth: AtomicUsize::new(0),
        }
    }

    pub(super) fn entry(&self, name: &str, policy: &Policy, clock: &dyn Clock) -> Arc<Entry> {
        self.sweep_if_grown(policy, clock);
        let mut entries = lock(&self.entries);
        if let Some(entry) = entries.get(name) {
            return Arc::clone(entry);
        }
        let weight = Host::default().weight();
        self.growth.fetch_add(weight, Relaxed);
        let mut host = Host::default();
        if let Some(domain) = Domain::name_of(name) {
            host.join(name, lock(&self.domains).entry(domain.into()).or_default().clone());
        }
        let state = Mutex::new(State { host, weight, ..State::default() });
        let entry = Arc::new(Entry { name: name.into(), state });
        entries.insert(Arc::clone(&entry.name), Arc::clone(&entry));
        entry
    }

    pub(super) fn sweep_if_grown(&self, policy: &Policy, clock: &dyn Clock) {
        if self.growth.load(Relaxed) > self.budget / 4 {
            self.growth.store(0, Relaxed);
            let now = clock.now();
            sweep(&mut lock(&self.entries), self.budget / 4 * 3, policy, now);
            lock(&self.domains).retain(|_, domain| domain.has_hosts() || now < domain.idle_at());
        }
    }

    /// A job has given something back, and may have `learnt` a robots.txt.
    pub(super) fn released(&self, entry: &Entry, now: Timestamp, learnt: bool) {
        let mut state = lock(&entry.state);
        state.releases += 1;
        state.last_used = now;
        if learnt || state.releases == 1 {
            let weight = state.host.weight();
            self.growth.fetch_add(weight.saturating_sub(state.weight), Relaxed);
            state.weight = weight;
        }
        State::wake_first(state);
    }
}

/// Forgets the hosts that no job uses, the longest idle first, until the rest fit into `room`.
fn sweep(
    entries: &mut HashMap<Arc<str>, Arc<Entry>>,
    room: usize,
    policy: &Policy,
    now: Timestamp,
) {
    let unused = entries.values().filter(|entry| Arc::strong_count(entry) == 1);
    let mut unused: Vec<Arc<Entry>> = unused.cloned().collect();
    unused.sort_by_cached_key(|entry| std::cmp::Reverse(lock(&entry.state).last_used));
    let mut kept = 0;
    for entry in unused {
        let mut state = lock(&entry.state);
        kept += state.weight;
        if kept <= room && now < state.last_used + robots_rfc9309::MAX_AGE {
            continue;
        }
        if policy.for_host(entry.name()).ready_at(&state.host) <= now {
            entries.remove(entry.name());
        } else {
            // A wait that is still owed is never forgotten.
            state.host.forget_robots();
            state.weight = state.host.weight();
        }
    }
}
