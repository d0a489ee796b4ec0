//! Holding a host, and waiting for one that cannot be had yet.

use std::time::Duration;

use host_throttle::{HostState, NotYet, Signal, Timestamp, Wait};
use http::StatusCode;

use super::host::Host;
use super::job::{Job, Phase};
use super::line::Turn;
use super::policy::Policy;
use super::step::{Step, TimeRange};
use crate::{Deferred, Error, EventKind, Outcome, Response, WaitReason};

/// What a holder gets, beyond the time-out, to give a shared host back.
const GRACE: Duration = Duration::from_secs(5);

/// How soon to look again at a shared throttle that is busy.
const POLL: Duration = Duration::from_millis(1);

/// False if the job took so long that the host was recovered. Another job may hold it by now.
pub(super) fn still_holds(job: &Job, host: &Host) -> bool {
    job.recoveries == host.recoveries
}

impl Policy {
    /// Acquires the host for a request, or returns the step that waits for it. An `exempt` request
    /// waits only for a pause, for the host to be free, for its domain, and for what other fetchers have left.
    pub(super) fn acquire(
        &self,
        job: &mut Job,
        host: &mut Host,
        time: TimeRange,
        exempt: bool,
    ) -> Option<Step> {
        let (pacing, now) = (&self.pacing, time.earliest);
        host.take_domains_pause();
        // The first probe of a streak is there to find out whether a back-off is needed.
        let backoff = host.pacing.backoff();
        let is_first_probe = job.is_probe() && !host.health.is_down;
        let state =
            if is_first_probe { host.pacing.with_backoff(Duration::ZERO) } else { host.pacing };
        let acquired =
            if exempt { state.acquire_exempt(pacing, now) } else { state.acquire(pacing, now) };
        let own = || if exempt { state.pause_wait() } else { state.wait(pacing) };
        let inherited = self.inherited_wait(host).filter(|it| it.until > now.max(own().until));
        let Wait { until, reason } = match acquired {
            Err(NotYet::Busy) => return Some(Step::Busy),
            _ if let Some(wait) = inherited => wait,
            Err(NotYet::Wait(_)) => own(),
            Ok(_) if let Turn::Theirs(wait) = host.turn => wait,
            Ok(acquired) if let Some(until) = self.domain_wait(host, &acquired, time) => {
                Wait { until, reason: WaitReason::Domain }
            }
            Ok(_) if host.turn == Turn::Open => {
                self.update_domain(host);
                job.wants_turn = true;
                return Some(Step::Busy);
            }
            Ok(_) if let Some(left) = self.shared_wait(job, exempt) => {
                self.update_domain(host);
                Wait { until: now + left, reason: WaitReason::Delay }
            }
            Ok(mut acquired) => {
                acquired = acquired.with_backoff(backoff);
                if !exempt && !acquired.interval(pacing).is_zero() {
                    acquired = acquired.count_from(time.latest);
                }
                self.hold(job, host, acquired, now);
                (job.is_exempt, job.is_in_line) = (exempt, false);
                // From here on, the delay is the one that the site asks of this fetcher.
                if !exempt && host.inherited.take().is_some() {
                    host.update_crawl_delay();
                }
                return None;
            }
        };
        Some(self.wait(job, host, now, until, reason))
    }

    /// Takes a turn from the throttle that has other users, or says how long that will take.
    fn shared_wait(&self, job: &Job, exempt: bool) -> Option<Duration> {
        // The user has said that this host may go faster than the rest.
        let applies = !exempt && self.delay() >= self.settings.pacing.delay();
        match self.settings.throttle.as_ref().filter(|_| applies)?(job.host()).err()? {
            NotYet::Wait(time) => Some(time),
            NotYet::Busy => Some(POLL),
        }
    }

    /// When a request that starts `now` has surely ended.
    pub(super) fn latest_end(&self, now: Timestamp) -> Timestamp {
        now + self.settings.timeout + GRACE
    }

    /// Makes the job the owner of what `acquired` holds.
    pub(super) fn hold(&self, job: &mut Job, host: &mut Host, acquired: HostState, now: Timestamp) {
        host.pacing = acquired;
        host.held_until = host.held_until.max(self.latest_end(now));
        job.recoveries = host.recoveries;
        job.sent_at = now;
    }

    pub(super) fn release(&self, job: &Job, host: &mut Host, now: Timestamp, signal: Signal) {
        if still_holds(job, host) {
            host.pacing = match job.is_exempt {
                // Each command asks for robots.txt, so no back-off would last from one to the next.
                true if signal == Signal::Success && host.inherited.is_some() => {
                    host.pacing.release_exempt(&self.pacing, Signal::Neutral)
                }
                true => host.pacing.release_exempt(&self.pacing, signal),
                false => host.pacing.release(&self.pacing, now, signal),
            };
            self.update_domain(host);
        }
    }

