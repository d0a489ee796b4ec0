//! Taking turns with the other processes of a machine.
//!
//! Each host has a [`Line`] in the store. A fetcher joins it when a request could go, and leaves it
//! when the host must wait. In between, its steps touch only memory.

use std::io;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use foldhash::HashMap;
use host_throttle::{Clock, Timestamp, Wait};

use super::engine::Call;
use super::hosts::{Entry, lock};
use super::store::HostStore;
use crate::protocol::{Asker, Domain, Host, Line, PLACE_LASTS, Policy, RENEW_AFTER, Step, Turn};
use crate::{Job, WaitReason, host_name};

/// For so long a fetcher may start requests, before it lets the next in line go.
const SLICE: Duration = Duration::from_millis(200);
/// How often a fetcher that waits looks at the line.
const POLL: Duration = Duration::from_millis(20);
/// How often the places that no step has seen to are renewed or given up.
const ROUND: Duration = Duration::from_millis(50);

/// Where a fetcher stands with one host.
#[derive(Default)]
pub(super) struct Standing {
    place: Option<Place>,
    /// The site's wishes as the store last had them.
    told: (Timestamp, Duration),
}

#[derive(Clone, Copy, Default)]
struct Place {
    renewed: Timestamp,
    /// When the job that waits for the turn will ask again.
    asks_at: Option<Timestamp>,
    /// Set once it has the turn.
    slice_end: Option<Timestamp>,
}

impl Place {
    /// A clock that is set back makes it old too.
    fn is_old(&self, now: Timestamp) -> bool {
        now.since(self.renewed).max(self.renewed.since(now)) >= RENEW_AFTER
    }

    /// Whether it may start requests.
    fn has_turn(&self, now: Timestamp) -> bool {
        self.slice_end.is_some_and(|end| now < end && end <= now + 2 * SLICE)
    }
}

/// A fetcher's places in the lines. Dropping it gives them up.
pub(crate) struct Turns {
    fetcher: Arc<Fetcher>,
    /// The child of a `fork` must leave its parent's places alone.
    pid: u32,
}

struct Fetcher {
    id: u64,
    store: Arc<dyn HostStore>,
    policy: Policy,
    clock: Arc<dyn Clock>,
    /// The hosts at which it has a place, while a thread looks after them.
    watched: Mutex<Option<HashMap<Arc<str>, Arc<Entry>>>>,
}

/// One host, for the length of a step.
struct Visit<'a> {
    fetcher: &'a Fetcher,
    policy: &'a Policy,
    name: &'a str,
    host: &'a mut Host,
    standing: &'a mut Standing,
    has_jobs: bool,
}

impl Turns {
    pub(crate) fn new(
        id: u64,
        store: Arc<dyn HostStore>,
        policy: &Policy,
        clock: &Arc<dyn Clock>,
    ) -> Self {
        let (policy, clock) = (policy.clone(), Arc::clone(clock));
        let fetcher = Arc::new(Fetcher { id, store, policy, clock, watched: Mutex::default() });
        Self { fetcher, pid: std::process::id() }
    }

    pub(super) fn now(&self) -> Timestamp {
        self.fetcher.now()
    }

    pub(super) fn call(&self, entry: &Arc<Entry>, job: &mut Job, call: Call) -> (Step, Timestamp) {
        let (done, is_new) = self.fetcher.visit(entry, |visit| {
            let had_place = visit.standing.place.is_some();
            let done = match call {
                Call::Next => visit.next(job),
                call => visit.end_request(job, call),
            };
            let is_new = visit.tidy(done.1) && !had_place;
            (done, is_new)
        });
        if is_new {
            self.watch(entry);
        }
        done
    }

    /// Passes a pause on.
    pub(super) fn tell(&self, entry: &Entry) {
        self.fetcher.visit(entry, |visit| visit.tidy(self.now()));
    }

    fn watch(&self, entry: &Arc<Entry>) {
        let mut watched = lock(&self.fetcher.watched);
        if watched.is_none() {
            let fetcher = Arc::downgrade(&self.fetcher);
            // Without the thread, a place lapses by itself.
            let _ = std::thread::Builder::new().name("turns".into()).spawn(|| look_after(fetcher));
        }
        watched.get_or_insert_default().insert(entry.shared_name(), Arc::clone(entry));
    }
}

