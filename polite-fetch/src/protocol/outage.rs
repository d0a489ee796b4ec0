//! Telling a host's trouble from a page's.
//!
//! Transient failures in a row make a streak, and a long streak backs the host off. A crawl can
//! know more: it holds a doubtful result until the host has answered something else well, and asks
//! again for a recent good page if it must. That request is a probe.

use std::time::Duration;

use host_throttle::Timestamp;
use url::Url;

use super::answer::{Class, Reading, cause};
use super::health::push_bounded;
use super::host::Host;
use super::job::{Job, Role};
use super::origin::Standing;
use super::policy::Policy;
use super::step::Finding;
use crate::{Error, EventKind, Response, WaitReason};

/// A host that has never answered well is left once its back-off has grown to this.
const HOPELESS: Duration = Duration::from_secs(8);
/// A fetcher that is seldom used must not add old failures to new ones.
const SHORT_STREAK_LASTS: Duration = Duration::from_secs(15 * 60);

impl Policy {
    /// Whether the host's next request should be a [probe](Self::probe). During an outage probes
    /// take turns with the queue, since the good pages themselves may have broken.
    #[doc(hidden)]
    pub fn wants_probe(&self, host: &Host) -> bool {
        let health = &host.health;
        let is_due = if health.is_down { !health.probed_last } else { health.streak.is_long() };
        is_due && !health.good_pages.is_empty()
    }

    /// A job that asks again for a page that answered well lately, if there is one. Only jobs
    /// [with probes](Job::with_probes) leave such pages. Its result is a [`Finding`], and no page.
    #[doc(hidden)]
    pub fn probe(&self, host: &mut Host, now: Timestamp) -> Option<Job> {
        loop {
            let (url, allow_private) = host.health.good_pages.last()?;
            let allowed = Url::parse(url).ok().filter(|url| {
                match host.find(url).map(|origin| origin.standing(now)) {
                    Some(Standing::Rules(robots)) => robots.forbids(url, self.purposes()).is_none(),
                    Some(Standing::Unreachable(_)) => false,
                    _ => self.check_url(url, *allow_private).is_ok(),
                }
            });
            let Some(url) = allowed else {
                let url = url.clone();
                host.health.forget_page(&url);
                continue;
            };
            let job = Job::get(url).allow_private(*allow_private).follow_redirects(false);
            return Some(Job { role: Role::Probe, ..job.discard_body() });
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
    ) -> Finding {
        let time_to_head = result.as_ref().ok().and_then(Response::time_to_head);
        if let Some(rest) = time_to_head.and_then(|took| host.health.latency.record(took)) {
            host.health.rests_until = host.health.rests_until.max(now + rest);
            job.emit(None, || EventKind::Slowed { time: rest, reason: WaitReason::Rest });
        }
        let health = &mut host.health;
        match (reading.class, job.role) {
            (Class::Transient, _) | (Class::Refusal, Role::Crawled | Role::Probe) => {
                health.cause = cause(result);
                health.is_refusing = reading.class == Class::Refusal;
                self.count_failure(job, host, now)
            }
            (Class::Good, role) => {
                health.end_streak();
                health.suspects.clear();
                health.began_outages.retain(|(url, _)| url != job.url.as_str());
                // A body that was not read may be too large for a probe.
                let is_read = |response: &&Response| {
                    !job.body_filter
                        .is_some_and(|filter| filter.refuses(response.status, &response.headers))
                };
                if let Some(response) = result.as_ref().ok().filter(is_read)
                    && role != Role::Plain
                {
                    health.remember_page(job.url.as_str(), job.allow_private, response.size());
                }
                if role == Role::Probe {
                    host.pacing = host.pacing.with_backoff(Duration::ZERO);
                }
                Finding::Well
            }
            (Class::Ordinary | Class::Broken, Role::Probe) => {
                health.forget_page(job.url.as_str());
                Finding::Nothing
            }
            // Nothing better can be expected of a host that has no good page.
            (Class::Ordinary | Class::Refusal, _) if health.good_pages.is_empty() => {
                health.end_streak();
                health.suspects.clear();
                Finding::Well
            }
            // A server in front of a dead application still redirects, so that ends no outage.
            (Class::Ordinary | Class::Refusal, _) => {
                if !health.is_down {
                    health.end_streak();
                }
                Finding::Nothing
            }
            (Class::Broken | Class::OwnTrouble, _) => Finding::Nothing,
        }
    }

    fn count_failure(&self, job: &mut Job, host: &mut Host, now: Timestamp) -> Finding {
        let health = &mut host.health;
        let is_stale = !health.streak.is_long() && health.streak.began() + SHORT_STREAK_LASTS < now;
        if job.role == Role::Plain && is_stale {
            health.end_streak();
        }
        health.streak = health.streak.fail(now);
        health.probed_last = job.role == Role::Probe;
        let is_to_blame = job.role == Role::Crawled && health.blames(job.url.as_str());
        match job.role {
            Role::Plain if job.attempts > 1 => {}
            Role::Plain | Role::Crawled => push_bounded(&mut health.suspects, job.url.as_str()),
            Role::Probe => {
                let others = health.good_pages.len().min(1);
                health.good_pages.rotate_right(others);
                health.confirm_outage();
            }
        }
        let awaits_probe = job.role == Role::Crawled && !health.good_pages.is_empty();
        if health.is_down || health.streak.is_long() && !awaits_probe {
            let overload = host.pacing.backoff();
            health.streak = health.streak.back_off(&self.0.pacing, job.sent_at, now, overload);
            let is_hopeless = health.streak.backoff() >= HOPELESS && health.suspects.len() > 1;
            health.is_down |= is_hopeless && job.role == Role::Crawled;
            job.emit(None, || EventKind::Slowed {
                time: health.streak.backoff(),
                reason: health.reason(),
            });
        }
        // If its failures were free, the crawl would bring the host down again without end.
        if is_to_blame {
            return Finding::Nothing;
        }
        if !health.is_down || job.role == Role::Plain {
            return Finding::Doubtful;
        }
        for url in std::mem::take(&mut health.suspects) {
            if !health.blames(&url) {
                push_bounded(&mut health.forgiven, &url);
            }
        }
        Finding::Down
    }
}
