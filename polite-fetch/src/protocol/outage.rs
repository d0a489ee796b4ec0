//! Telling a host's trouble from a page's.
//!
//! Transient failures in a row make a streak, and a long streak backs the host off. A crawl can
//! know more: it holds a doubtful result until the host has answered something else well, and asks
//! again for a recent good page if it must. That request is a probe.

use std::time::Duration;

use host_throttle::Timestamp;
use retry_policy::{Decision, Failure, Reason};

use super::diagnosis::{Diagnosis, Doubt};
use super::health::push_bounded;
use super::host::Host;
use super::job::Job;
use super::look::Look;
use super::policy::Policy;
use super::step::TimeRange;
use crate::{EventKind, Fault, WaitReason};

/// A host that has never answered well is left once its back-off has grown to this.
const HOPELESS: Duration = Duration::from_secs(8);
/// Behind a cache, a host is down once so many URLs have failed in a row.
const MANY: usize = 5;
/// A fetcher that is seldom used must not add old failures to new ones.
const SHORT_STREAK_LASTS: Duration = Duration::from_secs(15 * 60);

impl Policy {
    /// Prepares a host that comes out of a store, in a run that `began` at one time and was last seen
    /// to fetch a page at another.
    ///
    /// A new run tries a failing host afresh. Within a run, a host that was given up is tried again
    /// only if a page has been fetched since, or enough dead hosts would keep it going for ever.
    pub fn resume(
        &self,
        host: &mut Host,
        began: Timestamp,
        last_page: Timestamp,
        now: impl Into<TimeRange>,
    ) {
        let now = now.into();
        host.rewind(now.latest);
        host.forget_unreachable(began);
        host.keep_unreachable(last_page, now.earliest);
        if host.updated < began {
            host.health.login.begin_run();
            if host.health.ends_with_run() {
                host.end_outage();
            }
        }
        if host.pacing.failures() == 0 {
            return;
        }
        if host.updated < began && host.pacing.outage_wait().reason == WaitReason::Refusal {
            // A robots.txt that was refused with all the rest may have rules after all.
            for origin in &mut host.origins {
                origin.file.take_if(|file| matches!(file.status, 401..=403));
            }
        }
        if host.updated < began && host.health.witnesses.is_empty() {
            host.end_outage();
        }
        host.pacing = host.pacing.restart_outage(began);
        let was_given_up = host.health.is_down && self.has_given_up(host, host.updated);
        if was_given_up && began.max(last_page) <= host.updated && self.ready_at(host) <= now.latest
        {
            host.pacing = host.pacing.renew_backoff(now.latest);
        }
    }

    pub(super) fn count_failure(
        &self,
        job: &mut Job,
        host: &mut Host,
        now: Timestamp,
        fault: Fault,
    ) -> Diagnosis {
        let is_stale =
            !host.pacing.keeps_failing() && host.pacing.failing_since() + SHORT_STREAK_LASTS < now;
        if is_stale && !job.has_probes {
            host.end_outage();
        }
        let Host { pacing, health, .. } = host;
        let is_harmless = fault.is_refusal() && job.background.good_copy().is_none();
        if is_harmless && health.is_cached && !health.is_down {
            return Diagnosis::default();
        }
        // Attempts that went on finding the host's limit do not count.
        let is_limited =
            fault.status == Some(429) && pacing.paused_until() <= now && job.has_probes;
        let is_last = || {
            self.decide(job.attempts, Failure::status(429))
                == Decision::GiveUp(Reason::OutOfAttempts)
        };
        if is_limited && is_last() && job.attempts > 1 && health.excuses(job.url.as_str()) {
            job.attempts = 0;
        }
        *pacing = pacing.fail(now, fault.is_refusal());
        health.fault = Some(fault);
        health.may_lose_pages |= !is_harmless;
        health.probed_last = job.is_probe();
        health.cached_pages = 0;
        if job.is_probe() {
            let others = health.witnesses.len().min(1);
            health.witnesses.rotate_right(others);
            health.confirm_outage();
        } else if job.has_probes || job.attempts <= 1 {
            push_bounded(&mut health.suspects, job.url.as_str());
        }
        let can_be_probed = job.has_probes && !job.is_probe();
        health.is_down |= health.is_cached && health.suspects.len() >= MANY;
        let awaits_probe = can_be_probed && !health.witnesses.is_empty();
        if health.is_down || pacing.keeps_failing() && !awaits_probe {
            *pacing = pacing.back_off(&self.pacing, job.sent_at, now);
            let (time, reason) = (pacing.outage_backoff(), pacing.outage_wait().reason);
            health.is_down |= can_be_probed && time >= HOPELESS && health.suspects.len() > 1;
            job.emit(None, || EventKind::Paused { time, reason });
        }
        // If its failures were free, the crawl would bring the host down again without end.
        if can_be_probed && health.blames(job.url.as_str()) {
            return Diagnosis::default();
        }
        if !health.is_down || !job.has_probes {
            job.doubt = Doubt { failure: true, is_harmless, ..Doubt::default() };
            return Diagnosis::default();
        }
        host.go_down()
    }

    /// Takes a spell for an outage.
    pub(super) fn condemn(&self, host: &mut Host, look: Look, now: Timestamp) -> Diagnosis {
        let disowned = host.health.condemn_spell();
        host.pacing = host.pacing.fail(now, false).back_off(&self.pacing, now, now);
        host.health.fault = Some(look.fault(None));
        host.health.probed_last = true;
        host.health.is_down = true;
        Diagnosis { disowned, ..host.go_down() }
    }
}

impl Host {
    /// The failures so far were the host's, and so may the answers before them have been.
    fn go_down(&mut self) -> Diagnosis {
        let health = &mut self.health;
        for url in std::mem::take(&mut health.suspects) {
            if !health.blames(&url) {
                push_bounded(&mut health.forgiven, &url);
            }
        }
        health.login.end_round();
        let mut disowned = health.interrupt_spell();
        if health.fault.as_ref().is_some_and(Fault::is_refusal) {
            disowned.append(&mut self.find_limit());
        }
        Diagnosis { is_down: true, disowned, ..Diagnosis::default() }
    }
}
