//! The decisions, for an observer and for `tracing`.

use std::fmt;
use std::time::Duration;

use http::StatusCode;
use url::Url;

use crate::{Blocked, WaitReason};

/// A decision about a URL. It displays as one line, and holds no credentials.
#[derive(Clone, Debug)]
pub struct Event {
    pub(crate) url: Url,
    pub(crate) kind: EventKind,
}

impl Event {
    /// The URL concerned: a page, a redirect hop or a robots.txt.
    pub fn url(&self) -> &Url {
        &self.url
    }

    /// What was decided.
    pub fn kind(&self) -> &EventKind {
        &self.kind
    }
}

/// What an [`Event`] reports.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum EventKind {
    /// A rule forbids the URL.
    Blocked(Blocked),
    /// The request waits this long for its host.
    Waiting(Duration, WaitReason),
    /// The wait is too long, so the URL is given back.
    Deferred(Duration, WaitReason),
    /// The request goes out, as this attempt.
    Sent(u32),
    /// The site answered.
    Answered(StatusCode),
    /// The request will be repeated after this long, for this cause.
    Retrying(Duration, String),
    /// The whole host is left alone for this long, as its `Retry-After` asks.
    Paused(Duration),
    /// The host's back-off has grown to this.
    BackedOff(Duration),
    /// robots.txt cannot be had, for this cause.
    Unreachable(String),
    /// The whole host is left alone, for a reason other than `Retry-After`.
    #[non_exhaustive]
    Slowed {
        /// For how long.
        time: Duration,
        /// Why.
        reason: WaitReason,
    },
    /// A page that answered well is asked for again, to see whether its host still does.
    Probing,
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: ", self.url)?;
        match &self.kind {
            EventKind::Blocked(blocked) => blocked.fmt(f),
            EventKind::Waiting(time, why) => write!(f, "waiting {time:.2?} ({why})"),
            EventKind::Deferred(time, why) => write!(f, "deferred for {time:.0?} ({why})"),
            EventKind::Sent(attempt) => write!(f, "sent, attempt {attempt}"),
            EventKind::Answered(status) => write!(f, "answered {}", status.as_u16()),
            EventKind::Retrying(time, cause) => write!(f, "retrying in {time:.2?} ({cause})"),
            EventKind::Paused(time) => write!(f, "host paused for {time:.2?} (Retry-After)"),
            EventKind::BackedOff(time) => write!(f, "host backed off to {time:.2?} (overloaded)"),
            EventKind::Unreachable(cause) => write!(f, "unreachable ({cause})"),
            EventKind::Slowed { time, reason } => {
                write!(f, "host left alone for {time:.2?} ({reason})")
            }
            EventKind::Probing => f.write_str("sent again, as a probe of its host"),
        }
    }
}
