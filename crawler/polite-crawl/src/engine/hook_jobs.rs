//! The jobs of the user's hooks, on their way to the session that holds their host.

use std::collections::{BTreeMap, BTreeSet};

use polite_fetch::{Job, Timestamp};

use super::message::{HookJob, SessionId, Ticket};

#[derive(Debug)]
enum Place {
    /// It has waited for a session since this local time.
    Waiting(Timestamp),
    With(SessionId),
}

/// It keeps a copy of each job, since a session may end before it hears of one.
#[derive(Debug, Default)]
pub(super) struct HookJobs(BTreeMap<Ticket, (HookJob, Place)>);

impl HookJobs {
    pub(super) fn add(&mut self, ticket: Ticket, job: Job, is_new: bool, now: Timestamp) {
        self.0.insert(ticket, (HookJob { ticket, job, is_new }, Place::Waiting(now)));
    }

    pub(super) fn remove(&mut self, ticket: Ticket) {
        self.0.remove(&ticket);
    }

    /// Takes back the jobs that a session left unanswered.
    pub(super) fn take_back(&mut self, session: SessionId, now: Timestamp) {
        for (_, place) in self.0.values_mut() {
            if matches!(place, Place::With(id) if *id == session) {
                *place = Place::Waiting(now);
            }
        }
    }

    /// The hosts for which jobs wait.
    pub(super) fn hosts(&self) -> BTreeSet<String> {
        let waiting = self.0.values().filter(|(_, place)| matches!(place, Place::Waiting(_)));
        waiting.map(|(hook, _)| hook.job.host().into()).collect()
    }

    /// Gives the waiting jobs of `host` to its session.
    pub(super) fn hand_over(&mut self, host: &str, session: SessionId) -> Vec<HookJob> {
        let mut jobs = Vec::new();
        for (hook, place) in self.0.values_mut() {
            if matches!(place, Place::Waiting(_)) && hook.job.host() == host {
                *place = Place::With(session);
                jobs.push(hook.clone());
            }
        }
        jobs
    }

    /// Removes the jobs that began to wait no later than `time`.
    pub(super) fn give_up(&mut self, time: Timestamp) -> Vec<Ticket> {
        let is_old = |_: &_, (_, place): &mut _| matches!(*place, Place::Waiting(t) if t <= time);
        self.0.extract_if(.., is_old).map(|(ticket, _)| ticket).collect()
    }
}
