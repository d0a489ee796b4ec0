//! The settings of both fetchers.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use host_throttle::{Clock, Pacing, PacingBuilder, SystemClock, Throttle};
use http::{HeaderMap, HeaderName, HeaderValue, header};
use rand::{SeedableRng, rngs::SmallRng};
use retry_policy::{RetryPolicy, RetryPolicyBuilder};

use crate::consent::Intention;
use crate::driver::{Engine, Hosts, Sharing};
use crate::protocol::{Observer, Policy, Settings, SharedThrottle};
use crate::{
    BuildError, ByHost, Event, HostPacing, HostStore, MetaReader, Purpose, Transport, by_host,
};

/// Builds a fetcher. Wrong settings are refused by the last call.
#[derive(Clone, derive_more::Debug)]
#[must_use]
#[debug("Builder({user_agent})")]
pub struct Builder {
    user_agent: String,
    headers: Vec<(String, String)>,
    host_headers: Vec<(String, (String, String))>,
    pacing: PacingBuilder,
    host_delays: Vec<(String, Duration)>,
    host_limits: Vec<(String, u32)>,
    retry: RetryPolicyBuilder,
    timeout: Duration,
    max_body: u64,
    allow_private: bool,
    allow_plain_headers: bool,
    intention: Intention,
    cache: usize,
    seed: Option<u64>,
    observer: Option<Observer>,
    throttle: Option<SharedThrottle>,
    store: Option<Arc<dyn HostStore>>,
    /// `None` without a jar.
    #[cfg(feature = "cookies")]
    cookie_files: Option<Vec<crate::CookieFile>>,
    #[cfg(feature = "signing")]
    signer: Option<crate::Signer>,
    pub(crate) clock: Option<Arc<dyn Clock>>,
    pub(crate) transport: Option<Arc<dyn Transport>>,
    #[cfg(feature = "async")]
    pub(crate) concurrency: usize,
    #[cfg(feature = "async")]
    pub(crate) async_transport: Option<Arc<dyn crate::AsyncTransport>>,
    #[cfg(any(feature = "ureq", feature = "async"))]
    pub(crate) network: scrapekit_wire::Network,
}

impl Builder {
    pub(crate) fn new(user_agent: String) -> Self {
        Self {
            user_agent,
            headers: Vec::new(),
            host_headers: Vec::new(),
            pacing: Pacing::builder(),
            host_delays: Vec::new(),
            host_limits: Vec::new(),
            retry: RetryPolicy::builder(),
            timeout: Duration::from_secs(30),
            max_body: 10 << 20,
            allow_private: true,
            allow_plain_headers: true,
            intention: Intention::default(),
            cache: 64 << 20,
            seed: None,
            observer: None,
            throttle: None,
            store: None,
            #[cfg(feature = "cookies")]
            cookie_files: None,
            #[cfg(feature = "signing")]
            signer: None,
            clock: None,
            transport: None,
            #[cfg(feature = "async")]
            concurrency: 64,
            #[cfg(feature = "async")]
            async_transport: None,
            #[cfg(any(feature = "ureq", feature = "async"))]
            network: scrapekit_wire::Network::default(),
        }
    }

    /// The least time between two requests to a host: 1 s by default, at most a day.
    pub fn delay(self, delay: Duration) -> Self {
        Self { pacing: self.pacing.delay(delay), ..self }
    }

    /// Gives a host, such as `example.com`, a [delay](Self::delay) of its own, which may be shorter.
    /// `*.example.com` stands for all hosts below that name. Of several that fit, the closest holds.
    pub fn delay_for(mut self, hosts: impl Into<String>, delay: Duration) -> Self {
        self.host_delays.push((hosts.into(), delay));
        self
    }

    /// Gives [hosts](Self::delay_for) their own [limit on requests in flight](Self::per_host).
    pub fn per_host_for(mut self, hosts: impl Into<String>, requests: u32) -> Self {
        self.host_limits.push((hosts.into(), requests));
        self
    }

    /// Adds a header for all requests to these [hosts](Self::delay_for), and no others. It counts as
    /// sensitive, and goes over plain http only if you asked for such a URL in their domain.
    pub fn header_for(
        mut self,
        hosts: impl Into<String>,
        name: impl Into<String>,
        value: impl Into<String>,
    ) -> Self {
        self.host_headers.push((hosts.into(), (name.into(), value.into())));
        self
    }

    /// States one thing that the pages are for. A URL for which robots.txt refuses it is never
    /// requested, and an answer whose headers refuse it is not read. Both are
    /// [blocked](crate::Outcome::Blocked).
    pub fn purpose(mut self, purpose: Purpose) -> Self {
        self.intention.purposes = self.intention.purposes | purpose.into();
        self
    }

    /// Also blocks a page whose meta tags refuse a [purpose](Self::purpose). This crate knows no
    /// HTML, so give it `page_links::reservations`. Such a page is then held in memory until it is
    /// known to be free. A crawl reads the tags by itself.
    pub fn meta_reader(mut self, reader: MetaReader) -> Self {
        self.intention.meta_reader = Some(reader);
        self
    }

