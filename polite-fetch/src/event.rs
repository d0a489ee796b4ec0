//! The decisions, for an observer and for `tracing`.

use std::fmt;
use std::time::Duration;

use http::StatusCode;
use url::Url;

use crate::{Blocked, Fault, WaitReason};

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
#[allow(missing_docs, reason = "each variant covers its fields")]
pub enum EventKind {
    /// A rule forbids the URL.
    Blocked(Blocked),
    /// The request waits so long for its host.
    Waiting { time: Duration, reason: WaitReason },
    /// The wait is too long, so the URL is given back.
    Deferred { time: Duration, reason: WaitReason },
    /// The request goes out, as this attempt.
    Sent(u32),
    /// The site answered.
    Answered(StatusCode),
    /// The request will be repeated after so long.
    Retrying { time: Duration, fault: Fault },
    /// The whole host is left alone for so long.
    Paused { time: Duration, reason: WaitReason },
    /// robots.txt cannot be had.
    Unreachable(Fault),
    /// A page that answered well is asked for again, to see whether its host still does.
    Probing,
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: ", self.url)?;
        match &self.kind {
            EventKind::Blocked(blocked) => blocked.fmt(f),
            EventKind::Waiting { time, reason } => write!(f, "waiting {time:.2?} ({reason})"),
            EventKind::Deferred { time, reason } => write!(f, "deferred for {time:.0?} ({reason})"),
            EventKind::Sent(attempt) => write!(f, "sent, attempt {attempt}"),
            EventKind::Answered(status) => write!(f, "answered {}", status.as_u16()),
            EventKind::Retrying { time, fault } => write!(f, "retrying in {time:.2?} ({fault})"),
            EventKind::Paused { time, reason } => {
                write!(f, "host paused for {time:.2?} ({reason})")
            }
            EventKind::Unreachable(fault) => write!(f, "unreachable ({fault})"),
            EventKind::Probing => f.write_str("sent again, as a probe of its host"),
        }
    }
}
