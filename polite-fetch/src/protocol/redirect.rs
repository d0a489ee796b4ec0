//! Following a page's redirect.

use std::time::Duration;

use http::Method;

use super::host::Host;
use super::job::{Job, Role};
use super::policy::Policy;
use super::step::Step;
use crate::{Error, ErrorKind, Outcome, Response, Timestamp, WaitReason, address};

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
            // A crawl can queue a target on this host, whose pause will hold it back.
            let is_ours = job.follows
                || job.role == Role::Crawled && address::host_name(target) != job.host();
            if is_ours && wait > self.max_wait() {
                let status = Some(response.status);
                return self.defer(job, host, now, now + wait, WaitReason::RetryAfter, status);
            }
        }
        job.was_sent_cookies |= response.headers.contains_key(http::header::SET_COOKIE);
        let target = match target.filter(|_| job.follows) {
            None => return job.done(Outcome::Answered(response)),
            Some(Ok(target)) if job.hops < MAX_REDIRECTS => target,
            Some(Ok(_)) => {
                let mut message = format!("more than {MAX_REDIRECTS} redirects");
                if job.was_sent_cookies && !self.keeps_cookies() {
                    message += ", which set cookies; use --cookies to keep them";
                }
                return job.done(Outcome::Failed(Error::new(ErrorKind::Redirect, message)));
            }
            Some(Err(error)) => return job.done(Outcome::Failed(error)),
        };
        if !address::keeps_credentials(&job.url, &target) {
            job.trusted = false;
            job.credentials = None;
            job.headers = None;
        }
        if becomes_get && job.method != Method::GET {
            job.method = Method::GET;
            job.repeatable = None;
        }
        job.has_single_use_body = false;
        job.allow_private = response.may_lead_to_private();
        job.hops += 1;
        job.mid_attempt = true;
        let from = std::mem::replace(&mut job.url, target);
        job.first_url.get_or_insert(from);
        Step::Continue
    }
}
