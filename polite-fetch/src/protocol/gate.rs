//! Passing a gate: a page that redirects until a cookie is set.
//!
//! The job holds its redirect while it follows that on its own host. The hops are paced and obey
//! robots.txt, but are not kept. So they work whether or not a crawl's queue is done with their URLs,
//! and the cookies reach the worker that needs them.

use std::panic::RefUnwindSafe;
use std::sync::Arc;

use url::Url;

use super::answer::is_transient;
use super::job::Job;
use super::policy::Policy;
use super::probe::MAX_HELD_BYTES;
use super::redirect::MAX_REDIRECTS;
use super::step::Step;
use crate::{Cause, Deferred, Fault, Fetched, Outcome, Response, Timestamp, WaitReason, host_name};

/// How often a URL is asked again for the sake of cookies.
const MAX_REPEATS: u8 = 3;

#[derive(Clone, derive_more::Debug)]
#[debug("HopFilter")]
pub(super) struct HopFilter(pub(super) Arc<dyn Fn(&Url) -> bool + Send + Sync + RefUnwindSafe>);

/// A redirect that is held until it is known whether cookies change it.
#[derive(Clone, Debug)]
pub(super) struct Gate {
    /// The job as it got the redirect.
    first: Job,
    answer: Response,
    hops: u32,
    /// One of the hops was a redirect that set cookies.
    has_new_cookies: bool,
}

impl Policy {
    /// Turns the end of a job into its next step, while it is at a gate.
    pub(super) fn pass_gate(&self, job: &mut Job, step: Step) -> Step {
        let Step::Done(Fetched { outcome, .. }) = &step else { return step };
        let waits = matches!(outcome, Outcome::Unreachable(_) | Outcome::Deferred(_));
        if waits || job.hop_filter.is_none() || !self.keeps_cookies() {
            return step;
        }
        let (response, failure) = (step.response(), failure(outcome));
        let first_url = job.gate.as_ref().map_or(&job.url, |gate| &gate.first.url);
        let target = response.and_then(|response| next_hop(job, first_url, response));
        let mut gate = match (job.gate.take(), response) {
            (Some(gate), _) => gate,
            (None, Some(answer))
                if target.is_some()
                    && job.gate_repeats < MAX_REPEATS
                    && answer.size <= MAX_HELD_BYTES =>
            {
                let (first, answer) = (job.clone(), answer.clone());
                Box::new(Gate { first, answer, hops: 0, has_new_cookies: false })
            }
            (None, _) => return step,
        };
        gate.has_new_cookies |= gate.hops > 0
            && response.is_some_and(|hop| hop.status.is_redirection() && hop.sets_cookies());
        let is_back = target.as_ref() == Some(&gate.first.url);

        // A hop or a repeat goes on with the attempt that it is part of.
        let events = job.events.take();
        *job = Job { events, not_before: Timestamp::ZERO, ..gate.first.clone() };
        match target.zip(response) {
            Some((target, from)) if !is_back && gate.hops < MAX_REDIRECTS => {
                job.headers = None;
                job.go_to(target, from);
                gate.hops += 1;
                job.gate = Some(gate);
            }
            _ if gate.has_new_cookies || is_back && gate.answer.sets_cookies() => {
                job.gate_repeats += 1;
            }
            // Nobody knows what the page would have answered behind the gate.
            _ if let Some(fault) = failure.filter(|_| gate.is_temporary()) => {
                return job.done(Outcome::Deferred(deferred(fault)));
            }
            _ => return job.done(Outcome::Answered(gate.answer)),
        }
        job.attempts = job.attempts.saturating_sub(1);
        Step::Continue
    }
}

impl Gate {
    fn is_temporary(&self) -> bool {
        !matches!(self.answer.status.as_u16(), 301 | 308)
    }
}

/// What went wrong with a hop, if that may pass.
fn failure(outcome: &Outcome) -> Option<Fault> {
    match outcome {
        Outcome::Answered(hop) => {
            Some(hop.status.as_u16()).filter(|status| is_transient(*status)).map(Fault::of_status)
        }
        Outcome::Failed(error) => error.failure().is_transient().then(|| error.fault().clone()),
        _ => None,
    }
}

fn deferred(hop: Fault) -> Deferred {
    let message = format!("a step of its cookie gate failed: {hop}");
    let fault = Some(Fault { cause: Cause::Gate, message, ..hop });
    let (until, wait) = Default::default();
    let reason = WaitReason::Outage;
    Deferred { until, wait, reason, status: None, for_host: false, fault, is_shared: false }
}

impl Job {
    /// Whether it may ask for the target of its redirect.
    pub(super) fn may_hop_to(&self, target: &Url) -> bool {
        let is_wanted = self.hop_filter.as_ref().is_some_and(|filter| filter.0(target));
        is_wanted && host_name(target) == host_name(&self.url)
    }
}

/// Where the job's answer leads, if it may ask for that.
fn next_hop(job: &Job, first_url: &Url, response: &Response) -> Option<Url> {
    let target = response.redirect(&job.url)?.ok()?;
    (target == *first_url || job.may_hop_to(&target)).then_some(target)
}
