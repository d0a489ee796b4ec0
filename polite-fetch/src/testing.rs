//! Asserts a crawler's politeness with no network and no waiting.
//!
//! ```
//! use polite_fetch::Fetcher;
//! use polite_fetch::testing::{FakeClock, Reply, Script};
//! use std::time::Duration;
//!
//! let (clock, web) = (FakeClock::new(), Script::new());
//! web.on("https://a.test/robots.txt", [Reply::ok("User-agent: *\nCrawl-delay: 3")]);
//! let fetcher = Fetcher::builder("mybot/1.0").clock(clock.clone()).transport(web.clone()).build()?;
//!
//! for page in ["https://a.test/1", "https://a.test/2"] {
//!     assert!(fetcher.get(page).response().is_some());
//! }
//! assert_eq!(clock.sleeps(), [Duration::from_secs(3)]);
//! assert_eq!(web.urls(), ["https://a.test/robots.txt", "https://a.test/1", "https://a.test/2"]);
//! # Ok::<(), polite_fetch::BuildError>(())
//! ```

use std::collections::{HashMap, VecDeque};
use std::net::IpAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
pub use host_throttle::FakeClock;

use crate::{Body, Error, ErrorKind, Peer, Request, Transport};

/// What a [`Script`] does with one request.
#[derive(Clone, Debug)]
#[must_use]
pub struct Reply {
    status: Result<u16, ErrorKind>,
    headers: Vec<(String, String)>,
    body: Bytes,
}

impl Reply {
    /// Answers 200 with a body.
    pub fn ok(body: impl Into<Bytes>) -> Self {
        Self::status(200).body(body)
    }

    /// Answers with a status and no body.
    pub fn status(status: u16) -> Self {
        Self { status: Ok(status), headers: Vec::new(), body: Bytes::new() }
    }

    /// Answers 302.
    pub fn redirect(location: &str) -> Self {
        Self::status(302).header("location", location)
    }

    /// Gives no answer.
    pub fn error(kind: ErrorKind) -> Self {
        Self { status: Err(kind), ..Self::status(0) }
    }

    /// Adds a header.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Sets the body.
    pub fn body(self, body: impl Into<Bytes>) -> Self {
        Self { body: body.into(), ..self }
    }
}

/// A transport, blocking and async, that plays scripted replies and records the requests. A URL
/// without a script answers 404. Clones share one script.
#[derive(Clone, Debug, Default)]
pub struct Script(Arc<Mutex<Stage>>);

#[derive(Debug, Default)]
struct Stage {
    replies: HashMap<String, VecDeque<Reply>>,
    addresses: HashMap<String, IpAddr>,
    requests: Vec<Request>,
}

impl Script {
    /// A script in which everything answers 404.
    pub fn new() -> Self {
        Self::default()
    }

    /// Answers `url` with each reply in turn. The last one repeats.
    pub fn on(&self, url: &str, replies: impl IntoIterator<Item = Reply>) -> &Self {
        let url = url::Url::parse(url).map_or_else(|_| url.into(), String::from);
        self.stage().replies.insert(url, replies.into_iter().collect());
        self
    }

    /// Pretends that `host` resolves to `address`, to test the guard on private addresses.
    pub fn resolve(&self, host: &str, address: IpAddr) -> &Self {
        self.stage().addresses.insert(host.into(), address);
        self
    }

    /// The requests so far, in order.
    pub fn requests(&self) -> Vec<Request> {
        self.stage().requests.clone()
    }

    /// The URLs of the requests so far, in order.
    pub fn urls(&self) -> Vec<String> {
        self.stage().requests.iter().map(|request| request.wire.url.to_string()).collect()
    }

    fn stage(&self) -> MutexGuard<'_, Stage> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn answer<B: From<Bytes>>(&self, request: &Request) -> Result<http::Response<B>, Error> {
        let mut stage = self.stage();
        let mut response = http::Response::builder();
        if let Some(&address) = stage.addresses.get(request.url().host_str().unwrap_or_default()) {
            request.check_address(address)?;
            response = response.extension(Peer(address));
        }
        stage.requests.push(request.clone());
        let next = |all: &mut VecDeque<Reply>| {
            if all.len() > 1 { all.pop_front() } else { all.front().cloned() }
        };
        let reply = stage.replies.get_mut(request.url().as_str()).and_then(next);
        let reply = reply.unwrap_or(Reply::status(404));
        response = response
            .status(reply.status.map_err(|kind| Error::new(kind, format!("scripted {kind:?}")))?);
        for (name, value) in reply.headers {
            response = response.header(name, value);
        }
        response
            .body(reply.body.into())
            .map_err(|cause| Error::new(ErrorKind::Protocol, cause.to_string()))
    }
}

impl Transport for Script {
    fn send(&self, request: &Request) -> Result<http::Response<Body>, Error> {
        self.answer(request)
    }
}

#[cfg(feature = "async")]
impl crate::AsyncTransport for Script {
    fn send<'a>(&'a self, request: &'a Request) -> crate::Sending<'a> {
        Box::pin(std::future::ready(self.answer(request)))
    }
}
