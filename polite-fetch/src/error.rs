//! Why a URL got no answer, or a fetcher cannot be built.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::{fmt, io};

use retry_policy::Failure;
use scrapekit_wire as wire;

use crate::{Cause, Fault, Response};

/// A setting is wrong. It displays which, and why.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct BuildError(pub(crate) String);

impl BuildError {
    pub(crate) fn new(cause: impl fmt::Display) -> Self {
        Self(cause.to_string())
    }
}

#[cfg(feature = "cookies")]
impl From<scrapekit_cookies::InvalidCookieFile> for BuildError {
    fn from(error: scrapekit_cookies::InvalidCookieFile) -> Self {
        Self::new(error)
    }
}

#[cfg(feature = "signing")]
impl From<scrapekit_signing::Error> for BuildError {
    fn from(error: scrapekit_signing::Error) -> Self {
        Self::new(error)
    }
}

/// The broad kind of an [`Error`], whose [`Cause`] is finer. Only `Timeout` and `Connection` are retried.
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

/// Each cause with its kind. The first cause of a kind stands for it.
const KINDS: [(Cause, ErrorKind); 19] = [
    (Cause::InvalidUrl, ErrorKind::InvalidUrl),
    (Cause::UnknownHost, ErrorKind::Dns),
    (Cause::Connection, ErrorKind::Connection),
    (Cause::ConnectionRefused, ErrorKind::Connection),
    (Cause::Timeout, ErrorKind::Timeout),
    (Cause::Tls, ErrorKind::Tls),
    (Cause::UnknownIssuer, ErrorKind::Tls),
    (Cause::Protocol, ErrorKind::Protocol),
    (Cause::TooLarge, ErrorKind::TooLarge),
    (Cause::BadRedirect, ErrorKind::Redirect),
    (Cause::RedirectToOtherScheme, ErrorKind::Redirect),
    (Cause::RedirectLoop, ErrorKind::Redirect),
    (Cause::CookieLoop, ErrorKind::Redirect),
    (Cause::PrivateAddress, ErrorKind::PrivateAddress),
    (Cause::Output, ErrorKind::Output),
    (Cause::Store, ErrorKind::Store),
    (Cause::Challenge, ErrorKind::Challenge),
    (Cause::Proxy, ErrorKind::Proxy),
    (Cause::Resources, ErrorKind::Resources),
];

/// A request that got no whole answer. It displays its cause.
#[derive(Clone, Debug, derive_more::Display)]
#[display("{fault}")]
pub struct Error {
    fault: Fault,
    /// What the site said before the body failed. Its wishes count all the same.
    pub(crate) head: Option<Box<Response>>,
    /// Part of the body has gone where it cannot be taken back.
    pub(crate) spent: bool,
    unprocessed: bool,
    source: Option<Source>,
}

/// It is only ever read, so a panic cannot leave it half changed.
type Source = Arc<AssertUnwindSafe<Arc<dyn std::error::Error + Send + Sync>>>;

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(&*self.source.as_ref()?.0)
    }
}

impl Error {
    /// An error, as a transport reports it.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let cause = KINDS.iter().find(|(_, of)| *of == kind).map_or(Cause::Other, |(it, _)| *it);
        Fault::new(cause, message).into()
    }

    /// Keeps the error beneath it, for [`source`](std::error::Error::source).
    #[must_use]
    pub fn with_source(self, source: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self { source: Some(Arc::new(AssertUnwindSafe(source.into().into()))), ..self }
    }

    /// What kind of error it is.
    pub fn kind(&self) -> ErrorKind {
        let known = KINDS.iter().find(|(cause, _)| *cause == self.fault.cause);
        known.map_or(ErrorKind::Other, |(_, kind)| *kind)
    }

    /// What exactly went wrong.
    pub fn fault(&self) -> &Fault {
        &self.fault
    }

    /// Says that the server never processed the request, as when a kept connection turns out to
    /// be closed. Once in each attempt, the policy repeats such a request at no cost: paced, and
    /// asking for a [new connection](crate::Request::wants_new_connection).
    #[must_use]
    pub fn unprocessed(self) -> Self {
        Self { unprocessed: true, ..self }
    }

    pub(crate) fn with_head(self, Response { status, headers, .. }: Response) -> Self {
        Self { head: Some(Box::new(Response { status, headers, ..Response::default() })), ..self }
    }

    /// Whether the transport said that the request was [unprocessed](Self::unprocessed).
    pub(crate) fn is_unprocessed(&self) -> bool {
        self.unprocessed && self.head.is_none() && !self.spent
    }

    /// How the retry policy sees it.
    pub fn failure(&self) -> Failure {
        match self.kind() {
            ErrorKind::Timeout if !self.spent => Failure::timeout(),
            ErrorKind::Connection if !self.spent => Failure::connection(),
            _ => Failure::permanent(),
        }
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self { fault, head: None, spent: false, unprocessed: false, source: None }
    }
}

impl From<wire::Error> for Error {
    fn from(error: wire::Error) -> Self {
        let cause = match error.kind {
            wire::ErrorKind::InvalidUrl => Cause::InvalidUrl,
            wire::ErrorKind::UnknownHost => Cause::UnknownHost,
            wire::ErrorKind::Refused => Cause::ConnectionRefused,
            wire::ErrorKind::Connection => Cause::Connection,
            wire::ErrorKind::Timeout => Cause::Timeout,
            wire::ErrorKind::UnknownIssuer => Cause::UnknownIssuer,
            wire::ErrorKind::Tls => Cause::Tls,
            wire::ErrorKind::Protocol => Cause::Protocol,
            wire::ErrorKind::PrivateAddress => Cause::PrivateAddress,
            wire::ErrorKind::Proxy => Cause::Proxy,
            wire::ErrorKind::Resources => Cause::Resources,
        };
        let source = error.source.map(|source| Arc::new(AssertUnwindSafe(source)));
        let fault = Fault::new(cause, error.message);
        Self { unprocessed: error.is_unprocessed, source, ..fault.into() }
    }
}

impl From<scrapekit_body::Error> for Error {
    fn from(error: scrapekit_body::Error) -> Self {
        let kind = match error {
            scrapekit_body::Error::Undecodable(_) => ErrorKind::Protocol,
            scrapekit_body::Error::TooLarge => ErrorKind::TooLarge,
            scrapekit_body::Error::CutShort => ErrorKind::Connection,
        };
        Self::new(kind, error.to_string())
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        error.downcast::<Self>().unwrap_or_else(|error| wire::Error::from(error).into())
    }
}