impl Drop for Turns {
    fn drop(&mut self) {
        if self.pid != std::process::id() {
            return;
        }
        let watched = lock(&self.fetcher.watched).clone();
        for entry in watched.iter().flat_map(HashMap::values) {
            self.fetcher.visit(entry, |visit| {
                if visit.standing.place.is_some() && !visit.host.has_requests_in_flight(self.now())
                {
                    let _ = visit.leave();
                }
            });
        }
    }
}

/// Renews and gives up places, until there are none.
fn look_after(fetcher: Weak<Fetcher>) {
    loop {
        std::thread::sleep(ROUND);
        let Some(fetcher) = fetcher.upgrade() else { return };
        let entries: Vec<_> =
            lock(&fetcher.watched).iter().flat_map(HashMap::values).cloned().collect();
        for entry in entries {
            fetcher.visit(&entry, |visit| {
                if !visit.tidy(fetcher.now()) {
                    lock(&fetcher.watched).as_mut().map(|all| all.remove(visit.name));
                }
            });
        }
        if lock(&fetcher.watched).take_if(|all| all.is_empty()).is_some() {
            return;
        }
    }
}

impl Fetcher {
    /// Processes agree only on the time of day. Each one's own count stops while the machine sleeps.
    fn now(&self) -> Timestamp {
        self.clock.time_of_day().into()
    }

    fn visit<T>(&self, entry: &Entry, work: impl FnOnce(&mut Visit<'_>) -> T) -> T {
        let (name, policy) = (entry.name(), &*self.policy.for_host(entry.name()));
        entry.with_standing(|host, standing, has_jobs| {
            work(&mut Visit { fetcher: self, policy, name, host, standing, has_jobs })
        })
    }

    /// Changes what is stored under `key`, again and again until nobody else came between. `change` gives
    /// the new bytes, the time until which they matter, and its result.
    fn update<T>(
        &self,
        key: &str,
        mut change: impl FnMut(&[u8], Timestamp) -> (Vec<u8>, Timestamp, T),
    ) -> io::Result<T> {
        loop {
            let (old, _) = self.store.load(key)?;
            let now = self.now();
            let (new, until, result) = change(&old, now);
            let new = if until > now { new } else { Vec::new() };
            if new == old || self.store.swap(key, &old, &new, until.since(now))? {
                return Ok(result);
            }
        }
    }
}

impl Visit<'_> {
    fn next(&mut self, job: &mut Job) -> (Step, Timestamp) {
        let now = self.fetcher.now();
        self.host.rewind(now);
        self.policy.adopt(self.host);
        // A hop of robots.txt to another host takes no turn there, but keeps its pause.
        if job.host() != host_name(job.url()) {
            let _ = self.exchange();
            return self.decide(job, Turn::Open);
        }
        if self.standing.place.is_some_and(|place| place.has_turn(now)) {
            return self.decide(job, Turn::Ours);
        }
        if self.standing.place.is_none() {
            let done = self.decide(job, Turn::Open);
            if !job.wants_turn {
                return done;
            }
        }
        let (step, now) = self.ask_for_turn(job);
        if let Some(place) = &mut self.standing.place {
            place.asks_at = if let Step::Wait(until, _) = step { Some(until) } else { None };
        }
        (step, now)
    }

    /// Who has had a slice gets another only if nobody waits. If the store fails, the turn is ours.
    fn ask_for_turn(&mut self, job: &mut Job) -> (Step, Timestamp) {
        let had_slice = self.standing.place.is_some_and(|place| place.slice_end.is_some());
        let line = self.stay();
        if line.is_ok_and(|(is_first, length)| !is_first || had_slice && length > 1) {
            let until = self.fetcher.now() + POLL;
            return self.decide(job, Turn::Theirs(Wait { until, reason: WaitReason::Busy }));
        }
        let done = self.decide(job, Turn::Open);
        if !job.wants_turn {
            return done;
        }
        let (policy, name) = (self.policy, self.name);
        if let Some(until) = self
            .update_domain(|domain, host, now| policy.take_turn(domain, name, host, now))
            .flatten()
        {
            return self.decide(job, Turn::Theirs(Wait { until, reason: WaitReason::Domain }));
        }
        self.standing.place.get_or_insert_default().slice_end = Some(self.fetcher.now() + SLICE);
        self.decide(job, Turn::Ours)
    }

