//! `FetchResult`.

use polite_fetch::ErrorKind::{Connection, Store, Timeout};
use polite_fetch::protocol::is_transient;
use polite_fetch::{Cause, Fetched, Outcome, Url};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

use crate::arguments::invalid;
use crate::transport::{TransportResponse, header_text, headers_to_python};

/// What became of a URL.
#[pyclass(frozen, module = "polite_fetch")]
pub(crate) struct FetchResult {
    fetched: Fetched,
    /// The answer as the user's transport gave it.
    given: Option<TransportResponse>,
}

impl FetchResult {
    pub(crate) fn new(fetched: Fetched, given: Option<TransportResponse>) -> Self {
        Self { given: given.filter(|_| fetched.response().is_some()), fetched }
    }

    fn bytes(&self) -> &[u8] {
        self.fetched.response().map_or(&[], |response| response.body())
    }
}

/// The message leaves the text out, since it may hold a password.
pub(crate) fn parse_url(text: &str) -> PyResult<Url> {
    let url = Url::parse(text).map_err(|cause| invalid(format!("not a URL: {cause}")))?;
    match url.scheme() {
        "http" | "https" => Ok(url),
        other => Err(invalid(format!("the URL must be http or https, not {other}"))),
    }
}

#[pymethods]
impl FetchResult {
    /// The URL that was asked for, normalised.
    #[getter]
    fn url(&self) -> &str {
        self.fetched.url()
    }

    /// The URL after redirects.
    #[getter]
    fn final_url(&self) -> &str {
        self.fetched.final_url()
    }

    /// The status of the last answer, or None if there was none.
    #[getter]
    fn status(&self) -> Option<u16> {
        match self.fetched.outcome() {
            Outcome::Answered(response) => Some(response.status().as_u16()),
            Outcome::Deferred(deferred) => deferred.status().map(|status| status.as_u16()),
            _ => None,
        }
    }

    /// The body as text: decoded as a browser would.
    #[getter]
    fn body<'py>(&self, py: Python<'py>) -> Bound<'py, PyString> {
        let is_text = self.given.as_ref().is_some_and(|given| given.is_text);
        match self.fetched.response() {
            Some(response) if !is_text => PyString::new(py, &response.text()),
            _ => PyString::new(py, &String::from_utf8_lossy(self.bytes())),
        }
    }

    /// The body as bytes.
    #[getter]
    fn content<'py>(&self, py: Python<'py>) -> Bound<'py, PyBytes> {
        PyBytes::new(py, self.bytes())
    }

    /// The headers, whose names match in any case.
    #[getter]
    fn headers<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        if let Some(given) = &self.given {
            return headers_to_python(py, &given.pairs);
        }
        let headers = self.fetched.response().into_iter().flat_map(|response| response.headers());
        let pairs: Vec<_> =
            headers.map(|(name, value)| (name.to_string(), header_text(value))).collect();
        headers_to_python(py, &pairs)
    }

    /// How often the URL was tried. Redirect hops and robots.txt do not count.
    #[getter]
    fn attempts(&self) -> u32 {
        self.fetched.attempts()
    }

    /// Whether a rule of robots.txt forbids the URL or a hop of its redirect, or the site refuses a
    /// stated purpose.
    #[getter]
    fn blocked(&self) -> bool {
        matches!(self.fetched.outcome(), Outcome::Blocked(_))
    }

    /// Whether it failed in a way that may pass, so that it is worth asking again later.
    #[getter]
    fn transient_failure(&self) -> bool {
        match self.fetched.outcome() {
            Outcome::Answered(response) => is_transient(response.status().as_u16()),
            Outcome::Blocked(_) => false,
            Outcome::Unreachable(_) | Outcome::Deferred(_) => true,
            Outcome::Failed(error) => matches!(error.kind(), Timeout | Connection | Store),
        }
    }

    /// Why there is no final answer, or None if there is one. A 404 is a final answer.
    #[getter]
    fn error(&self) -> Option<String> {
        match self.fetched.outcome() {
            Outcome::Answered(response) => {
                self.transient_failure().then(|| format!("status {}", response.status().as_u16()))
            }
            Outcome::Blocked(rule) => Some(rule.to_string()),
            Outcome::Unreachable(cause) => Some(cause.to_string()),
            Outcome::Deferred(wait) => Some(match wait.status() {
                Some(status) => format!("{wait} (status {})", status.as_u16()),
                None => wait.to_string(),
            }),
            Outcome::Failed(error) => Some(error.to_string()),
        }
    }

    /// The stable word for `error`, such as "timeout".
    #[getter]
    fn cause(&self) -> Option<String> {
        let cause = self.fetched.outcome().refusal().map(|refusal| refusal.cause());
        cause.or(self.transient_failure().then_some(Cause::Status)).map(|cause| cause.to_string())
    }

    fn __repr__(&self) -> String {
        let end = self.error().or_else(|| self.status().map(|status| format!("status {status}")));
        let (url, attempts) = (self.url(), self.attempts());
        format!("<FetchResult {url}: {}, attempts={attempts}>", end.unwrap_or_default())
    }
}
