//! The steps that the adapters for requests, httpx and Scrapy carry out. Nothing here waits or sends.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Wake, Waker};
use std::time::Duration;

use page_links::{Directives, Extractor};
use polite_fetch::http::{self, HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header};
use polite_fetch::{
    Action, Builder, Cause, Clock, Error, ErrorKind, Fetcher, Intent, Job, Peer, Refusal, Request,
    Response, Stepper, SystemClock, Url,
};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::arguments::{count, invalid, number, purposes, seconds, statuses_in, with_host_delays};
use crate::sharing::SharedPace;
use crate::transport::mark_decoded;

type Headers = Vec<(PyBackedBytes, PyBackedBytes)>;

/// The hosts of one client.
#[pyclass(frozen, module = "polite_fetch._native", name = "_Hosts")]
pub struct Hosts {
    stepper: Stepper,
    builder: Builder,
    /// By product token, those for the other names that requests have sent.
    others: Mutex<HashMap<String, Stepper>>,
}

/// Each request may have a name of its own, so they are forgotten beyond this.
const MAX_AGENTS: usize = 1000;
/// How much of a page is decoded for its meta tags. It is Scrapy's own limit.
const MAX_PAGE: u64 = 1 << 30;

/// One request with all its attempts.
#[pyclass(frozen, module = "polite_fetch._native", name = "_Steps")]
pub struct Steps {
    /// It is dropped before `waker`, so that no Python object is freed under a host's lock.
    state: Mutex<Option<State>>,
    waker: Waker,
}

struct State {
    turn: polite_fetch::Turn,
    sent: Option<Request>,
    /// The client's last attempt at the page ended in an error of its own.
    has_error: bool,
}

/// What to do next.
#[pyclass(frozen, get_all, module = "polite_fetch._native", name = "_Step")]
#[derive(Default)]
pub struct Step {
    /// `wait`, `robots`, `send`, `done`, or the outcome of a refusal.
    kind: &'static str,
    /// The URL to ask for, or the message of a refusal.
    text: String,
    /// How long to wait, or the time-out.
    seconds: f64,
    cause: String,
    is_by_robots: bool,
    /// The name to look up before the request, if that may not go to a private address.
    guarded_host: Option<String>,
    /// For a refusal that may pass: in how many seconds to ask again.
    lasts: Option<f64>,
}

/// No wait mends these.
const FINAL: [Cause; 4] =
    [Cause::UnknownHost, Cause::Tls, Cause::UnknownIssuer, Cause::PrivateAddress];

impl Step {
    fn of(kind: &'static str, text: impl ToString, seconds: f64) -> Self {
        Self { kind, text: text.to_string(), seconds, ..Self::default() }
    }

    fn refusing(refusal: &Refusal) -> Self {
        let kind = match refusal {
            Refusal::Blocked(_) => "blocked",
            Refusal::Unreachable(_) => "unreachable",
            Refusal::Deferred(_) => "deferred",
            _ => "failed",
        };
        let is_by_robots = matches!(refusal, Refusal::Blocked(rule) if rule.is_by_robots());
        let until = match refusal {
            Refusal::Deferred(wait) => Some(wait.until()),
            Refusal::Unreachable(why) if !FINAL.contains(&why.fault().cause) => Some(why.until()),
            _ => None,
        };
        let lasts = until.map(|until| until.since(SystemClock.now()).as_secs_f64());
        Self {
            cause: refusal.cause().to_string(),
            is_by_robots,
            lasts,
            ..Self::of(kind, refusal, 0.0)
        }
    }
}

struct Callback(Py<PyAny>);

impl Wake for Callback {
    fn wake(self: Arc<Self>) {
        // It fails only if the waiter's event loop is closed, and then nobody is left to wake.
        Python::try_attach(|py| drop(self.0.call0(py)));
    }
}

#[pymethods]
impl Hosts {
    /// How much of a robots.txt is worth reading. The excess shows that the file was cut.
    #[classattr]
    const ROBOTS_LIMIT: usize = robots_rfc9309::MAX_SIZE + 4;

