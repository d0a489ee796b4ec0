//! Why a URL got no answer, or a fetcher cannot be built.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::{fmt, io};

use http::{HeaderMap, StatusCode};
use retry_policy::Failure;

/// A setting is wrong. It displays which, and why.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct BuildError(pub(crate) String);

impl BuildError {
    pub(crate) fn new(cause: impl fmt::Display) -> Self {
        Self(cause.to_string())
    }
}

/// The kind of an [`Error`]. Only `Timeout` and `Connection` are retried.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The URL cannot be read, or is neither http nor https.
    InvalidUrl,
    /// The host's name has no address.
    Dns,
    /// The connection could not be made, or broke, perhaps within the body.
    Connection,
    /// The exchange took too long.
    Timeout,
    /// TLS failed, for instance over a certificate.
    Tls,
    /// The answer is not HTTP, or its body cannot be decoded.
    Protocol,
    /// The decoded body is over the limit.
    TooLarge,
    /// A redirect leads nowhere, or there are too many.
    Redirect,
    /// The URL leads to a private address, and may not.
    PrivateAddress,
    /// The body could not be saved.
    Output,
    /// The shared [`HostStore`](crate::HostStore) cannot be reached.
    Store,
    /// Anything else.
    Other,
    /// The site answered with a challenge for browsers, in place of the page.
    Challenge,
    /// The proxy refused the request or cannot be reached. That says nothing about the site.
    Proxy,
    /// This process has run out of something, such as file descriptors or ports.
    Resources,
}

/// A request that got no whole answer. It displays its cause.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    /// What the site said before the body failed. Its wishes count all the same.
    pub(crate) head: Option<Box<(StatusCode, HeaderMap)>>,
    /// Part of the body has gone where it cannot be taken back.
    pub(crate) spent: bool,
    unprocessed: bool,
    source: Option<Source>,
}

/// It is only ever read, so a panic cannot leave it half changed.
#[derive(Debug)]
struct Source(AssertUnwindSafe<Arc<dyn std::error::Error + Send + Sync>>);

impl Clone for Source {
    fn clone(&self) -> Self {
        Self(AssertUnwindSafe(Arc::clone(&self.0)))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(&**self.source.as_ref()?.0)
    }
}

impl Error {
    /// An error, as a transport reports it.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            head: None,
            spent: false,
            unprocessed: false,
            source: None,
        }
    }

    /// Keeps the error beneath it, for [`source`](std::error::Error::source).
    #[must_use]
    pub fn with_source(self, source: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self { source: Some(Source(AssertUnwindSafe(source.into().into()))), ..self }
    }

    /// What kind of error it is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Says that the server never processed the request, as when a kept connection turns out to
    /// be closed. Once in each attempt, the policy repeats such a request at no cost: paced, and
    /// asking for a [new connection](crate::Request::wants_new_connection).
    #[must_use]
    pub fn unprocessed(self) -> Self {
        Self { unprocessed: true, ..self }
    }

    /// Whether the transport said that the request was [unprocessed](Self::unprocessed).
    pub(crate) fn is_unprocessed(&self) -> bool {
        self.unprocessed && self.head.is_none() && !self.spent
    }

    pub(crate) fn timeout(limit: std::time::Duration) -> Self {
        Self::new(ErrorKind::Timeout, format!("timed out after {limit:?}"))
    }

    pub(crate) fn failure(&self) -> Failure {
        match self.kind {
            ErrorKind::Timeout if !self.spent => Failure::timeout(),
            ErrorKind::Connection if !self.spent => Failure::connection(),
            _ => Failure::permanent(),
        }
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        if let Some(ours) = error.get_ref().and_then(|inner| inner.downcast_ref::<Self>()) {
            return ours.clone();
        }
        #[cfg(any(feature = "ureq", feature = "async"))]
        if let Some(tls) = error.get_ref().and_then(|inner| inner.downcast_ref()) {
            return Self::new(ErrorKind::Tls, crate::tls_failure::describe(tls)).with_source(error);
        }
        let kind = match error.kind() {
            _ if is_shortage(&error) => ErrorKind::Resources,
            io::ErrorKind::TimedOut | io::ErrorKind::WouldBlock => ErrorKind::Timeout,
            io::ErrorKind::InvalidData | io::ErrorKind::InvalidInput => ErrorKind::Protocol,
            _ => ErrorKind::Connection,
        };
        Self::new(kind, error.to_string()).with_source(error)
    }
}

/// Whether the process or the system has run out of descriptors, buffers or memory.
pub(crate) fn is_shortage(error: &io::Error) -> bool {
    #[cfg(unix)]
    const NUMBERS: &[i32] = &[libc::EMFILE, libc::ENFILE, libc::ENOBUFS];
    // Windows: ERROR_TOO_MANY_OPEN_FILES, WSAEMFILE and WSAENOBUFS.
    #[cfg(not(unix))]
    const NUMBERS: &[i32] = &[4, 10024, 10055];
    error.kind() == io::ErrorKind::OutOfMemory
        || error.raw_os_error().is_some_and(|number| NUMBERS.contains(&number))
}
