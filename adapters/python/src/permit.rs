//! The steps that the adapters for requests, httpx and Scrapy carry out. Nothing here waits or sends.

use std::net::IpAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Wake, Waker};
use std::time::Duration;

use page_links::{Directives, Extractor};
use polite_fetch::http::{self, HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header};
use polite_fetch::{
    Action, Builder, Error, ErrorKind, Fetcher, Intent, Peer, Refusal, Request, Response, Stepper,
    Url,
};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::arguments::{count, invalid, number, purposes, seconds, with_host_delays};
use crate::transport::mark_decoded;

type Headers = Vec<(PyBackedBytes, PyBackedBytes)>;

/// The hosts of one client.
#[pyclass(frozen, module = "polite_fetch._native", name = "_Hosts")]
pub struct Hosts(Stepper);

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
}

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
        Self { cause: refusal.cause().to_string(), is_by_robots, ..Self::of(kind, refusal, 0.0) }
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
    fn new(
        user_agent: &str,
        #[pyo3(from_py_with = number)] delay: f64,
        #[pyo3(from_py_with = count)] attempts: u32,
        #[pyo3(from_py_with = count)] per_host: u32,
        #[pyo3(from_py_with = number)] max_wait: f64,
        purpose: Option<Bound<'_, PyAny>>,
        host_delays: Option<Bound<'_, PyAny>>,
    ) -> PyResult<Self> {
        let builder = Fetcher::builder(user_agent)
            .delay(seconds("delay", delay)?)
            .attempts(attempts)
            .per_host(per_host)
            .max_wait(seconds("max_wait", max_wait)?);
        let builder = purposes(purpose.as_ref())?.iter().fold(builder, Builder::purpose);
        with_host_delays(builder, host_delays.as_ref())?.build_stepper().map(Self).map_err(invalid)
    }

    /// The names of the stated purposes.
    #[getter]
    fn purposes(&self) -> Vec<String> {
        self.0.policy().purposes().iter().map(|purpose| purpose.to_string()).collect()
    }

    /// `wake` is called, from any thread, when the turn should be polled again.
    fn turn(&self, method: &str, url: &str, may_repeat: bool, wake: Py<PyAny>) -> PyResult<Steps> {
        let method = method.parse::<Method>().map_err(invalid)?;
        let url = Url::parse(url).map_err(|cause| invalid(format!("not a URL: {cause}")))?;
        let intent = Intent::new(method, url);
        let turn = self.0.turn(if may_repeat { intent } else { intent.repeatable(false) });
        let state = Mutex::new(Some(State { turn, sent: None, has_error: false }));
        Ok(Steps { state, waker: Arc::new(Callback(wake)).into() })
    }

    /// Whether a page's headers or meta tags ask this crawler not to follow its links.
    fn is_nofollow(&self, url: &str, headers: Headers, body: &[u8]) -> bool {
        let token = self.0.policy().product_token();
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

#[pymethods]
impl Steps {
    fn poll(&self) -> Step {
        let mut state = self.lock();
        let Some(state) = state.as_mut() else { return Step::of("done", "", 0.0) };
        match state.turn.poll(&self.waker) {
            Action::Send(request) => {
                let kind = if request.is_for_robots() { "robots" } else { "send" };
                let request = state.sent.insert(request);
                Step::of(kind, request.url(), request.timeout().as_secs_f64())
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

    /// Reports an answer. Only robots.txt needs a `body`, which `is_encoded` if it is still as sent.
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
            if let Some(address) = peer.and_then(|peer| peer.parse::<IpAddr>().ok()) {
                answer.extensions_mut().insert(Peer(address));
            }
            if !is_encoded {
                mark_decoded(answer.headers_mut());
            }
            let response = match request.is_for_robots() {
                true => request.read(answer.map(Into::into))?,
                false => Response::from(answer),
            };
            Ok(match latency.and_then(|latency| Duration::try_from_secs_f64(latency).ok()) {
                Some(latency) => response.with_time_to_head(latency),
                None => response,
            })
        });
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
