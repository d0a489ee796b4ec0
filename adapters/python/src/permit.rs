//! The steps that the adapters for requests, httpx and Scrapy carry out. Nothing here waits or sends.

use std::net::IpAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Wake, Waker};
use std::time::Duration;

use page_links::{Directives, Extractor};
use polite_fetch::http::{self, HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header};
use polite_fetch::protocol::decode_body;
use polite_fetch::{
    Action, Builder, Error, ErrorKind, Fetcher, Intent, Peer, Refusal, Response, Url,
};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::arguments::{count, invalid, number, purposes, seconds};

type Headers = Vec<(PyBackedBytes, PyBackedBytes)>;

/// The hosts of one client.
#[pyclass(frozen, module = "polite_fetch._native", name = "_Gate")]
pub struct Gate(polite_fetch::Gate);

/// One request with all its attempts.
#[pyclass(frozen, module = "polite_fetch._native", name = "_Turn")]
pub struct Turn {
    /// It is dropped before `waker`, so that no Python object is freed under a host's lock.
    turn: Mutex<Option<polite_fetch::Turn>>,
    waker: Waker,
}

struct Callback(Py<PyAny>);

impl Wake for Callback {
    fn wake(self: Arc<Self>) {
        // It fails only if the waiter's event loop is closed, and then nobody is left to wake.
        Python::try_attach(|py| drop(self.0.call0(py)));
    }
}

#[pymethods]
impl Gate {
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
    ) -> PyResult<Self> {
        let builder = Fetcher::builder(user_agent)
            .delay(seconds("delay", delay)?)
            .attempts(attempts)
            .per_host(per_host)
            .max_wait(seconds("max_wait", max_wait)?);
        let builder = purposes(purpose.as_ref())?.iter().fold(builder, Builder::purpose);
        builder.build_gate().map(Self).map_err(invalid)
    }

    /// The names of the stated purposes.
    #[getter]
    fn purposes(&self) -> Vec<String> {
        self.0.policy().purposes().iter().map(|purpose| purpose.to_string()).collect()
    }

    /// `wake` is called, from any thread, when the turn should be polled again.
    fn turn(&self, method: &str, url: &str, may_repeat: bool, wake: Py<PyAny>) -> PyResult<Turn> {
        let method = method.parse::<Method>().map_err(invalid)?;
        let url = Url::parse(url).map_err(|cause| invalid(format!("not a URL: {cause}")))?;
        let intent = Intent::new(method, url);
        let turn = self.0.turn(if may_repeat { intent } else { intent.repeatable(false) });
        Ok(Turn { turn: Mutex::new(Some(turn)), waker: Arc::new(Callback(wake)).into() })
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
impl Turn {
    /// The next step: its kind, its URL or message, and its seconds.
    fn poll(&self) -> (&'static str, String, f64) {
        let action = self.lock().as_mut().map_or(Action::Done, |turn| turn.poll(&self.waker));
        match action {
            Action::Send(request) => {
                let kind = if request.is_for_robots() { "robots" } else { "send" };
                (kind, request.url().to_string(), request.timeout().as_secs_f64())
            }
            Action::Wait(time) => {
                ("wait", String::new(), time.map_or(f64::INFINITY, |time| time.as_secs_f64()))
            }
            Action::Refused(refusal) => {
                let kind = match refusal {
                    Refusal::Blocked(_) => "blocked",
                    Refusal::Unreachable(_) => "unreachable",
                    Refusal::Deferred(_) => "deferred",
                    _ => "failed",
                };
                (kind, refusal.to_string(), 0.0)
            }
            _ => ("done", String::new(), 0.0),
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
        let result = response(status, header_map(headers), body.unwrap_or_default(), is_encoded);
        self.report(result.map(|mut response| {
            if let Some(address) = peer.and_then(|peer| peer.parse::<IpAddr>().ok()) {
                response.extensions_mut().insert(Peer(address));
            }
            let response = Response::from(response);
            match latency.and_then(|latency| Duration::try_from_secs_f64(latency).ok()) {
                Some(latency) => response.with_time_to_head(latency),
                None => response,
            }
        }));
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
        self.report(Err(Error::new(kind, message)));
    }

    /// Frees the host.
    fn close(&self) {
        // The drop wakes the next in line, which may release the GIL, so it comes after the unlock.
        let turn = self.lock().take();
        drop(turn);
    }
}

impl Turn {
    fn lock(&self) -> MutexGuard<'_, Option<polite_fetch::Turn>> {
        self.turn.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn report(&self, result: Result<Response, Error>) {
        if let Some(turn) = self.lock().as_mut() {
            turn.answer(result);
        }
    }
}

fn response(
    status: i64,
    headers: HeaderMap,
    body: &[u8],
    is_encoded: bool,
) -> Result<http::Response<Vec<u8>>, Error> {
    let status = (status.try_into().ok().and_then(|status| StatusCode::from_u16(status).ok()))
        .ok_or_else(|| Error::new(ErrorKind::Protocol, format!("{status} is not a status")))?;
    let body =
        if is_encoded && status.is_success() { decode(&headers, body)? } else { body.into() };
    let mut response = http::Response::new(body);
    *response.status_mut() = status;
    *response.headers_mut() = headers;
    Ok(response)
}

/// Decodes as much of a robots.txt as is worth reading.
fn decode(headers: &HeaderMap, raw: &[u8]) -> Result<Vec<u8>, Error> {
    let mut body = vec![0; Gate::ROBOTS_LIMIT];
    let mut room = body.as_mut_slice();
    let result = decode_body(headers, raw, &mut room);
    let unused = room.len();
    if unused > 0 {
        result?;
    }
    body.truncate(Gate::ROBOTS_LIMIT - unused);
    Ok(body)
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
