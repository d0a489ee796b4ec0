//! One request.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, Method};
use url::Url;

/// A request, which a client sends once and as it is.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request {
    /// Any method.
    pub method: Method,
    /// An http or https URL, without fragment or credentials.
    pub url: Url,
    /// All headers but `Host` and `Content-Length`, which the client adds.
    pub headers: Arc<HeaderMap>,
    /// The body, which may be empty.
    pub body: Bytes,
    /// How long the whole exchange may take.
    pub timeout: Duration,
    /// Whether it may go to a [private](crate::is_private) address.
    pub allow_private: bool,
    /// It must not go on a connection that was used before.
    pub new_connection: bool,
    /// It must not go over HTTP/2.
    pub http1_only: bool,
}

impl Request {
    /// A request without a body, which has 30 s and may go to no private address.
    pub fn new(method: Method, url: Url, headers: impl Into<Arc<HeaderMap>>) -> Self {
        Self {
            method,
            url,
            headers: headers.into(),
            body: Bytes::new(),
            timeout: Duration::from_secs(30),
            allow_private: false,
            new_connection: false,
            http1_only: false,
        }
    }

    /// Whether it states a length. Some methods do so even for no body (RFC 9110, 8.6).
    pub(crate) fn has_body(&self) -> bool {
        !self.body.is_empty() || [Method::POST, Method::PUT, Method::PATCH].contains(&self.method)
    }
}
