//! Why a request got no answer.

use std::error::Error as StdError;
use std::io;
use std::sync::Arc;
use std::time::Duration;

/// The kind of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ErrorKind {
    /// The URL cannot be sent.
    InvalidUrl,
    /// The host's name has no address.
    UnknownHost,
    /// The host refused the connection.
    Refused,
    /// No connection could be made for another cause, such as a name server's outage, or it broke.
    Connection,
    /// The exchange took too long.
    Timeout,
    /// The certificate is self-signed, or its issuer is not trusted.
    UnknownIssuer,
    /// TLS failed in another way.
    Tls,
    /// The answer is not HTTP.
    Protocol,
    /// The URL leads to a private address, and may not.
    PrivateAddress,
    /// The proxy refused the request or cannot be reached. That says nothing about the site.
    Proxy,
    /// This process has run out of something, such as file descriptors or ports.
    Resources,
}

/// A request that got no whole answer.
#[derive(Clone, Debug, derive_more::Display)]
#[display("{message}")]
#[non_exhaustive]
pub struct Error {
    /// What to match on.
    pub kind: ErrorKind,
    /// The particulars, for people.
    pub message: String,
    /// The server never processed the request, as when a kept connection turns out to be closed.
    pub is_unprocessed: bool,
    /// The error beneath it.
    pub source: Option<Arc<dyn StdError + Send + Sync>>,
}

impl StdError for Error {
    fn source(&self) -> Option<&(dyn StdError + 'static)> {
        Some(self.source.as_deref()?)
    }
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), is_unprocessed: false, source: None }
    }

    /// An exchange has taken longer than `limit`.
    pub fn timeout(limit: Duration) -> Self {
        Self::new(ErrorKind::Timeout, format!("timed out after {limit:?}"))
    }

    pub(crate) fn with_source(self, source: impl StdError + Send + Sync + 'static) -> Self {
        Self { source: Some(Arc::new(source)), ..self }
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        if let Some(ours) = error.get_ref().and_then(|inner| inner.downcast_ref::<Self>()) {
            return ours.clone();
        }
        #[cfg(feature = "network")]
        if let Some(tls) = error.get_ref().and_then(|inner| inner.downcast_ref()) {
            return crate::net::tls_failure(tls).with_source(error);
        }
        let kind = match error.kind() {
            _ if is_shortage(&error) => ErrorKind::Resources,
            io::ErrorKind::TimedOut | io::ErrorKind::WouldBlock => ErrorKind::Timeout,
            io::ErrorKind::InvalidData | io::ErrorKind::InvalidInput => ErrorKind::Protocol,
            io::ErrorKind::ConnectionRefused => ErrorKind::Refused,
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
