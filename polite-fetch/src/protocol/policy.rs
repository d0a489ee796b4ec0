//! The settings that every decision goes by.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use host_throttle::{Pacing, Timestamp};
use http::{HeaderMap, HeaderName, header};
use rand::{RngExt, rngs::SmallRng};
use retry_policy::{Decision, Failure, RetryPolicy};
use url::Url;

use super::host::Host;
use super::job::Job;
use super::step::Step;
use crate::consent::Intention;
use crate::request::check_address;
use crate::{Error, ErrorKind, Event, Purposes, Request, address};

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
    #[cfg(feature = "cookies")]
    pub(crate) jar: Option<Mutex<crate::cookies::Jar>>,
    #[cfg(feature = "cookies")]
    pub(crate) cookie_files: Vec<crate::CookieFile>,
    #[cfg(feature = "signing")]
    pub(crate) signer: Option<crate::Signer>,
}

pub(crate) type Observer = Arc<dyn Fn(&Event) + Send + Sync>;

/// Decides each step of each job. It is told the time, and changes only the job and its host.
///
/// Get one from a fetcher, or [build](crate::Builder::build_policy) it alone. Clones are cheap. In
/// each call, `host` must be the one that [`Job::host`] names, unless the method says otherwise.
#[derive(Clone)]
pub struct Policy(pub(crate) Arc<Settings>, pub(crate) Intention);

impl Policy {
    /// When all of a host's waits will have passed.
    pub fn ready_at(&self, host: &Host) -> Timestamp {
        let health = &host.health;
        host.pacing.ready_at(&self.0.pacing).max(health.streak.ready_at()).max(health.rests_until)
    }

    /// The delay that a host is owed: the configured one or its own, whichever is longer.
    pub fn delay_owed(&self, host: &Host) -> Duration {
        self.delay().max(host.pacing.crawl_delay())
    }

    /// The name by which robots.txt addresses this crawler.
    pub fn product_token(&self) -> &str {
        &self.0.product_token
    }

    /// The `User-Agent` that it sends.
    pub fn user_agent(&self) -> &str {
        let value = self.0.headers.get(header::USER_AGENT);
        value.and_then(|value| str::from_utf8(value.as_bytes()).ok()).unwrap_or_default()
    }

    /// The [purposes](crate::Builder::purpose) that were stated.
    pub fn purposes(&self) -> Purposes {
        self.1.purposes
    }

    /// The same policy with further purposes, for a driver that remembers some.
    #[must_use]
    #[doc(hidden)]
    pub fn with_purposes(mut self, more: Purposes) -> Self {
        self.1.purposes = self.1.purposes | more;
        self
    }

    /// The same policy with a [reader of meta tags](crate::Builder::meta_reader), for a driver that
    /// knows HTML.
    #[must_use]
    #[doc(hidden)]
    pub fn with_meta_reader(mut self, reader: crate::MetaReader) -> Self {
        self.1.meta_reader = Some(reader);
        self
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

    /// The longest that any step can make a job wait, be it for the site, the delay, a back-off
    /// or a rest.
    pub fn longest_wait(&self) -> Duration {
        let backoff = self.0.retry.max_backoff().max(self.0.pacing.max_backoff());
        self.max_wait().max(self.delay()).max(backoff).max(self.timeout())
    }

    /// Whether it has a cookie jar. That takes the `cookies` feature.
    #[doc(hidden)]
    pub fn keeps_cookies(&self) -> bool {
        #[cfg(feature = "cookies")]
        return self.0.jar.is_some();
        #[cfg(not(feature = "cookies"))]
        false
    }

    /// Whether it signs its requests. That takes the `signing` feature.
    #[doc(hidden)]
    pub fn signs(&self) -> bool {
        #[cfg(feature = "signing")]
        return self.0.signer.is_some();
        #[cfg(not(feature = "signing"))]
        false
    }

    /// The names of the headers that the user [gave](crate::Builder::header).
    #[doc(hidden)]
    pub fn header_names(&self) -> impl Iterator<Item = &HeaderName> {
        let headers = &self.0.trusted_headers;
        headers.keys().filter(|name| headers[*name].is_sensitive())
    }

    /// Whether it was given a cookie file.
    #[doc(hidden)]
    pub fn has_cookie_file(&self) -> bool {
        #[cfg(feature = "cookies")]
        return !self.0.cookie_files.is_empty();
        #[cfg(not(feature = "cookies"))]
        false
    }

    /// Whether a cookie file gave it a cookie for the URL's origin that has not expired by `now`.
    #[cfg_attr(not(feature = "cookies"), allow(unused_variables))]
    #[doc(hidden)]
    pub fn has_file_cookies_for(&self, url: &Url, now: Timestamp) -> bool {
        #[cfg(feature = "cookies")]
        return self.0.cookie_files.iter().any(|file| file.has_cookies_for(url, now));
        #[cfg(not(feature = "cookies"))]
        false
    }

    /// The step that sends a request, with the jar's cookies and a signature.
    #[cfg_attr(not(feature = "cookies"), allow(unused_variables, unused_mut))]
    pub(super) fn send(&self, job: &mut Job, mut request: Request, now: Timestamp) -> Step {
        #[cfg(feature = "cookies")]
        self.add_cookies(job, &mut request, now);
        #[cfg(feature = "signing")]
        if let Some(signer) = &self.0.signer {
            signer.sign(&mut request, now);
        }
        Step::Send(request)
    }

    pub(super) fn listen(&self, job: &mut Job) {
        if self.0.observer.is_some() || tracing::enabled!(tracing::Level::DEBUG) {
            job.events.get_or_insert_default();
        }
    }

    /// Passes on what the job has recorded. This is a call of its own, because a shared store may
    /// have a step taken twice, and only the one that stands is reported.
    pub(crate) fn report(&self, job: &mut Job) {
        for event in job.events.take().into_iter().flatten() {
            tracing::debug!(url = %event.url, "{event}");
            if let Some(observer) = &self.0.observer {
                observer(&event);
            }
        }
    }

    pub(super) fn page_request(&self, job: &Job) -> Request {
        let mut request = self.request(job, job.url.clone(), job.trusted);
        if let Some(headers) = job.headers.as_deref() {
            Arc::make_mut(&mut request.headers).extend(headers.clone());
        }
        request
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
            intention: self.1,
            body_filter: job.body_filter,
            new_connection: job.awaits_repeat() || job.is_probe(),
            output: job.output.clone(),
        }
    }

    /// What can be refused from the URL alone. The transport checks the addresses of names.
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

    pub(super) fn decide(&self, attempt: u32, failure: Failure) -> Decision {
        let random = || self.0.random.lock().unwrap_or_else(PoisonError::into_inner).random();
        self.0.retry.decide_with(attempt, failure, random)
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
