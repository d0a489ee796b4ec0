//! Hosts that several processes share.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::Duration;

use host_throttle::{Clock, Timestamp};

use super::engine::Call;
use super::errands::Errands;
use super::hosts::Entry;
use super::store::HostStore;
use crate::protocol::{Domain, Policy, Step};
use crate::{Error, ErrorKind, Job, Outcome};

const RETRY: Duration = Duration::from_millis(200);
/// How long a store keeps a domain that owes no wait.
const KEPT_IDLE: Duration = Duration::from_secs(60);

/// A host's domain, which a store keeps like a host with the name `*.DOMAIN`.
struct StoredDomain {
    key: String,
    old: Vec<u8>,
    domain: Domain,
}

impl StoredDomain {
    fn load(store: &dyn HostStore, host: &str) -> io::Result<Option<Self>> {
        let Some(key) = Domain::key_of(host) else { return Ok(None) };
        let (old, now) = store.load(&key)?;
        let domain = Domain::restore(&old, now).map_err(io::Error::other)?;
        Ok(Some(Self { key, old, domain }))
    }

    fn swap(self, store: &dyn HostStore, now: Timestamp) -> io::Result<bool> {
        let (new, keep) = (self.domain.to_bytes(), self.domain.idle_at().since(now) + KEPT_IDLE);
        Ok(new == self.old || store.swap(&self.key, &self.old, &new, keep)?)
    }
}

/// A fetcher's way to the hosts in a store.
pub(crate) struct SharedHosts {
    pub(super) caller: Arc<Caller>,
    errands: Errands,
}

pub(super) struct Caller {
    store: Arc<dyn HostStore>,
    policy: Policy,
    clock: Arc<dyn Clock>,
    /// By how many microseconds the store's clock was last seen to be ahead of `clock`.
    skew: AtomicI64,
}

impl SharedHosts {
    pub(crate) fn new(store: Arc<dyn HostStore>, policy: &Policy, clock: &Arc<dyn Clock>) -> Self {
        let caller =
            Caller { store, policy: policy.clone(), clock: Arc::clone(clock), skew: 0.into() };
        Self { caller: Arc::new(caller), errands: Errands::default() }
    }

    /// Stores a host's pause, and gives back what `job` holds of it, without waiting for the store.
    /// Should that fail, a hold lapses by itself, and a pause goes with the next step.
    pub(super) fn tell(&self, entry: Arc<Entry>, mut job: Job) {
        let caller = Arc::clone(&self.caller);
        self.errands.add(move || drop(caller.call(&entry, &mut job, Call::Cancel)));
    }
}

impl Caller {
    /// The store's time, without asking it.
    pub(super) fn now(&self) -> Timestamp {
        let local = self.clock.now().as_micros();
        Timestamp::from_micros(local.saturating_add_signed(self.skew.load(Relaxed)))
    }

    /// Applies a call to the stored host, again and again until nobody else came between.
    pub(super) fn call(&self, entry: &Entry, job: &mut Job, call: Call) -> (Step, Timestamp) {
        let mut patience = self.policy.timeout();
        let error = loop {
            let began = self.clock.now();
            match self.attempt(entry, job, call.clone()) {
                Ok(Some(done)) => return done,
                Ok(None) => {}
                Err(error) if patience.is_zero() => break error,
                Err(_) => {
                    self.clock.sleep(RETRY);
                    patience = patience.saturating_sub(self.clock.now().since(began).max(RETRY));
                }
            }
        };
        // An answer is still the caller's, and its pause is kept here until the store is back. The
        // hold in the store lapses.
        let now = self.now();
        let step = entry.with_host(|host| match call {
            Call::Next => {
                self.policy.cancel(job, &mut host.clone(), now);
                let error = Error::new(ErrorKind::Store, format!("shared pacing failed: {error}"));
                job.done(Outcome::Failed(error))
            }
            call => call.apply(&self.policy, job, host, now),
        });
        (step, now)
    }

    fn attempt(
        &self,
        entry: &Entry,
        job: &mut Job,
        call: Call,
    ) -> io::Result<Option<(Step, Timestamp)>> {
        let store = &*self.store;
        let domain = StoredDomain::load(store, entry.name())?;
        let (old, now) = store.load(entry.name())?;
        self.skew.store(now.as_micros() as i64 - self.clock.now().as_micros() as i64, Relaxed);
        let known = entry.with_host(|host| {
            host.rewind(now);
            host.clone()
        });
        let mut host = self.policy.restore_beside(&old, &known).map_err(io::Error::other)?;
        host.rewind(now);
        domain.iter().for_each(|stored| host.join(entry.name(), stored.domain.clone()));
        // Only the head of an answer brings a pause that the store does not know.
        if known.paused_until() > host.paused_until().max(now) {
            host.hear_pause(known.paused_until(), now);
        }
        host.lapse(now);

        let mut changed = job.clone();
        let step = call.apply(&self.policy, &mut changed, &mut host, now);
        let new = host.to_bytes();
        let ready_at = self.policy.for_host(entry.name()).ready_at(&host);
        let keep = ready_at.since(now) + robots_rfc9309::MAX_AGE;
        // The domain comes first. If the host's swap then fails, the others only wait a little longer.
        if !domain.map_or(Ok(true), |domain| domain.swap(store, now))?
            || new != old && !store.swap(entry.name(), &old, &new, keep)?
        {
            return Ok(None);
        }
        *job = changed;
        entry.with_host(|known| {
            // Another job may have heard of a pause meanwhile.
            host.pause(known.paused_until());
            *known = host;
        });
        Ok(Some((step, now)))
    }
}
