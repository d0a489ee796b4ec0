//! The one free repeat of a request that the server never processed.

use host_throttle::{Signal, Timestamp};
use retry_policy::{Decision, Failure};

use super::host::Host;
use super::job::{Job, Repeat};
use super::origin::{Hop, Progress};
use super::policy::Policy;
use super::step::Step;
use crate::{Error, Response};

impl Policy {
    /// The step towards the repeat of a page's request, if it gets one.
    pub(super) fn repeat_page(
        &self,
        job: &mut Job,
        host: &mut Host,
        now: Timestamp,
        result: &Result<Response, Error>,
    ) -> Option<Step> {
        let error = repeatable(job, result)?;
        // A closed connection does not prove that nothing was done, so the request must bear that.
        if matches!(self.decide(0, job.own(Failure::connection())), Decision::GiveUp(_)) {
            return None;
        }
        self.release(job, host, now, Signal::Neutral);
        job.repeat = Repeat::Due;
        job.mid_attempt = true;
        job.will_retry(None, self.delay_owed(host), || error.fault().clone());
        Some(Step::Continue)
    }

    /// The same for robots.txt. That may be exempt from the interval, so the hop carries the wait.
    pub(super) fn repeat_hop(
        &self,
        job: &mut Job,
        hop: &Hop,
        host: &Host,
        now: Timestamp,
        result: &Result<Response, Error>,
    ) -> Option<Progress> {
        let error = repeatable(job, result).filter(|_| !hop.is_repeat);
        job.repeat = if error.is_some() { Repeat::Due } else { Repeat::Unused };
        let (error, delay) = (error?, self.delay_owed(host));
        job.will_retry(Some(&hop.url), delay, || error.fault().clone());
        let not_before = now + delay;
        Some(Progress::Next(Hop { is_repeat: true, not_before, asked_for: false, ..hop.clone() }))
    }
}

/// A probe gets no repeat, since its driver keeps none while it waits. It has a new connection.
fn repeatable<'a>(job: &Job, result: &'a Result<Response, Error>) -> Option<&'a Error> {
    let may_repeat = job.repeat == Repeat::Unused && !job.is_probe();
    result.as_ref().err().filter(|error| may_repeat && error.is_unprocessed())
}
