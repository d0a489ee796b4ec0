//! A job that is under way.

use std::sync::Arc;
use std::time::Duration;

use host_throttle::Timestamp;

use super::engine::{Call, Engine, Sharing};
use super::hosts::Entry;
use super::io::Io;
use crate::protocol::Step;
use crate::{Fetched, Job};

/// How often a job looks at a busy host, if it cannot wait to be woken.
const POLL: Duration = Duration::from_millis(20);

/// A job that gives back what it holds when it is dropped. That is all of cancel safety.
pub(super) struct Running {
    pub(super) engine: Arc<Engine>,
    pub(super) job: Job,
    /// The host of the job's URL.
    pub(super) home: Arc<Entry>,
}

impl Running {
    pub(super) fn new(engine: &Arc<Engine>, mut job: Job) -> Self {
        job.holds_events = true;
        job.begin(|| engine.now());
        Self { home: engine.entry(job.host()), engine: Arc::clone(engine), job }
    }

    /// Makes a call to the policy, off the runtime's threads if it may block.
    pub(super) async fn step<I: Io>(mut self, call: Call) -> (Self, Step, Timestamp) {
        let may_block = self.engine.sharing.is_remote();
        let work = move || {
            let (step, now) = self.call(call);
            (self, step, now)
        };
        if may_block { Box::pin(I::offload(work)).await } else { work() }
    }

    /// Waits a little for a host that is busy, unless the job's patience ends first.
    pub(super) async fn bide(&mut self, io: &mut impl Io) -> Result<(), Fetched> {
        let (policy, now) = (self.engine.policy.for_host(self.home.name()), self.engine.now());
        let step = self.home.with_host(|host| policy.lose_patience(&mut self.job, host, now, POLL));
        policy.report_held(&mut self.job);
        if let Step::Done(fetched) = step {
            return Err(fetched);
        }
        io.sleep(POLL, false).await;
        Ok(())
    }

    fn call(&mut self, call: Call) -> (Step, Timestamp) {
        let engine = &self.engine;
        let away = (self.job.host() != self.home.name() && !matches!(call, Call::Cancel))
            .then(|| engine.entry(self.job.host()));
        let entry = away.as_ref().unwrap_or(&self.home);
        let frees = self.job.is_holding();
        let (step, now) = match &engine.sharing {
            Sharing::Hosts(shared) => shared.caller.call(entry, &mut self.job, call),
            Sharing::Pace(turns) => turns.call(entry, &mut self.job, call),
            Sharing::Nothing => entry.with_host(|host| {
                let now = engine.clock.now();
                engine.policy.adopt(host);
                (call.apply(&engine.policy, &mut self.job, host, now), now)
            }),
        };
        if frees {
            engine.hosts.released(entry, now, matches!(step, Step::Continue));
            engine.hosts.sweep_if_grown(&engine.policy, &*engine.clock);
        }
        engine.policy.report_held(&mut self.job);
        (step, now)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if !self.job.is_holding() {
            return;
        }
        match &self.engine.sharing {
            Sharing::Hosts(shared) => shared.tell(Arc::clone(&self.home), self.job.clone()),
            Sharing::Pace(_) | Sharing::Nothing => drop(self.call(Call::Cancel)),
        }
    }
}
