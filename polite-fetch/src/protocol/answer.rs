//! What the result of a request means for its host, and for a retry.

use std::time::Duration;

use host_throttle::{Signal, Timestamp};
use http::{HeaderMap, StatusCode, header};
use retry_policy::{Failure, Quota, parse_retry_after};
use url::Url;

use super::host::Host;
use super::job::{Job, Phase};
use super::policy::Policy;
use crate::response::{has_age, is_challenge, location};
use crate::{Cause, Error, ErrorKind, EventKind, Fault, Response, WaitReason};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    /// A 2xx or a 304.
    Good,
    /// A failure that may pass.
    Transient,
    /// A 401, 402 or 403, or a challenge.
    Refusal,
    /// Any other answer.
    Ordinary,
    /// The request never reached the site, for a cause on our side.
    OwnTrouble,
    /// Any other error.
    Broken,
}

impl Class {
    fn of(result: &Result<Response, Error>) -> Self {
        match result {
            Ok(response) => match response.status.as_u16() {
                200..=299 | 304 => Self::Good,
                401..=403 => Self::Refusal,
                status if is_transient(status) => Self::Transient,
                _ => Self::Ordinary,
            },
            Err(error) => match error.kind() {
                ErrorKind::Challenge => Self::Refusal,
                ErrorKind::Proxy | ErrorKind::Resources => Self::OwnTrouble,
                _ if error.failure().is_transient() => Self::Transient,
                _ => Self::Broken,
            },
        }
    }
}

pub(super) struct Reading {
    pub(super) class: Class,
    pub(super) signal: Signal,
    pub(super) failure: Failure,
    /// The wait that the site named, before a retry or the next hop of a redirect.
    pub(super) wait: Option<Duration>,
}

impl Policy {
    /// Reads a result, and pauses the host if it asks for that. `url` is given for robots.txt.
    pub(super) fn read(
        &self,
        job: &mut Job,
        url: Option<&Url>,
        host: &mut Host,
        now: Timestamp,
        result: &Result<Response, Error>,
    ) -> Reading {
        let class = Class::of(result);
        let is_page = url.is_none();
        let are_limits = host.health.refusals.are_limits && !host.health.is_down && is_page;
        let is_limit = class == Class::Refusal && job.has_probes && job.may_be_limited(are_limits);
        let failure = match (class, result) {
            _ if is_limit => Failure::connection(),
            (_, Ok(response)) => Failure::status(response.status.as_u16()),
            (Class::Transient | Class::OwnTrouble, _) => Failure::connection(),
            _ => Failure::permanent(),
        };
        let mut signal = match result {
            _ if class == Class::Refusal && are_limits => Signal::Neutral,
            Ok(_) if class != Class::Transient => Signal::Success,
            Err(error) if error.kind() == ErrorKind::Timeout => Signal::Overloaded,
            _ => Signal::Neutral,
        };
        host.updated = host.updated.max(now);
        let Some(&Response { status, ref headers, .. }) = head(result) else {
            return Reading { class, signal, failure, wait: None };
        };
        job.emit(url, || EventKind::Answered(status));
        if let Some(quota) = quota(headers, || now) {
            host.pacing = host.pacing.with_quota(quota.remaining(), job.sent_at, now);
        }
        match pause_in(status, headers, || now) {
            Some((time, reason)) => {
                host.hear_pause(now + time, now);
                if reason == WaitReason::Quota {
                    host.pacing = host.pacing.ration(now + time);
                }
                job.emit(url, || EventKind::Paused { time, reason });
            }
            // A URL that is refused again may be refused for a cause of its own.
            None if is_limit || status == 429 && is_page && job.attempts == 1 => {
                signal = Signal::Limited;
            }
            None if matches!(status.as_u16(), 429 | 503) => signal = Signal::Overloaded,
            None => {}
        }
        let wait = may_name_wait(status, headers).then(|| retry_after(headers, now)).flatten();
        Reading { class, signal, failure: failure.with_wait(wait), wait }
    }
}

/// Notes in an answer what its job knows of it. One that is not the site's own becomes an error, so
/// that nobody takes it for the page or for robots.txt. Its head stays, since its wishes count.
pub(super) fn screen(job: &mut Job, mut response: Response) -> Result<Response, Error> {
    response.guarded = !job.may_reach_private();
    response.request_headers = job.sent_headers.take();
    response.peer = response.peer.or_else(|| scrapekit_wire::literal_address(job.asked_url()));
    let is_robots = !matches!(job.phase, Phase::Page);
    let status = response.status.as_u16();
    // A fetcher's user sees from any other status that it is not the page.
    let may_mislead =
        is_robots || job.has_probes || job.body_filter.is_some() || response.status.is_success();
    let fault = if may_mislead && is_challenge(&response.headers) {
        Fault::new(Cause::Challenge, format!("the site answers with a challenge (status {status})"))
    } else if is_robots && status == 407 {
        Fault::new(Cause::Proxy, "a proxy asks for a password (status 407)")
    } else {
        return Ok(response);
    };
    Err(Error::from(Fault { status: Some(status), ..fault }).with_head(response))
}

/// The head of the answer, which may have come even if its body did not.
pub(super) fn head(result: &Result<Response, Error>) -> Option<&Response> {
    result.as_ref().map_or_else(|error| error.head.as_deref(), Some)
}

/// Whether a status is a failure that may pass, and so counts against the host: 408, 425, 429, and
/// each 5xx but 501 and 505. Not all of them are retried.
pub fn is_transient(status: u16) -> bool {
    matches!(status, 408 | 425 | 429 | 500 | 502..=504 | 506..600)
}

fn may_name_wait(status: StatusCode, headers: &HeaderMap) -> bool {
    status.as_u16() >= 400 || location(status, headers).is_some()
}

/// For how long the head of an answer pauses its host, and why. Most do not, so the time is asked
/// lazily.
pub(crate) fn pause_in(
    status: StatusCode,
    headers: &HeaderMap,
    now: impl Fn() -> Timestamp,
) -> Option<(Duration, WaitReason)> {
    let asked = may_name_wait(status, headers).then(|| retry_after(headers, now())).flatten();
    // `Retry-After` takes precedence, by the draft for `RateLimit`.
    let used_up = || quota(headers, now).filter(|it| it.remaining() == 0 && !it.reset().is_zero());
    let asked = asked.map(|time| (time, WaitReason::RetryAfter));
    asked.or_else(|| Some((used_up()?.reset(), WaitReason::Quota)))
}

/// One on a cached answer is out of date.
fn quota(headers: &HeaderMap, now: impl Fn() -> Timestamp) -> Option<Quota> {
    headers.keys().find(|name| Quota::is_header(name.as_str())).filter(|_| !has_age(headers))?;
    let texts =
        headers.iter().filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
    Quota::parse(texts, now().into())
}

/// Of several headers, the longest holds.
fn retry_after(headers: &HeaderMap, now: Timestamp) -> Option<Duration> {
    let date = headers.get(header::DATE).and_then(|date| date.to_str().ok());
    let values =
        headers.get_all(header::RETRY_AFTER).iter().filter_map(|value| value.to_str().ok());
    values.filter_map(|value| parse_retry_after(value, date, now.into())).max()
}

/// What was wrong with an exchange that failed.
pub(super) fn fault(result: &Result<Response, Error>) -> Fault {
    match result {
        Ok(response) => Fault::of_status(response.status.as_u16()),
        Err(error) => error.fault().clone(),
    }
}