    #[new]
    #[allow(clippy::too_many_arguments, reason = "they are Python's arguments")]
    fn new(
        user_agent: &str,
        #[pyo3(from_py_with = number)] delay: f64,
        #[pyo3(from_py_with = count)] attempts: u32,
        #[pyo3(from_py_with = count)] per_host: u32,
        #[pyo3(from_py_with = number)] max_wait: f64,
        purpose: Option<Bound<'_, PyAny>>,
        host_delays: Option<Bound<'_, PyAny>>,
        #[pyo3(from_py_with = statuses_in)] statuses: Option<Vec<u16>>,
        #[pyo3(from_py_with = SharedPace::of)] share_pace: SharedPace,
    ) -> PyResult<Self> {
        let mut builder = Fetcher::builder(user_agent)
            .delay(seconds("delay", delay)?)
            .attempts(attempts)
            .per_host(per_host)
            .max_wait(seconds("max_wait", max_wait)?)
            .meta_reader(page_links::reservations);
        builder = statuses.into_iter().fold(builder, Builder::retry_statuses);
        builder = purposes(purpose.as_ref())?.iter().fold(builder, Builder::purpose);
        builder = share_pace.apply(with_host_delays(builder, host_delays.as_ref())?);
        Ok(Self {
            stepper: builder.build_stepper().map_err(invalid)?,
            builder,
            others: Mutex::default(),
        })
    }

    /// The names of the stated purposes.
    #[getter]
    fn purposes(&self) -> Vec<String> {
        self.stepper.policy().purposes().iter().map(|purpose| purpose.to_string()).collect()
    }

    /// Whether a page's meta tags could refuse one of them.
    #[getter]
    fn reads_tags(&self) -> bool {
        self.stepper.policy().reads_meta_tags()
    }

    #[staticmethod]
    fn is_private(address: &str) -> bool {
        parse_address(address).is_some_and(polite_fetch::is_private)
    }

    /// `wake` is called, from any thread, when the turn should be polled again.
    fn turn(
        &self,
        method: &str,
        url: &str,
        may_repeat: bool,
        wake: Py<PyAny>,
        is_guarded: bool,
        user_agent: Option<&str>,
    ) -> PyResult<Steps> {
        let method = method.parse::<Method>().map_err(invalid)?;
        let url = Url::parse(url).map_err(|cause| invalid(format!("not a URL: {cause}")))?;
        let intent = Intent::new(method, url);
        let job = Job::from(if may_repeat { intent } else { intent.repeatable(false) });
        let job = job.allow_private(!is_guarded).discard_body().max_body(MAX_PAGE);
        let turn = self.stepper_for(user_agent)?.turn(job);
        let state = Mutex::new(Some(State { turn, sent: None, has_error: false }));
        Ok(Steps { state, waker: Arc::new(Callback(wake)).into() })
    }

    /// Whether a page's headers or meta tags ask this crawler not to follow its links.
    fn is_nofollow(
        &self,
        url: &str,
        headers: Headers,
        body: &[u8],
        user_agent: Option<&str>,
    ) -> bool {
        let token = self.token(user_agent);
        let headers = header_map(headers);
        let in_headers = headers.get_all("x-robots-tag").iter().any(|value| {
            Directives::parse(&String::from_utf8_lossy(value.as_bytes()), token).nofollow()
        });
        let content_type = headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
        in_headers
            || Url::parse(url).is_ok_and(|url| {
                Extractor::new(token).page(&url, content_type, body).directives().nofollow()
            })
    }
}

impl Hosts {
    /// A user agent that starts with no name counts as the usual one.
    fn token<'a>(&'a self, user_agent: Option<&'a str>) -> &'a str {
        let own = user_agent.map(robots_rfc9309::product_token).filter(|token| !token.is_empty());
        own.unwrap_or(self.stepper.policy().product_token())
    }

    fn stepper_for(&self, user_agent: Option<&str>) -> PyResult<Stepper> {
        let token = self.token(user_agent);
        if token == self.stepper.policy().product_token() {
            return Ok(self.stepper.clone());
        }
        let mut others = self.others.lock().unwrap_or_else(PoisonError::into_inner);
        if others.len() >= MAX_AGENTS {
            others.clear();
        }
        if let Some(known) = others.get(token) {
            return Ok(known.clone());
        }
        let built = self.builder.clone().user_agent(token).build_stepper_beside(&self.stepper);
        Ok(others.entry(token.into()).or_insert(built.map_err(invalid)?).clone())
    }
}

