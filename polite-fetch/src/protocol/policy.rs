//! The settings, and the three calls that move a job on.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use host_throttle::{NotYet, Pacing, Signal, Timestamp};
use http::response::Parts;
use http::{HeaderMap, StatusCode, header};
use rand::{RngExt, rngs::SmallRng};
use retry_policy::{Decision, Failure, RetryPolicy, parse_retry_after};
use url::Url;

use super::job::{Job, Phase};
use super::{Host, MAX_BACKOFF, Step};
use crate::{Deferred, Error, ErrorKind, Event, EventKind, Outcome, Request, Response, WaitReason};

/// How many redirects are followed for a page.
pub const MAX_REDIRECTS: u32 = 10;

/// What a holder gets, beyond the time-out, to give a shared host back.
const GRACE: Duration = Duration::from_secs(5);

pub(crate) struct Settings {
    pub(crate) product_token: String,
    /// The headers for any origin.
    pub(crate) headers: Arc<HeaderMap>,
    /// Those and the user's own.
    pub(crate) trusted_headers: Arc<HeaderMap>,
    pub(crate) pacing: Pacing,
    pub(crate) retry: RetryPolicy,
    pub(crate) timeout: Duration,
    pub(crate) max_body: u64,
    pub(crate) allow_private: bool,
    pub(crate) random: Mutex<SmallRng>,
    pub(crate) observer: Option<Observer>,
}

pub(crate) type Observer = Arc<dyn Fn(&Event) + Send + Sync>;

/// Decides each step of each job. It is told the time, and changes only the job and its host.
///
/// Get one from a fetcher. In each call, `host` must be the one that [`Job::host`] names.
pub struct Policy(pub(crate) Settings);

/// What an exchange means for the host and for a retry.
pub(super) struct Reading {
    pub(super) signal: Signal,
    pub(super) failure: Failure,
    /// Whether the site named the wait before a retry.
    pub(super) asked_for: bool,
}

impl Policy {
    /// The next step for a job that has no request in flight.
    pub fn next(&self, job: &mut Job, host: &mut Host, now: Timestamp) -> Step {
        let step = self.next_quietly(job, host, now);
        self.report(job);
        step
    }

    /// Takes the result of a [`Step::Send`], and releases the host. It never sends.
    pub fn settle(
        &self,
        job: &mut Job,
        host: &mut Host,
        now: Timestamp,
        result: Result<Response, Error>,
    ) -> Step {
        let step = self.settle_quietly(job, host, now, result);
        self.report(job);
        step
    }

    /// Gives back what a job holds. Here `host` is that of [`Job::url`].
    pub fn cancel(&self, job: &mut Job, host: &mut Host, now: Timestamp) {
        match std::mem::replace(&mut job.phase, Phase::Ready) {
            Phase::Ready => {}
            Phase::Page => host.pacing = host.pacing.release(&self.0.pacing, now, Signal::Neutral),
            Phase::Robots(_) => {
                host.pacing = host.pacing.release_exempt(&self.0.pacing, Signal::Neutral);
                host.origin(&job.url).claimed = false;
            }
            Phase::Away(_) | Phase::Back(_) => host.origin(&job.url).claimed = false,
        }
    }

    /// When a host's interval and any pause will have passed.
    pub fn ready_at(&self, host: &Host) -> Timestamp {
        host.pacing.ready_at(&self.0.pacing)
    }

    /// The delay that a host is owed: the configured one or its own, whichever is longer.
    pub fn delay_owed(&self, host: &Host) -> Duration {
        self.delay().max(host.pacing.crawl_delay())
    }

    /// The name by which robots.txt addresses this crawler.
    pub fn product_token(&self) -> &str {
        &self.0.product_token
    }

    /// The configured delay.
    pub fn delay(&self) -> Duration {
        self.0.pacing.delay()
    }

    /// How many requests may be in flight to one host.
    pub fn per_host(&self) -> u32 {
        self.0.pacing.per_host()
    }

