//! Following a page's redirect.

use super::job::Job;
use super::step::Step;
use crate::{Error, ErrorKind, Outcome, Response, address};

/// How many redirects are followed for a page.
pub const MAX_REDIRECTS: u32 = 10;

/// Points the job at the redirect's target, or ends it if the answer is final.
pub(super) fn follow(job: &mut Job, response: Response) -> Step {
    let target = match job.follows.then(|| response.redirect(&job.url)).flatten() {
        None => return job.done(Outcome::Answered(response)),
        Some(Ok(target)) if job.hops < MAX_REDIRECTS => target,
        Some(Ok(_)) => {
            let message = format!("more than {MAX_REDIRECTS} redirects");
            return job.done(Outcome::Failed(Error::new(ErrorKind::Redirect, message)));
        }
        Some(Err(error)) => return job.done(Outcome::Failed(error)),
    };
    if !address::keeps_credentials(&job.url, &target) {
        job.trusted = false;
        job.credentials = None;
        job.headers = None;
    }
    job.allow_private = response.may_lead_to_private();
    job.hops += 1;
    job.mid_attempt = true;
    let from = std::mem::replace(&mut job.url, target);
    job.first_url.get_or_insert(from);
    Step::Continue
}
