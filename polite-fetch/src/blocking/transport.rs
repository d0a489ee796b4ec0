//! What the blocking fetcher asks of an HTTP client.

use crate::{Body, Error, Request};

/// Sends one [`Request`] and returns when the head of the answer is there.
///
/// It keeps the request's [time-out](Request::timeout), and
/// [checks](Request::check_address) each address before it connects. A closure is a transport:
///
/// ```
/// use polite_fetch::{Body, Fetcher, Request, http};
///
/// let fetcher = Fetcher::builder("mybot/1.0")
///     .transport(|request: &Request| Ok(http::Response::new(Body::from(request.url().to_string()))))
///     .build()?;
/// assert_eq!(fetcher.get("http://a.test/x").response().unwrap().body(), "http://a.test/x");
/// # Ok::<(), polite_fetch::BuildError>(())
/// ```
pub trait Transport: Send + Sync {
    /// Sends the request.
    ///
    /// # Errors
    /// If no head arrives. The error's kind decides whether the request is retried.
    fn send(&self, request: &Request) -> Result<http::Response<Body>, Error>;
}

impl<F: Fn(&Request) -> Result<http::Response<Body>, Error> + Send + Sync> Transport for F {
    fn send(&self, request: &Request) -> Result<http::Response<Body>, Error> {
        self(request)
    }
}

#[cfg(feature = "ureq")]
impl Transport for crate::UreqTransport {
    fn send(&self, request: &Request) -> Result<http::Response<Body>, Error> {
        Ok(self.exchange(&request.wire)?.map(Body::from_reader))
    }
}
