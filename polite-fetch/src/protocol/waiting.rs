//! Holding a host, and waiting for one that cannot be had yet.

use std::time::Duration;

use host_throttle::{HostState, Signal, Timestamp, WaitCause};
use http::StatusCode;

use super::host::Host;
use super::job::Job;
use super::policy::Policy;
use super::step::Step;
use crate::{Deferred, EventKind, Outcome, WaitReason};

/// What a holder gets, beyond the time-out, to give a shared host back.
const GRACE: Duration = Duration::from_secs(5);

/// False if the job took so long that the host was recovered. Another job may hold it by now.
pub(super) fn still_holds(job: &Job, host: &Host) -> bool {
    job.recoveries == host.recoveries
}

impl Policy {
    /// Makes the job the owner of what `acquired` holds.
    pub(super) fn hold(&self, job: &mut Job, host: &mut Host, acquired: HostState, now: Timestamp) {
        host.pacing = acquired;
        host.held_until = host.held_until.max(now + self.0.timeout + GRACE);
        job.recoveries = host.recoveries;
    }

    pub(super) fn release(&self, job: &Job, host: &mut Host, now: Timestamp, signal: Signal) {
        if still_holds(job, host) {
            host.pacing = host.pacing.release(&self.0.pacing, now, signal);
        }
    }

    pub(super) fn release_exempt(&self, job: &Job, host: &mut Host, signal: Signal) {
        if still_holds(job, host) {
            host.pacing = host.pacing.release_exempt(&self.0.pacing, signal);
        }
    }

    /// Lets another job take the next step towards the origin's robots.txt.
    pub(super) fn unclaim(&self, job: &Job, host: &mut Host) {
        if still_holds(job, host) {
            host.origin(&job.url).claimed = false;
        }
    }

    /// What sets the time at which the host is [ready](Self::ready_at).
    pub fn wait_reason(&self, host: &Host) -> WaitReason {
        match host.pacing.wait_cause(&self.0.pacing) {
            WaitCause::Pause => WaitReason::RetryAfter,
            WaitCause::CrawlDelay => WaitReason::CrawlDelay,
            WaitCause::Backoff => WaitReason::Backoff,
            _ => WaitReason::Delay,
        }
    }

    /// Only a wait that the site asked for can be too long.
    pub(super) fn wait(
        &self,
        job: &mut Job,
        host: &Host,
        now: Timestamp,
        until: Timestamp,
        reason: WaitReason,
    ) -> Step {
        let asked_for = matches!(reason, WaitReason::RetryAfter | WaitReason::CrawlDelay);
        if asked_for && until.since(now) > self.max_wait() {
            return self.defer(job, host, now, until, reason, None);
        }
        job.emit(None, || EventKind::Waiting(until.since(now), reason));
        Step::Wait(until, reason)
    }

    pub(super) fn defer(
        &self,
        job: &mut Job,
        host: &Host,
        now: Timestamp,
        until: Timestamp,
        reason: WaitReason,
        status: Option<StatusCode>,
    ) -> Step {
        let wait = until.since(now);
        let for_host = self.ready_at(host) >= until;
        job.emit(None, || EventKind::Deferred(wait, reason));
        job.done(Outcome::Deferred(Deferred { until, wait, reason, status, for_host }))
    }
}
