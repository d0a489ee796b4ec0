//! Following a page's redirect.

use std::time::Duration;

use http::Method;
use url::Url;

use super::host::Host;
use super::job::Job;
use super::policy::Policy;
use super::step::Step;
use crate::{Cause, Fault, Outcome, Response, Timestamp, WaitReason};

/// How many redirects are followed for a page.
pub const MAX_REDIRECTS: u32 = 10;

impl Policy {
    /// Points the job at the redirect's target, or ends it if the answer is final. The next hop comes
    /// only after the `wait` that the answer names (RFC 9110, 10.2.3).
    pub(super) fn follow(
        &self,
        job: &mut Job,
        host: &Host,
        now: Timestamp,
        response: Response,
        wait: Option<Duration>,
    ) -> Step {
        // As in the Fetch standard. The body goes with the method.
        let becomes_get = match response.status.as_u16() {
            301 | 302 => job.method == Method::POST,
            303 => job.method != Method::HEAD,
            _ => false,
        };
        if job.has_single_use_body && !becomes_get {
            job.follows = false;
        }
        let target = (job.follows || wait.is_some()).then(|| response.redirect(&job.url)).flatten();
        if let (Some(Ok(target)), Some(wait)) = (&target, wait) {
            job.not_before = now + wait;
            // A driver can queue a target on this host, whose pause will hold it back.
            let is_ours = job.follows
                || job.queues_redirects && scrapekit_wire::host_name(target) != job.host();
            if is_ours && wait > self.max_wait() {
                let status = Some(response.status);
                return self.defer(job, host, now, now + wait, WaitReason::RetryAfter, status);
            }
        }
        job.was_sent_cookies |= response.sets_cookies();
        let target = match target.filter(|_| job.follows) {
            None => return job.done(Outcome::Answered(response)),
            Some(Ok(target)) if job.hops < MAX_REDIRECTS => target,
            Some(Ok(_)) => {
                let message = format!("more than {MAX_REDIRECTS} redirects");
                let fault = match job.was_sent_cookies && !self.keeps_cookies() {
                    true => Fault::new(Cause::CookieLoop, message + ", which set cookies"),
                    false => Fault::new(Cause::RedirectLoop, message),
                };
                return job.done(Outcome::Failed(fault.into()));
            }
            Some(Err(error)) => return job.done(Outcome::Failed(error)),
        };
        if becomes_get {
            job.body = None;
            job.repeatable.take_if(|_| job.method != Method::GET);
            job.method = Method::GET;
        }
        job.has_single_use_body = false;
        job.hops += 1;
        job.mid_attempt = true;
        job.go_to(target, &response);
        Step::Continue
    }
}

impl Job {
    /// Points it at the target of a redirect, with only what may go there.
    pub(super) fn go_to(&mut self, target: Url, redirect: &Response) {
        if !scrapekit_wire::keeps_credentials(&self.url, &target) {
            self.trusted = false;
            self.credentials = None;
            self.headers = None;
        }
        self.allow_private = redirect.may_lead_to_private();
        let from = std::mem::replace(&mut self.url, target);
        self.first_url.get_or_insert(from);
    }

    /// The other host to which its final answer redirects, if that answer names a wait.
    pub(super) fn paused_target(&self, step: &Step, now: Timestamp) -> Option<String> {
        let target =
            step.response().filter(|_| self.not_before > now)?.redirect(&self.url)?.ok()?;
        Some(scrapekit_wire::host_name(&target)).filter(|to| *to != self.host()).map(Into::into)
    }
}
