//! The settings that every decision goes by.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use host_throttle::{NotYet, Pacing, Timestamp};
use http::{HeaderMap, HeaderName, header};
use rand::{RngExt, rngs::SmallRng};
use retry_policy::{Decision, Failure, RetryPolicy};
use scrapekit_wire::{check_address, literal_address};
use url::Url;

use super::domain::Domain;
use super::host::Host;
use super::job::{Job, Repeat};
use super::step::Step;
use crate::consent::Intention;
use crate::{
    BuildError, ByHost, Error, ErrorKind, Event, HostPacing, Purposes, Request, host_name,
};

pub(crate) struct Settings {
    pub(crate) product_token: String,
    /// The headers for any origin.
    pub(crate) headers: Arc<HeaderMap>,
    /// Those and the user's own.
    pub(crate) trusted_headers: Arc<HeaderMap>,
    pub(crate) host_headers: ByHost<HeaderMap>,
    /// For the hosts that have none of their own.
    pub(crate) pacing: Pacing,
    pub(crate) retry: RetryPolicy,
    pub(crate) timeout: Duration,
    pub(crate) max_body: u64,
    pub(crate) allow_private: bool,
    pub(crate) random: Mutex<SmallRng>,
    pub(crate) observer: Option<Observer>,
    pub(crate) throttle: Option<SharedThrottle>,
    #[cfg(feature = "cookies")]
    pub(crate) jar: Option<Mutex<scrapekit_cookies::Jar>>,
    #[cfg(feature = "cookies")]
    pub(crate) cookie_files: Vec<crate::CookieFile>,
    #[cfg(feature = "signing")]
    pub(crate) signer: Option<crate::Signer>,
    /// A signature needs the time of day, which the time that a step is told may have fallen behind.
    #[cfg(feature = "signing")]
    pub(crate) clock: Arc<dyn host_throttle::Clock>,
}

pub(crate) type Observer = Arc<dyn Fn(&Event) + Send + Sync>;

/// Takes a turn at the named host, or says when to come back.
pub(crate) type SharedThrottle = Arc<dyn Fn(&str) -> Result<(), NotYet> + Send + Sync>;

/// Decides each step of each job. It is told the time, and changes only the job and its host.
///
/// Get one from a fetcher, or [build](crate::Builder::build_policy) it alone. Clones are cheap. In
/// each call, `host` must be the one that [`Job::host`] names, unless the method says otherwise.
#[derive(Clone, derive_more::Debug)]
#[debug("Policy({}, {:?}, {:?})", settings.product_token, pacing, settings.retry)]
pub struct Policy {
    pub(crate) settings: Arc<Settings>,
    pub(crate) intention: Intention,
    /// The usual one, unless this policy is [for one host](Self::for_host).
    pub(crate) pacing: Pacing,
    pub(crate) host_pacing: Arc<HostPacing>,
    /// The domains in which the user gave URLs of plain http, unless each job's first URL is the user's.
    pub(crate) plain_domains: Option<Arc<HashSet<String>>>,
}

