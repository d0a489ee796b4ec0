//! The steps for a driver that holds the lease on one host, as a crawler's worker does.
//!
//! Such a driver has only that host's state, and knows the time of a shared store only within a
//! range. In every call here, `home` is the host of [`Job::url`].

use std::ops::RangeInclusive;
use std::time::Duration;

use host_throttle::{Latency, Timestamp};

use super::answer::{head, pause_in};
use super::host::Host;
use super::job::{Job, Phase};
use super::policy::Policy;
use super::step::{Finding, Step};
use crate::address::host_name;
use crate::{Error, Outcome, Response, WaitReason};

/// What came of [`Policy::settle_between`].
#[derive(Debug)]
#[non_exhaustive]
#[doc(hidden)]
pub struct Settled {
    /// What to do next.
    pub step: Step,
    /// The time that counts as the end of the exchange.
    pub ended: Timestamp,
    /// For how long from then the answer pauses the host that gave it.
    pub pause: Option<Duration>,
    /// Another host to pause, and until when: the answer redirects there, with a `Retry-After`.
    pub also_paused: Option<(String, Timestamp)>,
    /// What the result says about the host.
    pub finding: Finding,
    /// Why the host must now wait, if that is longer than its usual delay.
    pub wait: Option<WaitReason>,
}

impl Policy {
    /// Prepares a host that was just leased, in a run that `began` at one time and was last seen to
    /// fetch a page at another.
    ///
    /// A new run tries a failing host afresh. Within a run, a host that was given up is tried again
    /// only if a page has been fetched since, or enough dead hosts would keep it going for ever.
    #[doc(hidden)]
    pub fn resume(
        &self,
        home: &mut Host,
        began: Timestamp,
        last_page: Timestamp,
        now: RangeInclusive<Timestamp>,
    ) {
        home.rewind(*now.end());
        home.forget_unreachable(began);
        home.keep_unreachable(last_page, *now.start());
        let health = &mut home.health;
        if health.streak.failures() == 0 {
            return;
        }
        if home.updated < began && health.is_refusing {
            // A robots.txt that was refused with all the rest may have rules after all.
            for origin in &mut home.origins {
                origin.file.take_if(|file| matches!(file.status, 401..=403));
            }
        }
        if home.updated < began && health.good_pages.is_empty() {
            health.end_streak();
        }
        health.streak = health.streak.restart(began);
        let was_given_up = home.health.is_down && self.has_given_up(home, home.updated);
        if was_given_up && began.max(last_page) <= home.updated && self.ready_at(home) <= *now.end()
        {
            home.health.streak = home.health.streak.renew(*now.end());
        }
    }

    /// Like [`next`](Self::next), where the time is known only within a range. It decides by the
    /// early end, and counts the next interval from the late one.
    #[doc(hidden)]
    pub fn next_between(
        &self,
        job: &mut Job,
        home: &mut Host,
        now: RangeInclusive<Timestamp>,
    ) -> Step {
        let step = self.next(job, home, *now.start());
        if matches!(step, Step::Send(_))
            && !job.is_exempt
            && !home.pacing.interval(&self.0.pacing).is_zero()
        {
            home.pacing = home.pacing.count_from(*now.end());
        }
        step
    }

    /// The next step for a job whose robots.txt has led to [another host](Job::other_host). Of
    /// that one, only its pause counts.
    #[doc(hidden)]
    pub fn next_on_other_host(
        &self,
        job: &mut Job,
        home: &mut Host,
        other_paused_until: Timestamp,
        now: Timestamp,
    ) -> Step {
        let mut other = Host::default();
        other.pause(other_paused_until);
        match self.next(job, &mut other, now) {
            Step::Continue => self.next(job, home, now),
            step => step,
        }
    }

    /// Takes a pause from the head of the job's answer, while its body may still be arriving.
    /// Returns when the pause ends, for the store: it may be another host's.
    #[doc(hidden)]
    pub fn pause_at_head(
        &self,
        job: &Job,
        home: &mut Host,
        now: RangeInclusive<Timestamp>,
        pause: Duration,
    ) -> Timestamp {
        let until = *now.end() + pause;
        if job.other_host().is_none() {
            home.pause(until);
        }
        until
    }

    /// Like [`settle`](Self::settle), where the time is known only within a range.
    #[doc(hidden)]
    pub fn settle_between(
        &self,
        job: &mut Job,
        home: &mut Host,
        now: RangeInclusive<Timestamp>,
        result: Result<Response, Error>,
    ) -> Settled {
        let (earliest, latest) = now.into_inner();
        let pause =
            head(&result).and_then(|(status, headers)| pause_in(status, headers, || latest));
        // A wait counts from the late end of the range, so that it is never too short. If no wait
        // follows, the early end is taken, or we would wait out the range for nothing.
        let owes_nothing = matches!(job.phase, Phase::Page)
            && home.pacing.interval(&self.0.pacing).is_zero()
            && pause.is_none()
            && result.as_ref().is_ok_and(|response| {
                // A slow answer may earn a rest.
                response.status.as_u16() < 400 && response.time_to_head() <= Some(Latency::SLOW)
            });
        let ended = if owes_nothing { earliest } else { latest };

        let step = if job.other_host().is_some() {
            // The job's own host learns the answer at once, since the lease may end after this.
            let _ = self.settle(job, &mut Host::default(), ended, result);
            self.next(job, home, ended)
        } else {
            self.settle(job, home, ended, result)
        };
        let also_paused = pause
            .filter(|_| job.not_before > ended)
            .and_then(|_| redirect_host(&step, job))
            .filter(|to| to != job.host())
            .map(|to| (to, job.not_before));
        let wait = (self.ready_at(home) > ended).then(|| self.wait_reason(home));
        let wait =
            wait.filter(|reason| !matches!(reason, WaitReason::Delay | WaitReason::CrawlDelay));
        Settled { step, ended, pause, also_paused, finding: job.finding, wait }
    }
}

/// The host to which the job's final answer redirects.
fn redirect_host(step: &Step, job: &Job) -> Option<String> {
    let Step::Done(fetched) = step else { return None };
    let Outcome::Answered(response) = fetched.outcome() else { return None };
    Some(host_name(&response.redirect(job.url())?.ok()?).into())
}
