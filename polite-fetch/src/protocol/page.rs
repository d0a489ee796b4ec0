//! The steps for the page itself.

use std::ops::ControlFlow;
use std::sync::Arc;

use host_throttle::{Signal, Timestamp};
use http::StatusCode;
use retry_policy::{Decision, Reason};
use url::{Position, Url};

use super::host::RobotsFile;
use super::job::{Job, Phase};
use super::policy::{MAX_REDIRECTS, Policy, Reading, cause, defer};
use super::{Host, Step};
use crate::request::check_address;
use crate::{Blocked, Error, ErrorKind, EventKind, Outcome, Response, WaitReason, address};

impl Policy {
    pub(super) fn next_for_page(&self, job: &mut Job, host: &mut Host, now: Timestamp) -> Step {
        if let Err(error) = self.check_url(&job.url, job.allow_private) {
            return Step::Done(job.end(Outcome::Failed(error)));
        }
        let file = match self.robots(job, host, now) {
            ControlFlow::Continue(file) => file,
            ControlFlow::Break(step) => return step,
        };
        if job.robots_only {
            return Step::Done(job.end(Outcome::Answered(as_response(&file))));
        }
        let verdict = file.rules.verdict(&job.url[Position::BeforePath..]);
        if let Some(rule) = verdict.rule().filter(|rule| !rule.is_allow()) {
            let blocked = Blocked { line: rule.line(), text: rule.text().into_owned() };
            job.note(None, || EventKind::Blocked(blocked.clone()));
            return Step::Done(job.end(Outcome::Blocked(blocked)));
        }
        if job.not_before.since(now) > self.max_wait().max(MAX_BACKOFF) {
            return defer(job, now, job.not_before, WaitReason::RetryAfter, None);
        }
        if now < job.not_before {
            return Step::Retry(job.not_before);
        }
        match host.pacing.acquire(&self.0.pacing, now) {
            Ok(pacing) => host.pacing = pacing,
            Err(refusal) => return self.not_yet(job, host, now, refusal),
        }
        self.hold(host, now);
        job.attempts = job.attempts.saturating_add(u32::from(!job.mid_attempt));
        job.phase = Phase::Page;
        job.mid_attempt = false;
        let attempt = job.attempts;
        job.note(None, || EventKind::Sent(attempt));

        let mut request = self.request(job, job.url.clone(), job.trusted);
        if let Some(headers) = job.headers.as_deref() {
            Arc::make_mut(&mut request.headers).extend(headers.clone());
        }
        Step::Send(request)
    }

    pub(super) fn settle_page(
        &self,
        job: &mut Job,
        host: &mut Host,
        now: Timestamp,
        result: Result<Response, Error>,
    ) -> Step {
        let Reading { signal, failure, .. } = self.read(job, None, host, now, &result);
        host.pacing = host.pacing.release(&self.0.pacing, now, signal);
        if signal == Signal::Overloaded {
            job.note(None, || EventKind::BackedOff(host.pacing.backoff()));
        }
        match (self.decide(job.attempts, failure), result) {
            (Decision::Retry { after }, result) => {
                job.not_before = now + after;
                job.note(None, || EventKind::Retrying(after, cause(&result)));
                Step::Retry(job.not_before)
            }
            (Decision::GiveUp(Reason::WaitTooLong(wait)), result) => {
                let status = result.ok().map(|response| response.status);
                defer(job, now, now + wait, WaitReason::RetryAfter, status)
            }
            (_, Err(error)) => Step::Done(job.end(Outcome::Failed(error))),
            (_, Ok(response)) => follow(job, response),
        }
    }

    /// What can be refused from the URL alone. The transport judges the addresses of names.
    pub(super) fn check_url(&self, url: &Url, allow_private: bool) -> Result<(), Error> {
        if !address::is_http(url) {
            let message = format!("only http and https can be fetched, not {}", url.scheme());
            return Err(Error::new(ErrorKind::InvalidUrl, message));
        }
        if allow_private && self.0.allow_private {
            return Ok(());
        }
        address::literal(url).map_or(Ok(()), |address| check_address(address, false))
    }
}

/// A job's own wait that is longer than this came from `Retry-After`.
pub(crate) const MAX_BACKOFF: std::time::Duration = std::time::Duration::from_secs(60);

fn follow(job: &mut Job, response: Response) -> Step {
    let target = match job.follows.then(|| response.redirect(&job.url)).flatten() {
        None => return Step::Done(job.end(Outcome::Answered(response))),
        Some(Ok(target)) if job.hops < MAX_REDIRECTS => target,
        Some(Ok(_)) => {
            let message = format!("more than {MAX_REDIRECTS} redirects");
            return Step::Done(job.end(Outcome::Failed(Error::new(ErrorKind::Redirect, message))));
        }
        Some(Err(error)) => return Step::Done(job.end(Outcome::Failed(error))),
    };
    if !address::keeps_credentials(&job.url, &target) {
        job.trusted = false;
        job.credentials = None;
        job.headers = None;
    }
    job.allow_private &= response.is_from_private();
    job.hops += 1;
    job.mid_attempt = true;
    let from = std::mem::replace(&mut job.url, target);
    job.first_url.get_or_insert(from);
    Step::Continue
}

fn as_response(file: &RobotsFile) -> Response {
    let body = RobotsFile::unpack(&file.packed).unwrap_or_default();
    let status = StatusCode::from_u16(file.status).unwrap_or_default();
    Response { status, size: body.len() as u64, body: body.into(), ..Response::default() }
}
