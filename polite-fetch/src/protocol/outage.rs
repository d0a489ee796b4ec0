//! Telling a host's trouble from a page's.
//!
//! Transient failures in a row make a streak, and a long streak backs the host off. A crawl can
//! know more: it holds a doubtful result until the host has answered something else well, and asks
//! again for a recent good page if it must. That request is a probe.

use std::time::Duration;

use host_throttle::Timestamp;

use super::answer::{Class, Reading, fault};
use super::health::push_bounded;
use super::host::Host;
use super::job::Job;
use super::policy::Policy;
use super::step::{Diagnosis, TimeRange};
use crate::{Error, EventKind, Fault, Response, WaitReason};

/// A host that has never answered well is left once its back-off has grown to this.
const HOPELESS: Duration = Duration::from_secs(8);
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
        if host.pacing.failures() == 0 {
            return;
        }
        if host.updated < began && host.pacing.outage_wait().reason == WaitReason::Refusal {
            // A robots.txt that was refused with all the rest may have rules after all.
            for origin in &mut host.origins {
                origin.file.take_if(|file| matches!(file.status, 401..=403));
            }
        }
        if host.updated < began && host.health.good_pages.is_empty() {
            host.end_outage();
        }
        host.pacing = host.pacing.restart_outage(began);
        let was_given_up = host.health.is_down && self.has_given_up(host, host.updated);
        if was_given_up && began.max(last_page) <= host.updated && self.ready_at(host) <= now.latest
        {
            host.pacing = host.pacing.renew_backoff(now.latest);
        }
    }

    /// Takes in what a page's result says about its host.
    pub(super) fn assess(
        &self,
        job: &mut Job,
        host: &mut Host,
        now: Timestamp,
        reading: &Reading,
        result: &Result<Response, Error>,
    ) -> Diagnosis {
        if let Some(time) = result.as_ref().ok().and_then(Response::time_to_head) {
            let rested = host.pacing.rests_until();
            host.pacing = host.pacing.answered_after(time, now);
            if host.pacing.rests_until() > rested {
                job.emit(None, || EventKind::Paused { time, reason: WaitReason::Rest });
            }
        }
        match reading.class {
            Class::Transient => self.count_failure(job, host, now, fault(result)),
            Class::Refusal if job.has_probes => self.count_failure(job, host, now, fault(result)),
            Class::Good => {
                host.end_outage();
                let health = &mut host.health;
                health.suspects.clear();
                health.culprits.retain(|culprit| culprit.url != job.url.as_str());
                // A body that was not read may be too large for a probe.
                let is_read = |response: &&Response| {
                    !job.body_filter
                        .is_some_and(|filter| filter.refuses(response.status, &response.headers))
                };
                if let Some(response) =
                    result.as_ref().ok().filter(|_| job.has_probes).filter(is_read)
                {
                    health.remember_page(job.url.as_str(), job.allow_private, response.size());
                }
                if job.is_probe {
                    host.pacing = host.pacing.with_backoff(Duration::ZERO);
                }
                Diagnosis::Well
            }
            Class::Ordinary | Class::Broken if job.is_probe => {
                host.forget_page(job.url.as_str());
                Diagnosis::Nothing
            }
            // Nothing better can be expected of a host that has no good page.
            Class::Ordinary | Class::Refusal if host.health.good_pages.is_empty() => {
                host.end_outage();
                host.health.suspects.clear();
                Diagnosis::Well
            }
            // A server in front of a dead application still redirects, so that ends no outage.
            Class::Ordinary | Class::Refusal if !host.health.is_down => {
                host.end_outage();
                Diagnosis::Nothing
            }
            _ => Diagnosis::Nothing,
        }
    }

    fn count_failure(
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
        *pacing = pacing.fail(now, fault.is_refusal());
        health.fault = Some(fault);
        health.probed_last = job.is_probe;
        if job.is_probe {
            let others = health.good_pages.len().min(1);
            health.good_pages.rotate_right(others);
            health.confirm_outage();
        } else if job.has_probes || job.attempts <= 1 {
            push_bounded(&mut health.suspects, job.url.as_str());
        }
        let can_be_probed = job.has_probes && !job.is_probe;
        let awaits_probe = can_be_probed && !health.good_pages.is_empty();
        if health.is_down || pacing.keeps_failing() && !awaits_probe {
            *pacing = pacing.back_off(&self.settings.pacing, job.sent_at, now);
            let (time, reason) = (pacing.outage_backoff(), pacing.outage_wait().reason);
            health.is_down |= can_be_probed && time >= HOPELESS && health.suspects.len() > 1;
            job.emit(None, || EventKind::Paused { time, reason });
        }
        // If its failures were free, the crawl would bring the host down again without end.
        if can_be_probed && health.blames(job.url.as_str()) {
            return Diagnosis::Nothing;
        }
        if !health.is_down || !job.has_probes {
            return Diagnosis::Doubtful;
        }
        for url in std::mem::take(&mut health.suspects) {
            if !health.blames(&url) {
                push_bounded(&mut health.forgiven, &url);
            }
        }
        Diagnosis::Down
    }
}
