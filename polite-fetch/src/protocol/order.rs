//! The order of operations. This file is the whole of it; the others hold the details of one step.
//!
//! A job takes turns between [`Policy::next`], which decides whether a request may go, and
//! [`Policy::settle`], which takes its result. A redirect hop or a retry starts again from the top.

use host_throttle::{Signal, Timestamp};
use retry_policy::{Decision, Reason};

use super::answer::{Class, fault, head, pause_in, screen};
use super::diagnosis::Diagnosis;
use super::host::Host;
use super::job::{Job, Phase};
use super::origin::{Standing, UNREACHABLE_FOR};
use super::policy::Policy;
use super::step::{Settled, Step, TimeRange};
use crate::{Error, Outcome, Response, SiteFile, Unreachable, WaitReason, host_name};

impl Policy {
    /// The next step for a job that has no request in flight.
    pub fn next(&self, job: &mut Job, host: &mut Host, now: impl Into<TimeRange>) -> Step {
        self.for_host(host_name(&job.url)).take_step(job, host, now.into())
    }

    /// Takes the result of a [`Step::Send`], and releases the host. It never sends.
    pub fn settle(
        &self,
        job: &mut Job,
        host: &mut Host,
        now: impl Into<TimeRange>,
        result: Result<Response, Error>,
    ) -> Settled {
        self.for_host(host_name(&job.url)).take_result(job, host, now.into(), result)
    }

    fn take_step(&self, job: &mut Job, host: &mut Host, now: TimeRange) -> Step {
        self.listen(job);
        job.begin(|| now.earliest);
        let step = match job.take_phase() {
            Phase::Ready => self.before_request(job, host, now),
            Phase::Away(hop) => self.ask_other_host(job, *hop, host, now.earliest),
            Phase::Back(progress) => self.record(job, host, *progress),
            in_flight => {
                job.phase = in_flight;
                Step::Busy
            }
        };
        let step = self.pass_gate(job, step);
        self.report(job);
        step
    }

    fn take_result(
        &self,
        job: &mut Job,
        host: &mut Host,
        now: TimeRange,
        result: Result<Response, Error>,
    ) -> Settled {
        self.listen(job);
        let pause =
            head(&result).and_then(|head| pause_in(head.status, &head.headers, || now.latest));
        let pause = pause.map(|(time, _)| time);
        let ended = self.end_of_exchange(job, host, now, pause, &result);
        #[cfg(feature = "cookies")]
        let result = self.take_cookies(job, result, ended);
        let result = result.and_then(|response| screen(job, response));
        let mut diagnosis = Diagnosis::default();
        let step = match job.take_phase() {
            Phase::Page => self.after_request(job, host, ended, result, &mut diagnosis),
            Phase::Robots(hop) => self.settle_robots(job, *hop, host, ended, &result),
            Phase::Away(hop) => self.settle_other_host(job, *hop, host, ended, &result),
            nothing_sent => {
                job.phase = nothing_sent;
                Step::Continue
            }
        };
        // Only the body of a final answer is worth keeping the host for.
        if matches!(job.phase, Phase::Body(_)) && step.response().is_none() {
            self.cancel(job, host, ended);
        }
        let also_paused = pause.and_then(|_| job.paused_target(&step, ended));
        let step = match self.pass_gate(job, step) {
            // Step 4 defers it.
            Step::Retry(at) if !job.would_wait_until(at) => Step::Continue,
            step => step,
        };
        self.report(job);
        let wait = self.unusual_wait(host, ended);
        Settled { step, diagnosis, ended, pause, also_paused, wait }
    }

    /// Gives back what a job holds. Here `host` is that of [`Job::url`].
    pub fn cancel(&self, job: &mut Job, host: &mut Host, now: Timestamp) {
        let policy = self.for_host(host_name(&job.url));
        match job.take_phase() {
            Phase::Ready => {}
            Phase::Page => policy.release(job, host, now, Signal::Neutral),
            Phase::Body(signal) => policy.release(job, host, now, signal),
            Phase::Robots(_) => {
                policy.release(job, host, now, Signal::Neutral);
                self.unclaim(job, host);
            }
            Phase::Away(_) | Phase::Back(_) => self.unclaim(job, host),
        }
    }

