//! What went wrong with an attempt.

use std::io;
use std::time::{Duration, SystemTime};

use crate::parse_retry_after;

/// A failed attempt, in the terms that any HTTP client can give.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct Failure {
    transient: bool,
    pub(crate) status: Option<u16>,
    pub(crate) idempotent: bool,
    pub(crate) retry_after: Option<Duration>,
}

impl Failure {
    const fn new(transient: bool) -> Self {
        Self { transient, status: None, idempotent: true, retry_after: None }
    }

    /// The server answered with `status`. Only 408, 425, 429, 500, 502, 503 and 504 are transient,
    /// but a policy can [retry others](crate::RetryPolicyBuilder::statuses).
    pub const fn status(status: u16) -> Self {
        let transient = matches!(status, 408 | 425 | 429 | 500 | 502 | 503 | 504);
        Self { status: Some(status), ..Self::new(transient) }
    }

    /// The time ran out.
    pub const fn timeout() -> Self {
        Self::new(true)
    }

    /// The connection could not be made, or broke.
    pub const fn connection() -> Self {
        Self::new(true)
    }

    /// Something that would happen again, such as a bad certificate or an oversized body.
    pub const fn permanent() -> Self {
        Self::new(false)
    }

    /// Adds the answer's `Retry-After` and `Date` headers, where it has them.
    ///
    /// Without `Date`, a date counts from the system's time. To use another, call
    /// [`parse_retry_after`] and [`with_wait`](Self::with_wait).
    pub fn with_retry_after(self, retry_after: Option<&str>, date: Option<&str>) -> Self {
        self.with_wait(
            retry_after.and_then(|value| parse_retry_after(value, date, SystemTime::now())),
        )
    }

    /// Adds the wait that the server asked for.
    pub const fn with_wait(self, retry_after: Option<Duration>) -> Self {
        Self { retry_after, ..self }
    }

    /// Adds the request's method. Without it, the request counts as idempotent.
    pub fn with_method(self, method: &str) -> Self {
        let known = ["GET", "HEAD", "PUT", "DELETE", "OPTIONS", "TRACE", "QUERY"];
        Self { idempotent: known.iter().any(|name| name.eq_ignore_ascii_case(method)), ..self }
    }

    /// Whether the same request might succeed later.
    pub const fn is_transient(&self) -> bool {
        self.transient
    }
}

/// Time-outs and broken connections are transient; other I/O errors are not.
impl From<&io::Error> for Failure {
    fn from(error: &io::Error) -> Self {
        use io::ErrorKind as Kind;
        match error.kind() {
            Kind::TimedOut | Kind::WouldBlock => Self::timeout(),
            Kind::ConnectionRefused | Kind::ConnectionReset | Kind::ConnectionAborted => {
                Self::connection()
            }
            Kind::BrokenPipe | Kind::NotConnected | Kind::UnexpectedEof | Kind::Interrupted => {
                Self::connection()
            }
            Kind::HostUnreachable | Kind::NetworkUnreachable | Kind::NetworkDown => {
                Self::connection()
            }
            _ => Self::permanent(),
        }
    }
}
