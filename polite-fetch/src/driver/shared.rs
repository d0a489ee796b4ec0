//! Hosts that several processes share.

use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use host_throttle::Timestamp;

use super::engine::{Call, Engine};
use super::hosts::Entry;
use super::store::HostStore;
use crate::protocol::Step;
use crate::{Error, ErrorKind, Job, Outcome};

const RETRY: Duration = Duration::from_millis(200);

/// Applies a call to the stored host, again and again until nobody else came between.
pub(super) fn call(
    engine: &Engine,
    store: &dyn HostStore,
    entry: &Entry,
    job: &mut Job,
    call: Call,
) -> (Step, Timestamp) {
    let mut patience = engine.policy.timeout();
    let error = loop {
        let began = engine.clock.now();
        match attempt(engine, store, entry, job, call.clone()) {
            Ok(Some(done)) => return done,
            Ok(None) => {}
            Err(error) if patience.is_zero() => break error,
            Err(_) => {
                engine.clock.sleep(RETRY);
                patience = patience.saturating_sub(engine.clock.now().since(began).max(RETRY));
            }
        }
    };
    // An answer is still the caller's, and its pause is kept here until the store is back. The
    // hold in the store lapses.
    let now = engine.now();
    let step = entry.with_host(|host| match call {
        Call::Next => {
            engine.policy.cancel(job, &mut host.clone(), now);
            let error = Error::new(ErrorKind::Store, format!("shared pacing failed: {error}"));
            job.done(Outcome::Failed(error))
        }
        call => call.apply(&engine.policy, job, host, now),
    });
    (step, now)
}

fn attempt(
    engine: &Engine,
    store: &dyn HostStore,
    entry: &Entry,
    job: &mut Job,
    call: Call,
) -> io::Result<Option<(Step, Timestamp)>> {
    let (old, now) = store.load(entry.name())?;
    engine.skew.store(now.as_micros() as i64 - engine.clock.now().as_micros() as i64, Relaxed);
    let known = entry.with_host(|host| {
        host.rewind(now);
        host.clone()
    });
    let mut host = engine.policy.restore_beside(&old, &known).map_err(io::Error::other)?;
    host.rewind(now);
    host.pause(known.paused_until());
    host.lapse(now);

    let mut changed = job.clone();
    let step = call.apply(&engine.policy, &mut changed, &mut host, now);
    let new = host.to_bytes();
    let keep = engine.policy.ready_at(&host).since(now) + robots_rfc9309::MAX_AGE;
    if new != old && !store.swap(entry.name(), &old, &new, keep)? {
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