    /// How many requests may be in flight to one host: 1 by default, at most 1,000.
    pub fn per_host(self, requests: u32) -> Self {
        Self { pacing: self.pacing.per_host(requests), ..self }
    }

    /// How often to try a URL: 4 times by default, at most 1,000.
    pub fn attempts(self, attempts: u32) -> Self {
        Self { retry: self.retry.attempts(attempts), ..self }
    }

    /// The statuses to retry, from 400 to 599, in place of 408, 425, 429, 500, 502, 503 and 504.
    pub fn retry_statuses(self, statuses: impl IntoIterator<Item = u16>) -> Self {
        Self { retry: self.retry.statuses(statuses), ..self }
    }

    /// By what share the wait before a retry varies: 0.2 by default, from 0 to 1.
    pub fn jitter(self, share: f64) -> Self {
        Self { retry: self.retry.jitter(share), ..self }
    }

    /// Replaces all the settings of pacing, which include the host's back-off. A later
    /// [`delay`](Self::delay) or [`per_host`](Self::per_host) changes it further.
    pub fn pacing(self, pacing: Pacing) -> Self {
        Self { pacing: pacing.into(), ..self }
    }

    /// Replaces all the settings of retries, which include their back-off. A later
    /// [`attempts`](Self::attempts), [`jitter`](Self::jitter) or [`max_wait`](Self::max_wait)
    /// changes it further.
    pub fn retry_policy(self, policy: RetryPolicy) -> Self {
        Self { retry: policy.into(), ..self }
    }

    /// Seeds the jitter, so that a test can repeat it.
    pub fn jitter_seed(self, seed: u64) -> Self {
        Self { seed: Some(seed), ..self }
    }

    /// The longest `Retry-After` or `Crawl-delay` to sit out: 5 minutes by default, at most a
    /// year. A URL that would wait longer is deferred.
    pub fn max_wait(self, wait: Duration) -> Self {
        Self { retry: self.retry.max_wait(wait), ..self }
    }

    /// How long one exchange may take, body included: 30 s by default, at most a day.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// The limit on a decoded body, wherever it goes: 10 MiB by default.
    pub fn max_body(self, bytes: u64) -> Self {
        Self { max_body: bytes, ..self }
    }

    /// Adds a header for the origins that you ask for. It follows no redirect to another origin,
    /// and counts as sensitive.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Keeps the cookies that sites set, in memory, and sends them back by RFC 6265. Each fetcher
    /// or policy that is built gets a jar of its own, of at most 96 KiB a site and 32 MiB in all.
    #[cfg(feature = "cookies")]
    pub fn cookies(mut self) -> Self {
        self.cookie_files.get_or_insert_default();
        self
    }

    /// Keeps [cookies](Self::cookies), and starts with those of `file`, which are never evicted.
    #[cfg(feature = "cookies")]
    pub fn cookie_file(mut self, file: crate::CookieFile) -> Self {
        self.cookie_files.get_or_insert_default().push(file);
        self
    }

    /// Signs each request afresh, to whichever origin: robots.txt, retries and redirects too. The
    /// signature's three headers count as sensitive. Giving one of them as a [header](Self::header)
    /// is a wrong setting, and one that a job has is replaced.
    #[cfg(feature = "signing")]
    pub fn signer(self, signer: crate::Signer) -> Self {
        Self { signer: Some(signer), ..self }
    }

    /// Refuses [private](crate::is_private) addresses even in the URLs that you give. Use it in a
    /// service that fetches strangers' URLs.
    pub fn forbid_private_addresses(self) -> Self {
        Self { allow_private: false, ..self }
    }

    /// Sends no [host's header](Self::header_for) over plain http. Use it where others choose the URLs.
    pub fn forbid_plain_host_headers(self) -> Self {
        Self { allow_plain_headers: false, ..self }
    }

    /// About how much memory the robots.txt of hosts that no job uses may take: 64 MiB by default.
    pub fn robots_cache(self, bytes: usize) -> Self {
        Self { cache: bytes, ..self }
    }

    /// Calls `observer` with each decision. They also go to `tracing`, at the debug level.
    pub fn observer(self, observer: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        Self { observer: Some(Arc::new(observer)), ..self }
    }

    /// Shares each host's pace with every other fetcher on the same store, in place of any earlier store.
    pub fn host_store(self, store: impl HostStore + 'static) -> Self {
        Self { store: Some(Arc::new(store)), ..self }
    }

    /// Also keeps the intervals of a throttle that has other users. Give both the same clock.
    pub fn throttle(self, throttle: Arc<Throttle<impl Clock + 'static>>) -> Self {
        Self { throttle: Some(Arc::new(move |host| throttle.try_acquire(host).map(drop))), ..self }
    }

    /// Replaces real time, for instance with a [`FakeClock`](crate::testing::FakeClock).
    pub fn clock(self, clock: impl Clock + 'static) -> Self {
        Self { clock: Some(Arc::new(clock)), ..self }
    }

    /// Replaces the blocking fetcher's transport. A closure will do.
    pub fn transport(self, transport: impl Transport + 'static) -> Self {
        Self { transport: Some(Arc::new(transport)), ..self }
    }

