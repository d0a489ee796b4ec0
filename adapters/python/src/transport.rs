//! The user's own transport, and `TransportResponse`.

use polite_fetch::http::{self, HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use polite_fetch::{Bytes, Request};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyString, PyTuple};

use crate::arguments::{count, header_pairs, invalid, text_or_bytes};

/// What a transport returns. The body is text or bytes, already decoded from gzip.
#[pyclass(frozen, from_py_object, module = "polite_fetch")]
#[derive(Clone)]
pub(crate) struct TransportResponse {
    status: StatusCode,
    body: Bytes,
    pub(crate) is_text: bool,
    pub(crate) pairs: Vec<(String, String)>,
}

#[pymethods]
impl TransportResponse {
    #[new]
    #[pyo3(signature = (status, body=None, headers=None))]
    fn new(
        #[pyo3(from_py_with = count)] status: u32,
        body: Option<&Bound<'_, PyAny>>,
        headers: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Self> {
        let code = u16::try_from(status).ok().and_then(|code| StatusCode::from_u16(code).ok());
        Ok(Self {
            status: code
                .ok_or_else(|| invalid(format!("status must be from 100 to 999, not {status}")))?,
            body: body.map_or(Ok(Vec::new()), |body| text_or_bytes("body", body))?.into(),
            is_text: body.is_some_and(|body| body.is_instance_of::<PyString>()),
            pairs: header_pairs(headers)?,
        })
    }

    #[getter]
    fn status(&self) -> u16 {
        self.status.as_u16()
    }

    #[getter]
    fn body<'py>(&self, py: Python<'py>) -> Bound<'py, PyAny> {
        if self.is_text {
            PyString::new(py, &String::from_utf8_lossy(&self.body)).into_any()
        } else {
            PyBytes::new(py, &self.body).into_any()
        }
    }

    #[getter]
    fn headers<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        headers_to_python(py, &self.pairs)
    }

    fn __repr__(&self) -> String {
        format!("<TransportResponse {}, {} bytes>", self.status(), self.body.len())
    }
}

impl TransportResponse {
    /// The answer as the fetcher reads it.
    pub(crate) fn to_http(&self) -> http::Response<Bytes> {
        let mut headers = HeaderMap::new();
        // The headers come from a site, so a malformed one is skipped and is not the user's error.
        for (name, value) in &self.pairs {
            if let (Ok(name), Ok(value)) =
                (HeaderName::try_from(name), HeaderValue::try_from(value.trim()))
            {
                let _ = headers.try_append(name, value);
            }
        }
        mark_decoded(&mut headers);
        let mut response = http::Response::new(self.body.clone());
        *response.status_mut() = self.status;
        *response.headers_mut() = headers;
        response
    }
}

/// Removes the headers that describe a body before the client decoded it.
pub(crate) fn mark_decoded(headers: &mut HeaderMap) {
    for name in [header::CONTENT_ENCODING, header::CONTENT_LENGTH, header::TRANSFER_ENCODING] {
        headers.remove(name);
    }
}

pub(crate) fn headers_to_python<'py>(
    py: Python<'py>,
    pairs: &[(String, String)],
) -> PyResult<Bound<'py, PyAny>> {
    py.import("polite_fetch._headers")?.call_method1("Headers", (pairs,))
}

/// A value is UTF-8 if it can be, and otherwise Latin-1.
pub(crate) fn header_text(value: &HeaderValue) -> String {
    let bytes = value.as_bytes();
    str::from_utf8(bytes)
        .map_or_else(|_| bytes.iter().map(|&b| char::from(b)).collect(), Into::into)
}

/// The arguments of a transport: the URL, the headers and the time-out.
pub(crate) fn arguments<'py>(py: Python<'py>, request: &Request) -> PyResult<Bound<'py, PyTuple>> {
    let headers = PyDict::new(py);
    for (name, value) in request.headers() {
        // Only the transport knows what it can decode. The user's own headers are the sensitive ones.
        if name != header::ACCEPT_ENCODING || value.is_sensitive() {
            let name = PyString::new(py, name.as_str()).call_method0("title")?;
            headers.set_item(name, header_text(value))?;
        }
    }
    (request.url().as_str(), headers, request.timeout().as_secs_f64()).into_pyobject(py)
}