impl Policy {
    /// The policy as it holds for one host, which may have a pace of its own. [`next`](Self::next),
    /// [`settle`](Self::settle) and [`cancel`](Self::cancel) see to that themselves.
    pub fn for_host(&self, name: &str) -> Cow<'_, Self> {
        if self.host_pacing.is_empty() {
            return Cow::Borrowed(self);
        }
        match self.host_pacing.of(name, self.settings.pacing) {
            Ok(pacing) if pacing != self.pacing => Cow::Owned(Self { pacing, ..self.clone() }),
            _ => Cow::Borrowed(self),
        }
    }

    /// The hosts that have a pace of their own.
    pub fn host_pacing(&self) -> &HostPacing {
        &self.host_pacing
    }

    /// The same policy with other paces for single hosts, for a driver that remembers those.
    ///
    /// # Errors
    /// If one is outside its range.
    pub fn with_host_pacing(self, pacing: HostPacing) -> Result<Self, BuildError> {
        pacing.check()?;
        Ok(Self { host_pacing: Arc::new(pacing), ..self })
    }

    /// The same policy for a driver that follows links from these URLs of the user's. A
    /// [host's own headers](crate::Builder::header_for) go over plain http only where those do.
    #[must_use]
    pub fn with_seeds<'a>(self, seeds: impl Iterator<Item = &'a Url>) -> Self {
        let is_needed = !self.settings.host_headers.is_empty();
        let plain = seeds.take_while(|_| is_needed).filter_map(plain_domain);
        Self { plain_domains: Some(Arc::new(plain.map(Into::into).collect())), ..self }
    }
    /// When all of a host's waits will have passed.
    pub fn ready_at(&self, host: &Host) -> Timestamp {
        host.pacing.ready_at(&self.pacing)
    }

    /// The delay that a host is owed: the configured one or its own, whichever is longer.
    pub fn delay_owed(&self, host: &Host) -> Duration {
        self.delay().max(host.pacing.crawl_delay())
    }

    /// The name by which robots.txt addresses this crawler.
    pub fn product_token(&self) -> &str {
        &self.settings.product_token
    }

    /// The `User-Agent` that it sends.
    pub fn user_agent(&self) -> &str {
        let value = self.settings.headers.get(header::USER_AGENT);
        value.and_then(|value| str::from_utf8(value.as_bytes()).ok()).unwrap_or_default()
    }

    /// The [purposes](crate::Builder::purpose) that were stated.
    pub fn purposes(&self) -> Purposes {
        self.intention.purposes
    }

    /// The same policy with further purposes, for a driver that remembers some.
    #[must_use]
    pub fn with_purposes(mut self, more: Purposes) -> Self {
        self.intention.purposes = self.intention.purposes | more;
        self
    }

    /// The same policy with a [reader of meta tags](crate::Builder::meta_reader), for a driver that
    /// knows HTML.
    #[must_use]
    pub fn with_meta_reader(mut self, reader: crate::MetaReader) -> Self {
        self.intention.meta_reader = Some(reader);
        self
    }

    /// Whether it has a reader of meta tags, and a purpose that those can refuse.
    pub fn reads_meta_tags(&self) -> bool {
        self.intention.needed_reader().is_some()
    }

    /// The configured delay.
    pub fn delay(&self) -> Duration {
        self.pacing.delay()
    }

    /// How many requests may be in flight to one host.
    pub fn per_host(&self) -> u32 {
        self.pacing.per_host()
    }

    /// How long one exchange may take.
    pub fn timeout(&self) -> Duration {
        self.settings.timeout
    }

    /// The longest wait that a site may ask for before its URLs are deferred.
    pub fn max_wait(&self) -> Duration {
        self.settings.retry.max_wait()
    }

    /// The longest that any step can make a job wait, be it for the site, the delay, a back-off
    /// or a rest.
    pub fn longest_wait(&self) -> Duration {
        let backoff = self.settings.retry.max_backoff().max(self.pacing.max_backoff());
        let delays = self.host_pacing.delays.iter().map(|(_, delay)| *delay);
        delays
            .fold(self.max_wait().max(self.delay()).max(backoff).max(self.timeout()), Duration::max)
    }

    /// Whether it has a cookie jar. That takes the `cookies` feature.
    pub fn keeps_cookies(&self) -> bool {
        #[cfg(feature = "cookies")]
        return self.settings.jar.is_some();
        #[cfg(not(feature = "cookies"))]
        false
    }

    /// Whether it signs its requests. That takes the `signing` feature.
    pub fn signs(&self) -> bool {
        #[cfg(feature = "signing")]
        return self.settings.signer.is_some();
        #[cfg(not(feature = "signing"))]
        false
    }

    /// The names of the headers that the user [gave](crate::Builder::header).
    pub fn header_names(&self) -> impl Iterator<Item = &HeaderName> {
        let headers = &self.settings.trusted_headers;
        headers.keys().filter(|name| headers[*name].is_sensitive())
    }

    /// The names of the headers that the user gave [for a host](crate::Builder::header_for), or for any.
    pub fn host_header_names(&self, host: Option<&str>) -> Vec<&HeaderName> {
        let all = &self.settings.host_headers;
        match host {
            Some(host) => all.fitting(host).flat_map(HeaderMap::keys).collect(),
            None => all.iter().flat_map(|(_, headers)| headers.keys()).collect(),
        }
    }

    /// Whether it was given a cookie file.
    pub fn has_cookie_file(&self) -> bool {
        #[cfg(feature = "cookies")]
        return !self.settings.cookie_files.is_empty();
        #[cfg(not(feature = "cookies"))]
        false
    }

    /// Whether a cookie file gave it a cookie for the URL's origin that has not expired by `now`.
    #[cfg_attr(not(feature = "cookies"), allow(unused_variables))]
    pub fn has_file_cookies_for(&self, url: &Url, now: Timestamp) -> bool {
        #[cfg(feature = "cookies")]
        return self.settings.cookie_files.iter().any(|file| file.has_cookies_for(url, now.into()));
        #[cfg(not(feature = "cookies"))]
        false
    }

    /// The step that sends a request, with the jar's cookies and a signature.
    #[cfg_attr(not(feature = "cookies"), allow(unused_variables))]
    pub(super) fn send(&self, job: &mut Job, mut request: Request, now: Timestamp) -> Step {
        #[cfg(feature = "cookies")]
        self.add_cookies(job, &mut request, now);
        self.sign(&mut request);
        job.is_retrying = false;
        job.sent_headers = Some(Arc::clone(&request.wire.headers));
        Step::Send(request)
    }

    #[cfg_attr(not(feature = "signing"), allow(unused_variables))]
    pub(crate) fn sign(&self, Request { wire, .. }: &mut Request) {
        #[cfg(feature = "signing")]
        if let Some(signer) = &self.settings.signer {
            let now = self.settings.clock.time_of_day();
            signer.sign(&wire.url, Arc::make_mut(&mut wire.headers), now, wire.timeout);
        }
    }

    /// Whether an observer or a log takes the events of its jobs.
    pub fn is_observed(&self) -> bool {
        self.settings.observer.is_some() || tracing::enabled!(tracing::Level::DEBUG)
    }

    pub(super) fn listen(&self, job: &mut Job) {
        if self.is_observed() {
            job.events.get_or_insert_default();
        }
    }

    pub(super) fn report(&self, job: &mut Job) {
        if !job.holds_events {
            self.report_held(job);
        }
    }

    /// Passes on what the job has recorded. A shared store may have a step taken twice, and only the
    /// one that stands is reported.
    pub(crate) fn report_held(&self, job: &mut Job) {
        for event in job.events.take().into_iter().flatten() {
            tracing::debug!(url = %event.url, "{event}");
            if let Some(observer) = &self.settings.observer {
                observer(&event);
            }
        }
    }

    pub(super) fn page_request(&self, job: &Job) -> Request {
        let mut request = self.request(job, job.url.clone(), job.trusted);
        // The user's own headers are all marked as sensitive.
        if let Some(destination) = job.destination
            && !request.wire.headers.get(header::ACCEPT).is_some_and(|it| it.is_sensitive())
        {
            Arc::make_mut(&mut request.wire.headers).insert(header::ACCEPT, destination.accept());
        }
        if let Some(headers) = job.headers.as_deref() {
            let all = Arc::make_mut(&mut request.wire.headers);
            let cookies = job.adds_cookies.then(|| joined_cookies(all, headers)).flatten();
            all.extend(headers.clone());
            if let Some(cookies) = cookies {
                all.insert(header::COOKIE, cookies);
            }
        }
        if let Some(body) = &job.body {
            let headers = Arc::make_mut(&mut request.wire.headers);
            headers.insert(header::CONTENT_TYPE, body.content_type.clone());
            request.wire.body = body.bytes.clone();
        }
        request
    }

    /// A request for `url` on the job's behalf. The caller adds what is particular to it.
    pub(super) fn request(&self, job: &Job, url: Url, trusted: bool) -> Request {
        let Settings { headers, trusted_headers, host_headers, .. } = &*self.settings;
        let mut headers = Arc::clone(if trusted { trusted_headers } else { headers });
        let is_users_choice = |domain| match &self.plain_domains {
            Some(given) => given.contains(domain),
            None => plain_domain(job.first_url.as_ref().unwrap_or(&job.url)) == Some(domain),
        };
        if !host_headers.is_empty() && plain_domain(&url).is_none_or(is_users_choice) {
            // The closest key comes last, and so replaces the others' headers of the same name.
            for own in Vec::from_iter(host_headers.fitting(host_name(&url))).into_iter().rev() {
                Arc::make_mut(&mut headers).extend(own.clone());
            }
        }
        if let Some(credentials) = job.credentials.as_ref().filter(|_| trusted) {
            Arc::make_mut(&mut headers).insert(header::AUTHORIZATION, credentials.clone());
        }
        let mut wire = scrapekit_wire::Request::new(job.method.clone(), url, headers);
        wire.timeout = self.settings.timeout;
        wire.allow_private = job.allow_private && self.settings.allow_private;
        wire.new_connection = job.repeat == Repeat::Due || job.is_probe();
        wire.http1_only = job.keep_raw;
        Request {
            wire,
            site_file: None,
            follows: job.follows,
            max_body: job.max_body.unwrap_or(self.settings.max_body),
            keep_raw: job.keep_raw,
            intention: self.intention,
            body_filter: job.body_filter,
            output: job.output.clone(),
        }
    }

    /// What can be refused from the URL alone. The transport checks the addresses of names.
    pub(super) fn check_url(&self, url: &Url, allow_private: bool) -> Result<(), Error> {
        if !scrapekit_wire::is_http(url) {
            let message = format!("only http and https can be fetched, not {}", url.scheme());
            return Err(Error::new(ErrorKind::InvalidUrl, message));
        }
        if allow_private && self.settings.allow_private {
            return Ok(());
        }
        Ok(literal_address(url).map_or(Ok(()), |address| check_address(address, false))?)
    }

    pub(super) fn decide(&self, attempt: u32, failure: Failure) -> Decision {
        let random =
            || self.settings.random.lock().unwrap_or_else(PoisonError::into_inner).random();
        self.settings.retry.decide_with(attempt, failure, random)
    }
}

/// The domain or the address of a URL, if that is plain http.
fn plain_domain(url: &Url) -> Option<&str> {
    (url.scheme() == "http").then(|| Domain::name_of(host_name(url)).unwrap_or(host_name(url)))
}

/// One `Cookie` header with those of both. Of two with one name, the `later` is sent.
fn joined_cookies(earlier: &HeaderMap, later: &HeaderMap) -> Option<http::HeaderValue> {
    let [mut pairs, later] = [earlier, later].map(|headers| {
        let values = headers.get_all(header::COOKIE).iter();
        let pairs = values.flat_map(|value| value.as_bytes().split(|byte| *byte == b';'));
        pairs.map(<[u8]>::trim_ascii).collect::<Vec<_>>()
    });
    let name = |pair: &[u8]| pair.split(|byte| *byte == b'=').next().map(<[u8]>::to_vec);
    pairs.retain(|pair| later.iter().all(|other| name(other) != name(pair)));
    pairs.extend(later);
    let mut value = http::HeaderValue::from_bytes(&pairs.join(&b"; "[..])).ok()?;
    value.set_sensitive(true);
    Some(value)
}