    /// How long one exchange may take.
    pub fn timeout(&self) -> Duration {
        self.0.timeout
    }

    /// The longest wait that a site may ask for before its URLs are deferred.
    pub fn max_wait(&self) -> Duration {
        self.0.retry.max_wait()
    }

    /// The longest that any step can make a job wait, be it for the site, the delay or a back-off.
    pub fn longest_wait(&self) -> Duration {
        self.max_wait().max(self.delay()).max(MAX_BACKOFF)
    }

    pub(crate) fn next_quietly(&self, job: &mut Job, host: &mut Host, now: Timestamp) -> Step {
        self.listen(job);
        match std::mem::replace(&mut job.phase, Phase::Ready) {
            Phase::Ready => self.next_for_page(job, host, now),
            Phase::Away(hop) => self.ask_other_host(job, *hop, host, now),
            Phase::Back(progress) => self.record(job, host, *progress),
            in_flight => {
                job.phase = in_flight;
                Step::Busy
            }
        }
    }

    pub(crate) fn settle_quietly(
        &self,
        job: &mut Job,
        host: &mut Host,
        now: Timestamp,
        result: Result<Response, Error>,
    ) -> Step {
        self.listen(job);
        match std::mem::replace(&mut job.phase, Phase::Ready) {
            Phase::Page => self.settle_page(job, host, now, result),
            Phase::Robots(hop) => {
                let progress = self.settle_robots(job, *hop, host, now, result, true);
                self.record(job, host, progress)
            }
            Phase::Away(hop) => {
                job.phase =
                    Phase::Back(Box::new(self.settle_robots(job, *hop, host, now, result, false)));
                Step::Continue
            }
            nothing_sent => {
                job.phase = nothing_sent;
                Step::Continue
            }
        }
    }

    fn listen(&self, job: &mut Job) {
        if self.0.observer.is_some() || tracing::enabled!(tracing::Level::DEBUG) {
            job.events.get_or_insert_default();
        }
    }

    /// Apart from the decisions, since a shared store may have one taken again.
    pub(crate) fn report(&self, job: &mut Job) {
        for event in job.events.take().into_iter().flatten() {
            tracing::debug!(url = %event.url, "{event}");
            if let Some(observer) = &self.0.observer {
                observer(&event);
            }
        }
    }

    /// A request for `url` on the job's behalf. The caller adds what is particular to it.
    pub(super) fn request(&self, job: &Job, url: Url, trusted: bool) -> Request {
        let mut headers =
            Arc::clone(if trusted { &self.0.trusted_headers } else { &self.0.headers });
        if let Some(credentials) = job.credentials.as_ref().filter(|_| trusted) {
            Arc::make_mut(&mut headers).insert(header::AUTHORIZATION, credentials.clone());
        }
        Request {
            method: job.method.clone(),
            url,
            headers,
            timeout: self.0.timeout,
            allow_private: job.allow_private && self.0.allow_private,
            robots: false,
            follows: job.follows,
            max_body: job.max_body.unwrap_or(self.0.max_body),
            keep_raw: job.keep_raw,
            output: job.output.clone(),
        }
    }

    pub(super) fn hold(&self, host: &mut Host, now: Timestamp) {
        host.held_until = host.held_until.max(now + self.0.timeout + GRACE);
    }

    /// The step for a host that cannot be acquired.
    pub(super) fn not_yet(
        &self,
        job: &mut Job,
        host: &Host,
        now: Timestamp,
        refusal: NotYet,
    ) -> Step {
        let NotYet::Wait(time) = refusal else { return Step::Busy };
        let until = now + time;
        let interval = host.pacing.interval(&self.0.pacing);
        let reason = if host.paused_until() >= until {
            WaitReason::RetryAfter
        } else if interval == self.delay() {
            WaitReason::Delay
        } else if interval == host.pacing.crawl_delay() {
            WaitReason::CrawlDelay
        } else {
            WaitReason::Backoff
        };
        self.wait(job, now, until, reason)
    }

