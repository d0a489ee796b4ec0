//! The decisions, for an observer and for `tracing`.

use std::time::Duration;

use derive_more::Display;
use http::StatusCode;
use url::Url;

use crate::{Blocked, Fault, WaitReason};

/// A decision about a URL. It displays as one line, and holds no credentials.
#[derive(Clone, Debug, Display)]
#[display("{url}: {kind}")]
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
#[derive(Clone, Debug, Display)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant covers its fields")]
pub enum EventKind {
    /// A rule forbids the URL.
    Blocked(Blocked),
    /// The request waits so long for its host. A wait `is_shared` if it comes from another fetcher.
    #[display("waiting {time:.2?} ({reason}{})", source(*is_shared))]
    Waiting { time: Duration, reason: WaitReason, is_shared: bool },
    /// Another fetcher has the host, and the request waits for the next turn.
    #[display("waiting for another command to finish with the host")]
    InLine,
    /// The wait is too long, so the URL is given back.
    #[display("deferred for {time:.0?} ({reason}{})", source(*is_shared))]
    Deferred { time: Duration, reason: WaitReason, is_shared: bool },
    /// The request goes out, as this attempt.
    #[display("sent, attempt {_0}")]
    Sent(u32),
    /// The site answered.
    #[display("answered {}", _0.as_u16())]
    Answered(StatusCode),
    /// The request will be repeated after so long.
    #[display("retrying in {time:.2?} ({fault})")]
    Retrying { time: Duration, fault: Fault },
    /// The whole host is left alone for so long.
    #[display("host paused for {time:.2?} ({reason})")]
    Paused { time: Duration, reason: WaitReason },
    /// robots.txt cannot be had.
    #[display("unreachable ({_0})")]
    Unreachable(Fault),
    /// A page that answered well is asked for again, to see whether its host still does.
    #[display("sent again, as a probe of its host")]
    Probing,
}

fn source(is_shared: bool) -> &'static str {
    if is_shared { ", left by another command" } else { "" }
}
