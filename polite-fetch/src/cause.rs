//! Why a URL got no good answer, as a value.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::WaitReason;

/// Why a URL got no good answer. It displays as a stable word, such as `unknown-host`.
// A host's bytes hold its place in this list, so a new cause goes at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Cause {
    /// None of those below.
    Other,
    /// The site answered with an error status.
    Status,
    /// The site answered with a challenge for browsers, in place of the page.
    Challenge,
    /// The URL cannot be read, or is neither http nor https.
    InvalidUrl,
    /// The host's name has no address.
    UnknownHost,
    /// The host refused the connection.
    ConnectionRefused,
    /// No connection could be made for another cause, or it broke.
    Connection,
    /// The exchange took too long.
    Timeout,
    /// The certificate is self-signed, or its issuer is not trusted.
    UnknownIssuer,
    /// TLS failed in another way.
    Tls,
    /// The answer is not HTTP, or its body cannot be decoded.
    Protocol,
    /// The decoded body is over the limit.
    TooLarge,
    /// A redirect leads to no URL.
    BadRedirect,
    /// A redirect leads to a scheme such as `mailto:`.
    RedirectToOtherScheme,
    /// There are too many redirects.
    RedirectLoop,
    /// The same, and they set cookies that the fetcher does not keep.
    CookieLoop,
    /// The URL leads to a private address, and may not.
    PrivateAddress,
    /// The proxy refused the request or cannot be reached.
    Proxy,
    /// This process has run out of something, such as file descriptors or ports.
    Resources,
    /// The body could not be saved.
    Output,
    /// The shared [`HostStore`](crate::HostStore) cannot be reached.
    Store,
    /// A rule of robots.txt forbids the URL.
    Disallowed,
    /// The site refuses a stated purpose.
    Reserved,
    /// robots.txt could not be had.
    RobotsUnreachable,
    /// This wait is too long. It displays as the wait's own word, such as `retry-after`.
    Wait(WaitReason),
    /// The host gives one and the same answer for every page, as in an outage.
    SameAnswer,
    /// A step on the way through a cookie gate failed.
    Gate,
    /// `tdmrep.json` could not be had.
    TdmrepUnreachable,
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Wait(reason) => reason.serialize(f),
            other => other.serialize(f),
        }
    }
}

/// A failed exchange, in a form that can be stored. It displays its message.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    /// What to match on.
    pub cause: Cause,
    /// The status of the answer, if that is what was wrong with it.
    pub status: Option<u16>,
    /// The particulars, for people.
    pub message: String,
}

impl Fault {
    /// A fault without a status.
    pub fn new(cause: Cause, message: impl Into<String>) -> Self {
        Self { cause, status: None, message: message.into() }
    }

    /// An answer with an error status.
    pub fn of_status(status: u16) -> Self {
        Self { status: Some(status), ..Self::new(Cause::Status, format!("status {status}")) }
    }

    /// Says that it makes `what` unreachable. Trouble that any URL would have met comes first.
    pub fn makes_unreachable(&self, what: &str) -> String {
        use Cause::{Connection, ConnectionRefused, Tls, UnknownHost, UnknownIssuer};
        match self.cause {
            UnknownHost | ConnectionRefused | Connection | UnknownIssuer | Tls => {
                format!("{self} ({what} is unreachable)")
            }
            _ => format!("{what} is unreachable: {self}"),
        }
    }

    /// Whether the site turned us away: with a 401, 402 or 403, or a challenge.
    pub fn is_refusal(&self) -> bool {
        self.cause == Cause::Challenge || matches!(self.status, Some(401..=403))
    }
}
