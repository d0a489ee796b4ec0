//! The steps for a driver that holds the lease on one host, as a crawler's worker does.
//!
//! Such a driver has only that host's state, and knows the time of a shared store only within a
//! range. In every call here, `home` is the host of [`Job::url`].

use std::ops::RangeInclusive;
use std::time::Duration;

use host_throttle::Timestamp;

use super::answer::{head, pause_in};
use super::host::Host;
use super::job::{Job, Phase};
use super::policy::Policy;
use super::step::Step;
use crate::{Error, Response};

/// What came of [`Policy::settle_between`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Settled {
    /// What to do next.
    pub step: Step,
    /// The time that counts as the end of the exchange.
    pub ended: Timestamp,
    /// For how long from then the answer pauses the host that gave it.
    pub pause: Option<Duration>,
}

impl Policy {
    /// Like [`next`](Self::next), where the time is known only within a range. It decides by the
    /// early end, and counts the next interval from the late one.
    pub fn next_between(
        &self,
        job: &mut Job,
        home: &mut Host,
        now: RangeInclusive<Timestamp>,
    ) -> Step {
        let step = self.next(job, home, *now.start());
        if matches!(job.phase, Phase::Page) && !home.pacing.interval(&self.0.pacing).is_zero() {
            home.pacing = home.pacing.count_from(*now.end());
        }
        step
    }

    /// The next step for a job whose robots.txt has led to [another host](Job::other_host). Of
    /// that one, only its pause counts.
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
            && result.as_ref().is_ok_and(|response| response.status.as_u16() < 400);
        let ended = if owes_nothing { earliest } else { latest };

        let step = if job.other_host().is_some() {
            // The job's own host learns the answer at once, since the lease may end after this.
            let _ = self.settle(job, &mut Host::default(), ended, result);
            self.next(job, home, ended)
        } else {
            self.settle(job, home, ended, result)
        };
        Settled { step, ended, pause }
    }
}