    /// Replaces the user agent.
    pub fn user_agent(mut self, user_agent: impl Into<String>) -> Self {
        self.user_agent = user_agent.into();
        self
    }

    /// Builds the policy alone, for a driver of your own. It needs no transport and no runtime.
    ///
    /// # Errors
    /// If a setting is wrong.
    pub fn build_policy(&self) -> Result<Policy, BuildError> {
        if self.timeout.is_zero() || self.timeout > Duration::from_secs(24 * 60 * 60) {
            return Err(BuildError::new("the timeout must be above zero and at most a day"));
        }
        let product_token = robots_rfc9309::product_token(&self.user_agent);
        let user_agent = HeaderValue::try_from(self.user_agent.trim())
            .ok()
            .filter(|_| !product_token.is_empty());
        let advice = "the user agent must be one line that starts with a name, such as mybot/1.0";
        let headers = HeaderMap::from_iter([
            (header::USER_AGENT, user_agent.ok_or_else(|| BuildError::new(advice))?),
            (header::ACCEPT, HeaderValue::from_static("*/*")),
            (header::ACCEPT_ENCODING, HeaderValue::from_static("gzip, br")),
        ]);
        let mut trusted_headers = headers.clone();
        trusted_headers.extend(self.own_headers(&self.headers)?);
        let pacing = self.pacing.build().map_err(BuildError::new)?;
        let settings = Settings {
            product_token: product_token.into(),
            headers: Arc::new(headers),
            #[cfg(feature = "signing")]
            signer: self.signer.clone(),
            #[cfg(feature = "signing")]
            clock: self.clock.clone().unwrap_or_else(|| Arc::new(SystemClock)),
            trusted_headers: Arc::new(trusted_headers),
            host_headers: self.headers_by_host()?,
            pacing,
            retry: self.retry.build().map_err(BuildError::new)?,
            timeout: self.timeout,
            max_body: self.max_body,
            allow_private: self.allow_private,
            random: Mutex::new(SmallRng::seed_from_u64(self.seed.unwrap_or_else(rand::random))),
            observer: self.observer.clone(),
            throttle: self.throttle.clone(),
            #[cfg(feature = "cookies")]
            jar: self.cookie_files.as_deref().map(scrapekit_cookies::Jar::new).map(Mutex::new),
            #[cfg(feature = "cookies")]
            cookie_files: self.cookie_files.clone().unwrap_or_default(),
        };
        let policy = Policy {
            settings: Arc::new(settings),
            intention: self.intention,
            pacing,
            host_pacing: Arc::default(),
            plain_domains: (!self.allow_plain_headers).then(Arc::default),
        };
        policy.with_host_pacing(HostPacing {
            delays: ByHost::new(self.host_delays.clone())?,
            per_host: ByHost::new(self.host_limits.clone())?,
        })
    }

    pub(crate) fn engine(&self) -> Result<Arc<Engine>, BuildError> {
        self.engine_over(Arc::new(Hosts::new(self.cache)))
    }

    pub(crate) fn engine_over(&self, hosts: Arc<Hosts>) -> Result<Arc<Engine>, BuildError> {
        let policy = self.build_policy()?;
        let clock = self.clock.clone().unwrap_or_else(|| Arc::new(SystemClock));
        let sharing = Sharing::new(self.store.clone(), &hosts, &policy, &clock);
        Ok(Arc::new(Engine { policy, hosts, clock, sharing }))
    }

    fn headers_by_host(&self) -> Result<ByHost<HeaderMap>, BuildError> {
        let mut given: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (hosts, header) in &self.host_headers {
            given.entry(by_host::normalised(hosts)?).or_default().push(header.clone());
        }
        let checked = given.iter().map(|(hosts, headers)| Ok((hosts, self.own_headers(headers)?)));
        ByHost::new(checked.collect::<Result<Vec<_>, BuildError>>()?)
    }

    fn own_headers(&self, given: &[(String, String)]) -> Result<HeaderMap, BuildError> {
        if given.len() > 1000 {
            return Err(BuildError::new("there may be at most 1000 headers"));
        }
        let mut headers = HeaderMap::new();
        for (name, value) in given {
            let refuse = |why| BuildError(format!("the header {name:?} {why}"));
            let name: HeaderName = name.trim().parse().map_err(|_| refuse("has no valid name"))?;
            if name == header::USER_AGENT {
                return Err(refuse("selects the rules of robots.txt, so set it as the user agent"));
            }
            if name == header::CONTENT_LENGTH || name == header::TRANSFER_ENCODING {
                return Err(refuse("describes a body, so the transport sets it"));
            }
            #[cfg(feature = "signing")]
            if self.signer.is_some() && crate::Signer::HEADERS.contains(&name) {
                return Err(refuse("is set by signing, so it cannot be given as well"));
            }
            let mut value: HeaderValue =
                value.trim().parse().map_err(|_| refuse("has no valid value"))?;
            value.set_sensitive(true);
            headers.append(name, value);
        }
        Ok(headers)
    }
}