#[pymethods]
impl Steps {
    fn poll(&self) -> Step {
        let mut state = self.lock();
        let Some(state) = state.as_mut() else { return Step::of("done", "", 0.0) };
        match state.turn.poll(&self.waker) {
            Action::Send(request) => {
                let kind = if request.is_for_robots() { "robots" } else { "send" };
                let request = state.sent.insert(request);
                let guarded_host = request.url().domain().filter(|_| !request.allows_private());
                let step = Step::of(kind, request.url(), request.timeout().as_secs_f64());
                Step { guarded_host: guarded_host.map(Into::into), ..step }
            }
            Action::Sleep { time, .. } => Step::of("wait", "", time.as_secs_f64()),
            Action::Wait => Step::of("wait", "", f64::INFINITY),
            Action::Done(fetched) => match fetched.outcome().refusal() {
                Some(Refusal::Failed(_)) if state.has_error => Step::of("done", "", 0.0),
                Some(refusal) => Step::refusing(&refusal),
                None => Step::of("done", "", 0.0),
            },
        }
    }

    /// Reports an answer. robots.txt needs its `body`, and so does a page whose tags are to be read. It
    /// `is_encoded` if it is still as sent.
    #[pyo3(signature = (status, headers, body=None, *, is_encoded=false, peer=None, latency=None))]
    fn answer(
        &self,
        status: i64,
        headers: Headers,
        body: Option<&[u8]>,
        is_encoded: bool,
        peer: Option<&str>,
        latency: Option<f64>,
    ) {
        self.report(|request| {
            let mut answer = http::Response::new(body.unwrap_or_default().to_vec());
            *answer.status_mut() = (status.try_into().ok())
                .and_then(|status| StatusCode::from_u16(status).ok())
                .ok_or_else(|| {
                    Error::new(ErrorKind::Protocol, format!("{status} is not a status"))
                })?;
            *answer.headers_mut() = header_map(headers);
            if let Some(address) = peer.and_then(parse_address) {
                answer.extensions_mut().insert(Peer(address));
            }
            if !is_encoded {
                mark_decoded(answer.headers_mut());
            }
            let response = match (request.is_for_robots(), body) {
                (true, _) => request.read(answer.map(Into::into))?,
                (false, None) => Response::from(answer),
                // What to make of a page that cannot be decoded is the client's affair.
                (false, Some(_)) => {
                    let (head, body) = answer.into_parts();
                    let read = request.read(http::Response::from_parts(head.clone(), body.into()));
                    read.unwrap_or_else(|_| http::Response::from_parts(head, Vec::new()).into())
                }
            };
            Ok(match latency.and_then(|latency| Duration::try_from_secs_f64(latency).ok()) {
                Some(latency) => response.with_time_to_head(latency),
                None => response,
            })
        });
    }

    /// Whether the request may go to a host with these addresses. If not, that is reported.
    fn allows(&self, addresses: Vec<String>) -> bool {
        let mut state = self.lock();
        let Some(State { turn, sent, has_error }) = state.as_mut() else { return false };
        let mut addresses = addresses.iter().filter_map(|address| parse_address(address));
        let refusal = addresses.find_map(|address| sent.as_ref()?.check_address(address).err());
        let Some(refusal) = refusal else { return true };
        (*sent, *has_error) = (None, false);
        turn.answer(Err(refusal));
        false
    }

    /// Reports that no answer came.
    fn fail(&self, kind: &str, message: &str) {
        let kind = match kind {
            "connection" => ErrorKind::Connection,
            "dns" => ErrorKind::Dns,
            "proxy" => ErrorKind::Proxy,
            "timeout" => ErrorKind::Timeout,
            "tls" => ErrorKind::Tls,
            _ => ErrorKind::Other,
        };
        self.report(|_| Err(Error::new(kind, message)));
    }

    /// Frees the host.
    fn close(&self) {
        // The drop wakes the next in line, which may release the GIL, so it comes after the unlock.
        let state = self.lock().take();
        drop(state);
    }
}

impl Steps {
    fn lock(&self) -> MutexGuard<'_, Option<State>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn report(&self, result: impl FnOnce(&Request) -> Result<Response, Error>) {
        if let Some(state) = self.lock().as_mut()
            && let Some(request) = state.sent.take()
        {
            let result = result(&request);
            state.has_error = result.is_err() && !request.is_for_robots();
            state.turn.answer(result);
        }
    }
}

/// An IPv6 address may name its interface.
fn parse_address(text: &str) -> Option<IpAddr> {
    text.split('%').next()?.parse().ok()
}

/// The client has accepted the answer, so a header that we cannot read is only left out.
fn header_map(headers: Headers) -> HeaderMap {
    let mut map = HeaderMap::new();
    for (name, value) in headers {
        if let (Ok(name), Ok(value)) =
            (HeaderName::from_bytes(&name), HeaderValue::from_bytes(&value))
        {
            let _ = map.try_append(name, value);
        }
    }
    map
}
