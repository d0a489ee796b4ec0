//! Holding a host, and waiting for one that cannot be had yet.

use std::time::Duration;

use host_throttle::{HostState, NotYet, Signal, Timestamp, WaitCause};
use http::StatusCode;

use super::health::Health;
use super::host::Host;
use super::job::{Job, Role};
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
    /// Acquires the host for a request, or returns the step that waits for it. An `exempt` request
    /// waits only for a pause, and for the host to be free.
    pub(super) fn acquire(
        &self,
        job: &mut Job,
        host: &mut Host,
        now: Timestamp,
        exempt: bool,
    ) -> Option<Step> {
        let health = &host.health;
        if u64::from(host.pacing.in_flight()) >= health.most_in_flight() {
            return Some(Step::Busy);
        }
        // The first probe of a streak is there to find out whether a back-off is needed.
        let backoff = host.pacing.backoff();
        let is_first_probe = job.is_probe() && !health.is_down;
        let pacing =
            host.pacing.with_backoff(if is_first_probe { Duration::ZERO } else { backoff });
        let (acquired, not_before) = match exempt {
            true => (pacing.acquire_exempt(&self.0.pacing, now), now),
            false => {
                let not_before = health.streak.ready_at().max(health.rests_until);
                (pacing.acquire(&self.0.pacing, now), not_before)
            }
        };
        let until = match acquired {
            Err(NotYet::Busy) => return Some(Step::Busy),
            Err(NotYet::Wait(time)) => not_before.max(now + time),
            Ok(_) if now < not_before => not_before,
            Ok(acquired) => {
                self.hold(job, host, acquired.with_backoff(backoff), now);
                job.is_exempt = exempt;
                return None;
            }
        };
        let reason = if exempt { pause_reason(host) } else { self.wait_reason(host) };
        Some(self.wait(job, host, now, until, reason))
    }

    /// Makes the job the owner of what `acquired` holds.
    pub(super) fn hold(&self, job: &mut Job, host: &mut Host, acquired: HostState, now: Timestamp) {
        host.pacing = acquired;
        host.held_until = host.held_until.max(now + self.0.timeout + GRACE);
        job.recoveries = host.recoveries;
        job.sent_at = now;
    }

    pub(super) fn release(&self, job: &Job, host: &mut Host, now: Timestamp, signal: Signal) {
        if still_holds(job, host) {
            host.pacing = match job.is_exempt {
                true => host.pacing.release_exempt(&self.0.pacing, signal),
                false => host.pacing.release(&self.0.pacing, now, signal),
            };
        }
    }

    /// Lets another job take the next step towards the origin's robots.txt.
    pub(super) fn unclaim(&self, job: &Job, host: &mut Host) {
        if still_holds(job, host) {
            host.origin(&job.url).claimed = false;
        }
    }

    /// What sets the time at which the host is [ready](Self::ready_at).
    #[doc(hidden)]
    pub fn wait_reason(&self, host: &Host) -> WaitReason {
        let health = &host.health;
        let pacing_reason = match host.pacing.wait_cause(&self.0.pacing) {
            WaitCause::Pause => pause_reason(host),
            WaitCause::CrawlDelay => WaitReason::CrawlDelay,
            WaitCause::Backoff => WaitReason::Backoff,
            _ => WaitReason::Delay,
        };
        // Of those that end together, the last in this list is named.
        let paced = host.pacing.ready_at(&self.0.pacing);
        let waits = [
            (health.rests_until, WaitReason::Rest),
            (paced, pacing_reason),
            (health.streak.ready_at(), health.reason()),
        ];
        let waits = waits.into_iter().filter(|(end, _)| *end > Timestamp::ZERO);
        waits.max_by_key(|(end, _)| *end).map_or(pacing_reason, |(_, reason)| reason)
    }

    /// A wait is too long if the site asked for it, or has been failing, for over the longest wait.
    pub(super) fn wait(
        &self,
        job: &mut Job,
        host: &Host,
        now: Timestamp,
        until: Timestamp,
        reason: WaitReason,
    ) -> Step {
        use WaitReason::{CrawlDelay, Quota, RetryAfter};
        if matches!(reason, RetryAfter | CrawlDelay | Quota) && until.since(now) > self.max_wait() {
            return self.defer(job, host, now, until, reason, None);
        }
        let backs_off = now < host.health.streak.ready_at();
        if backs_off && (!job.sits_out_outages || self.has_given_up(host, now)) {
            return self.defer(job, host, now, self.ready_at(host), host.health.reason(), None);
        }
        job.emit(None, || EventKind::Waiting(until.since(now), reason));
        // A URL that has failed lets the others go first, or a few broken ones would hide the rest.
        let gives_way = backs_off && job.role == Role::Plain && job.attempts > 0;
        if gives_way { Step::Retry(until) } else { Step::Wait(until, reason) }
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
        let keeps_failing = matches!(reason, WaitReason::Outage | WaitReason::Refusal);
        let cause = host.failure().filter(|_| keeps_failing).map(Into::into);
        job.emit(None, || EventKind::Deferred(wait, reason));
        job.done(Outcome::Deferred(Deferred { until, wait, reason, status, for_host, cause }))
    }

    /// Whether the host has been failing for so long that nobody waits for it any more.
    pub(super) fn has_given_up(&self, host: &Host, now: Timestamp) -> bool {
        let Health { streak, is_down, good_pages, .. } = &host.health;
        !streak.backoff().is_zero()
            && (now.since(streak.began()) >= self.max_wait() || *is_down && good_pages.is_empty())
    }
}

fn pause_reason(host: &Host) -> WaitReason {
    if host.health.is_rationed { WaitReason::Quota } else { WaitReason::RetryAfter }
}