    /// Only a wait that the site asked for can be too long.
    pub(super) fn wait(
        &self,
        job: &mut Job,
        now: Timestamp,
        until: Timestamp,
        reason: WaitReason,
    ) -> Step {
        let asked_for = matches!(reason, WaitReason::RetryAfter | WaitReason::CrawlDelay);
        if asked_for && until.since(now) > self.max_wait() {
            return defer(job, now, until, reason, None);
        }
        job.note(None, || EventKind::Waiting(until.since(now), reason));
        Step::Wait(until, reason)
    }

    /// Reads an exchange, and pauses the host if it asks for that.
    pub(super) fn read(
        &self,
        job: &mut Job,
        url: Option<&Url>,
        host: &mut Host,
        now: Timestamp,
        result: &Result<Response, Error>,
    ) -> Reading {
        let head = match result {
            Ok(response) => Some((response.status, &response.headers)),
            Err(error) => error.head.as_deref().map(|(status, headers)| (*status, headers)),
        };
        let (mut signal, failure) = match result {
            Ok(response) => match Failure::status(response.status.as_u16()) {
                failure if failure.is_transient() => (Signal::Neutral, failure),
                failure => (Signal::Success, failure),
            },
            Err(error) if error.kind() == ErrorKind::Timeout => {
                (Signal::Overloaded, error.failure())
            }
            Err(error) => (Signal::Neutral, error.failure()),
        };
        let Some((status, headers)) = head else {
            return Reading { signal, failure, asked_for: false };
        };
        job.note(url, || EventKind::Answered(status));
        let wait = (status.as_u16() >= 400).then(|| retry_after(headers, now)).flatten();
        if is_overload(status) {
            match wait {
                Some(wait) => {
                    host.pause(now + wait);
                    job.note(url, || EventKind::Paused((now + wait).since(now)));
                }
                None => signal = Signal::Overloaded,
            }
        }
        Reading { signal, failure: failure.with_wait(wait), asked_for: wait.is_some() }
    }

    pub(super) fn decide(&self, attempt: u32, failure: Failure) -> Decision {
        let random = || self.0.random.lock().unwrap_or_else(PoisonError::into_inner).random();
        self.0.retry.decide_with(attempt, failure, random)
    }
}

fn is_overload(status: StatusCode) -> bool {
    matches!(status.as_u16(), 429 | 503)
}

/// For how long the head of an answer pauses its host. It asks the time only if it may.
pub(crate) fn pause_in(head: &Parts, now: impl FnOnce() -> Timestamp) -> Option<Duration> {
    retry_after(&head.headers, is_overload(head.status).then(now)?)
}

/// Of several headers, the longest holds.
fn retry_after(headers: &HeaderMap, now: Timestamp) -> Option<Duration> {
    let date = headers.get(header::DATE).and_then(|date| date.to_str().ok());
    let values =
        headers.get_all(header::RETRY_AFTER).iter().filter_map(|value| value.to_str().ok());
    values.filter_map(|value| parse_retry_after(value, date, now.into())).max()
}

pub(super) fn defer(
    job: &mut Job,
    now: Timestamp,
    until: Timestamp,
    reason: WaitReason,
    status: Option<StatusCode>,
) -> Step {
    let wait = until.since(now);
    job.note(None, || EventKind::Deferred(wait, reason));
    Step::Done(job.end(Outcome::Deferred(Deferred { until, wait, reason, status })))
}

/// How a failed exchange is named in a message.
pub(super) fn cause(result: &Result<Response, Error>) -> String {
    match result {
        Ok(response) => format!("status {}", response.status.as_u16()),
        Err(error) => error.to_string(),
    }
}

impl fmt::Debug for Policy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Policy")
            .field("product_token", &self.0.product_token)
            .field("pacing", &self.0.pacing)
            .field("retry", &self.0.retry)
            .finish_non_exhaustive()
    }
}