    /// Ends a page's request, or leaves that to the end of its body.
    pub(super) fn cope(&self, job: &mut Job, host: &mut Host, now: Timestamp, signal: Signal) {
        if matches!(signal, Signal::Overloaded | Signal::Limited) {
            let time = host.pacing.release(&self.pacing, now, signal).backoff();
            job.emit(None, || EventKind::Paused { time, reason: WaitReason::Backoff });
        }
        match job.keeps_host {
            true => job.phase = Phase::Body(signal),
            false => self.release(job, host, now, signal),
        }
    }

    /// A wait counts from the late end of the range, so that it is never too short. If no wait
    /// follows, the early end is taken, or we would wait out the range for nothing.
    pub(super) fn end_of_exchange(
        &self,
        job: &Job,
        host: &Host,
        now: TimeRange,
        pause: Option<Duration>,
        result: &Result<Response, Error>,
    ) -> Timestamp {
        let owes_nothing = matches!(job.phase, Phase::Page)
            && host.pacing.interval(&self.pacing).is_zero()
            && pause.is_none()
            && result.as_ref().is_ok_and(|response| {
                response.status.as_u16() < 400 && response.time_to_head <= Some(HostState::SLOW)
            });
        if owes_nothing { now.earliest } else { now.latest }
    }

    /// Lets another job take the next step towards the origin's robots.txt.
    pub(super) fn unclaim(&self, job: &Job, host: &mut Host) {
        if still_holds(job, host) {
            host.origin(&job.url, job.site_file).claimed = false;
        }
    }

    /// Why the host must wait, if that is for longer than its usual delay.
    pub(super) fn unusual_wait(&self, host: &Host, now: Timestamp) -> Option<WaitReason> {
        let wait = (self.ready_at(host) > now).then(|| host.pacing.wait(&self.pacing))?;
        Some(wait.reason).filter(|why| !matches!(why, WaitReason::Delay | WaitReason::CrawlDelay))
    }

    /// A wait is too long if the site asked for it, or has been failing, for over the longest wait.
    /// So is any that the job has no patience for.
    pub(super) fn wait(
        &self,
        job: &mut Job,
        host: &Host,
        now: Timestamp,
        until: Timestamp,
        reason: WaitReason,
    ) -> Step {
        use WaitReason::{CrawlDelay, Quota, RetryAfter};
        let is_asked_for = matches!(reason, RetryAfter | CrawlDelay | Quota);
        if is_asked_for && until.since(now) > self.max_wait() || !job.would_wait_until(until) {
            return self.defer(job, host, now, until, reason, None);
        }
        let backs_off = now < host.pacing.outage_wait().until;
        if backs_off && (!job.sits_out_outages || self.has_given_up(host, now)) {
            return self.give_up(job, host, now);
        }
        if reason != WaitReason::Busy {
            let is_shared = self.is_shared_wait(host, until);
            job.emit(None, || EventKind::Waiting { time: until.since(now), reason, is_shared });
        } else if !std::mem::replace(&mut job.is_in_line, true) {
            job.emit(None, || EventKind::InLine);
        }
        // A URL that has failed lets the others go first, or a few broken ones would hide the rest.
        let gives_way = backs_off && !job.has_probes && job.attempts > 0;
        if gives_way { Step::Retry(until) } else { Step::Wait(until, reason) }
    }

    /// Ends a job that waits behind others of its fetcher, if it has no patience for so much `longer`.
    pub(crate) fn lose_patience(
        &self,
        job: &mut Job,
        host: &Host,
        now: Timestamp,
        longer: Duration,
    ) -> Step {
        match job.would_wait_until(now + longer) {
            true => Step::Busy,
            false => {
                self.defer(job, host, now, now + self.delay_owed(host), WaitReason::Busy, None)
            }
        }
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
        let for_host = self.ready_at(host) >= until || self.is_shared_wait(host, until);
        let keeps_failing = matches!(reason, WaitReason::Outage | WaitReason::Refusal);
        let fault = host.fault().filter(|_| keeps_failing).cloned();
        let is_shared = self.is_shared_wait(host, until);
        job.emit(None, || EventKind::Deferred { time: wait, reason, is_shared });
        let deferred = Deferred { until, wait, reason, status, for_host, fault, is_shared };
        job.done(Outcome::Deferred(deferred))
    }

    /// Whether the host has been failing for so long that nobody waits for it any more.
    pub(super) fn has_given_up(&self, host: &Host, now: Timestamp) -> bool {
        let is_hopeless = host.health.is_down && host.health.witnesses.is_empty();
        !host.pacing.outage_backoff().is_zero()
            && (is_hopeless || now.since(host.pacing.failing_since()) >= self.max_wait())
    }

    pub(super) fn give_up(&self, job: &mut Job, host: &Host, now: Timestamp) -> Step {
        self.defer(job, host, now, self.ready_at(host), host.pacing.outage_wait().reason, None)
    }
}