    fn decide(&mut self, job: &mut Job, turn: Turn) -> (Step, Timestamp) {
        let now = self.fetcher.now();
        (self.host.turn, job.wants_turn) = (turn, false);
        (self.policy.next(job, self.host, now), now)
    }

    fn end_request(&mut self, job: &mut Job, call: Call) -> (Step, Timestamp) {
        let now = self.fetcher.now();
        // However long robots.txt took, the first page follows it in the same turn.
        if job.is_asking_for_free()
            && let Some(place) = &mut self.standing.place
            && now < place.renewed + PLACE_LASTS
        {
            place.slice_end = Some(now + SLICE);
        }
        (call.apply(self.policy, job, self.host, now), now)
    }

    /// Passes on what the site has asked for, and renews its place or gives it up. Returns whether it
    /// still has one.
    fn tidy(&mut self, now: Timestamp) -> bool {
        let (wishes, told) = (self.host.wishes(), self.standing.told);
        let is_paused = wishes.0 > told.0.max(now);
        if is_paused {
            let name = self.name;
            self.update_domain(|domain, _, now| domain.hear_pause(name, wishes.0, now));
        }
        let _ = match self.standing.place {
            Some(place) if !self.needs(place, now) => self.leave(),
            Some(place) if wishes != told || place.is_old(now) => self.stay(),
            None if is_paused => self.exchange(),
            _ => return self.standing.place.is_some(),
        };
        self.standing.place.is_some()
    }

    fn needs(&self, place: Place, now: Timestamp) -> bool {
        self.host.has_requests_in_flight(now)
            || match place.slice_end {
                Some(end) => place.has_turn(now) && self.policy.ready_at(self.host) < end,
                // A job that is late, as when nobody reads the results, holds up no other process.
                None => self.has_jobs && place.asks_at.is_some_and(|at| now < at + SLICE),
            }
    }

    fn stay(&mut self) -> io::Result<(bool, usize)> {
        self.standing.place.get_or_insert_default().renewed = self.fetcher.now();
        let line = self.exchange();
        // It was frozen for so long that it has lost its place.
        if let (Ok((false, _)), Some(place)) = (&line, &mut self.standing.place) {
            place.slice_end = None;
        }
        line
    }

    fn leave(&mut self) -> io::Result<(bool, usize)> {
        self.standing.place = None;
        self.exchange()
    }

    /// Brings the host and its line up to date with each other. Returns whether it is first in that
    /// line, and how long that is.
    fn exchange(&mut self) -> io::Result<(bool, usize)> {
        let Self { fetcher, policy, name, host, standing, .. } = self;
        let processes = fetcher.store.processes().ok_or(io::ErrorKind::Unsupported)?;
        let asker = Asker { fetcher: fetcher.id, process: processes.own() };
        let result = fetcher.update(name, |old, now| {
            let mut line = Line::restore(old, now);
            line.pass_over_gone(now, |process| processes.is_running(process));
            if standing.place.is_some() {
                line.join(asker, now);
            }
            line.exchange(asker, host, policy);
            if standing.place.is_none() {
                line.leave(asker);
            }
            (line.to_bytes(), line.idle_at(policy), (line.is_led_by(asker), line.len()))
        });
        standing.told = host.wishes();
        result
    }

    /// `None` if the host has no domain, or the store fails.
    fn update_domain<T>(
        &mut self,
        change: impl Fn(&Domain, &mut Host, Timestamp) -> T,
    ) -> Option<T> {
        let key = Domain::key_of(self.name)?;
        let result = self.fetcher.update(&key, |old, now| {
            let domain = Domain::restore(old, now).unwrap_or_default();
            let result = change(&domain, self.host, now);
            (domain.to_bytes(), domain.idle_at(), result)
        });
        result.ok()
    }
}