    fn before_request(&self, job: &mut Job, host: &mut Host, time: TimeRange) -> Step {
        let now = time.earliest;

        // 1. The URL must be http or https, and may name a private address only if it is allowed to.
        if let Err(error) = self.check_url(&job.url, job.allow_private) {
            return job.done(Outcome::Failed(error));
        }

        for &kind in SiteFile::needed_for(self.purposes()) {
            // 2. Its origin's robots.txt must be known, and for some purposes its tdmrep.json too.
            let file = match host.origin(&job.url, kind).standing(now) {
                Standing::Rules(file) => file,
                Standing::Unreachable(why) => return job.done(Outcome::Unreachable(why)),
                Standing::Unknown => return self.ask_for_file(job, kind, host, time),
            };
            if job.robots_only {
                return job.done(Outcome::Answered(file.to_response()));
            }

            // 3. No rule there may forbid it, and no line may refuse a purpose that it is fetched for.
            if let Some(blocked) = file.forbids(&job.url, self.purposes()) {
                return job.block(blocked);
            }
        }

        // 4. A retry waits for its own time, while other jobs use the host.
        if now < job.not_before {
            let longest = self.max_wait().max(self.settings.retry.max_backoff());
            return match job.not_before <= now + longest && job.would_wait_until(job.not_before) {
                true => Step::Retry(job.not_before),
                false => self.defer(job, host, now, job.not_before, WaitReason::RetryAfter, None),
            };
        }

        // 5. The host must be free, and its interval and any pause, back-off or rest must be over.
        //    It must also have its turn among the hosts of its domain, and the fetchers that share it.
        if let Some(wait) = self.acquire(job, host, time, false) {
            return wait;
        }

        // 6. The request goes out. Attempts that were lost to an outage do not count.
        if host.health.forgives(job.url.as_str()) {
            job.attempts = 0;
        }
        let request = self.page_request(job);
        job.start_attempt();
        self.send(job, request, now)
    }

    fn after_request(
        &self,
        job: &mut Job,
        host: &mut Host,
        now: Timestamp,
        mut result: Result<Response, Error>,
        diagnosis: &mut Diagnosis,
    ) -> Step {
        // 7. A request that was never processed starts again from the top, once and at no cost.
        if let Some(step) = self.repeat_page(job, host, now, &result) {
            return step;
        }

        // 8. The answer counts for the host first: it may pause it, back it off or give it a rest.
        //    In a crawl it may also be in doubt, or be what the host answers for every URL.
        let reading = self.read(job, None, host, now, &result);
        self.cope(job, host, now, reading.signal);
        *diagnosis = self.assess(job, host, now, reading.class, &mut result);

        // 9. A probe has done its work. A URL whose whole host is down waits for it, at no cost.
        if diagnosis.is_down {
            job.attempts = 0;
            job.not_before = now + reading.wait.unwrap_or_default();
            if self.has_given_up(host, now) {
                return self.give_up(job, host, now);
            } else if !job.is_probe() {
                return Step::Retry(job.not_before);
            }
        }

        match (self.decide(job.attempts, job.own(reading.failure)), result) {
            // 10. A transient failure is retried, unless the site asks for too long a wait.
            (Decision::Retry { after }, result)
                if reading.wait.is_some() || job.would_wait_until(now + after) =>
            {
                job.not_before = now + after;
                job.will_retry(None, after, || fault(&result));
                Step::Retry(job.not_before)
            }
            (Decision::GiveUp(Reason::WaitTooLong(wait)), result) => {
                let status = result.ok().map(|response| response.status);
                self.defer(job, host, now, now + wait, WaitReason::RetryAfter, status)
            }
            // 11. Trouble on our own side does not use the URL up.
            (_, Err(error)) if reading.class == Class::OwnTrouble => {
                job.attempts = 0;
                let fault = error.fault().clone();
                let until = now + UNREACHABLE_FOR;
                job.done(Outcome::Unreachable(Unreachable { fault, until, file: None }))
            }
            (_, Ok(mut response)) => {
                // 12. A page that refuses a purpose itself is not handed over.
                let in_body = std::mem::take(&mut response.reservations);
                let in_head = host
                    .reservations(&job.url)
                    .with_headers(&response.headers, self.product_token());
                response.reservations = in_head.and(in_body);
                match response.reservations.refusal(self.purposes()) {
                    Some(blocked) if reading.class == Class::Good => job.block(blocked),
                    // 13. A redirect is followed, or tested for a cookie gate. Anything else ends the job.
                    _ => self.follow(job, host, now, response, reading.wait),
                }
            }
            (_, Err(error)) => job.done(Outcome::Failed(error)),
        }
    }
}
