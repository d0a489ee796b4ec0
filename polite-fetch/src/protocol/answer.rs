//! What the result of a request means for its host, and for a retry.

use std::time::Duration;

use host_throttle::{Signal, Timestamp};
use http::{HeaderMap, StatusCode, header};
use retry_policy::{Failure, parse_retry_after};
use url::Url;

use super::host::Host;
use super::job::Job;
use super::policy::Policy;
use crate::{Error, ErrorKind, EventKind, Response};

pub(super) struct Reading {
    pub(super) signal: Signal,
    pub(super) failure: Failure,
    /// Whether the site named the wait before a retry.
    pub(super) asked_for: bool,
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
        let Some((status, headers)) = head(result) else {
            return Reading { signal, failure, asked_for: false };
        };
        job.emit(url, || EventKind::Answered(status));
        match pause_in(status, headers, || now) {
            Some(pause) => {
                host.pause(now + pause);
                job.emit(url, || EventKind::Paused((now + pause).since(now)));
            }
            None if is_overload(status) => signal = Signal::Overloaded,
            None => {}
        }
        let wait = (status.as_u16() >= 400).then(|| retry_after(headers, now)).flatten();
        Reading { signal, failure: failure.with_wait(wait), asked_for: wait.is_some() }
    }
}

/// The head of the answer, which may have come even if its body did not.
pub(super) fn head(result: &Result<Response, Error>) -> Option<(StatusCode, &HeaderMap)> {
    match result {
        Ok(response) => Some((response.status, &response.headers)),
        Err(error) => error.head.as_deref().map(|(status, headers)| (*status, headers)),
    }
}

fn is_overload(status: StatusCode) -> bool {
    matches!(status.as_u16(), 429 | 503)
}

/// For how long the head of an answer pauses its host. Most do not, so the time is asked lazily.
pub(crate) fn pause_in(
    status: StatusCode,
    headers: &HeaderMap,
    now: impl FnOnce() -> Timestamp,
) -> Option<Duration> {
    retry_after(headers, is_overload(status).then(now)?)
}

/// Of several headers, the longest holds.
fn retry_after(headers: &HeaderMap, now: Timestamp) -> Option<Duration> {
    let date = headers.get(header::DATE).and_then(|date| date.to_str().ok());
    let values =
        headers.get_all(header::RETRY_AFTER).iter().filter_map(|value| value.to_str().ok());
    values.filter_map(|value| parse_retry_after(value, date, now.into())).max()
}

/// How a failed exchange is named in a message.
pub(super) fn cause(result: &Result<Response, Error>) -> String {
    match result {
        Ok(response) => format!("status {}", response.status.as_u16()),
        Err(error) => error.to_string(),
    }
}
