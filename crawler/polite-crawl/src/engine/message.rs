//! What the scheduler and its sessions say to each other.

use crawl_frontier::{Lease, LoggedRequest, Postponed, Queued, Release};
use polite_fetch::protocol::{Answered, Domain};
use polite_fetch::{Fetched, Job, Timestamp, Url, WaitReason};

use super::loops::Redirect;
use crate::Reason;
use crate::page::Output;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SessionId(pub(super) u64);

/// Tells one job of a hook from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ticket {
    pub(crate) number: u64,
    /// The hook is the one that renders.
    pub(crate) is_for_browser: bool,
}

/// A request that a hook makes. It is no page, and in no queue.
#[derive(Clone, Debug)]
pub(crate) struct HookJob {
    pub(super) ticket: Ticket,
    pub(super) job: Job,
    /// No session has taken a step for it yet.
    pub(super) is_new: bool,
}

/// Why a hook's job has no result.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Unserved {
    /// The run is stopping, or the lease on the host is lost.
    CutOff,
    /// Another worker has held the host for the longest wait.
    HostTaken,
}

/// What a session starts with.
#[derive(Clone, Debug)]
pub(crate) struct Assignment {
    pub(crate) lease: Lease,
    /// The seeds on this host, with their credentials.
    pub(crate) seeds: Vec<Url>,
    /// The pace that it shares with other hosts.
    pub(crate) domain: Option<Domain>,
    pub(super) hook_jobs: Vec<HookJob>,
    /// A page limit allows no further URLs.
    pub(super) is_last: bool,
    /// The local time at which the lease may lapse, if it can.
    pub(super) expires: Option<Timestamp>,
    /// The store's time when this run began.
    pub(super) began: Timestamp,
    /// The store's time when the crawl was last seen to have fetched a page.
    pub(super) last_page: Timestamp,
}

/// From the scheduler to a session.
#[derive(Debug)]
pub(crate) enum Order {
    /// The answer to [`Message::Want`].
    Urls { urls: Vec<Queued>, is_last: bool },
    /// The answer to [`Message::WantSample`].
    Sample(Option<Queued>),
    /// The lease holds until this local time.
    Renew(Timestamp),
    /// Another session or worker was asked to leave this host alone until then.
    Pause(Timestamp),
    /// The answer to [`Message::AskPause`] for the named host.
    OtherPause(String, Timestamp),
    /// The answer to [`Message::AskFirst`]: the URL, and the one that came before it, if any did.
    First { url: String, first: Option<String> },
    /// Carry out this job of a hook, ahead of the queue.
    Hook(Box<HookJob>),
    /// Other hosts are due, and this one has had its turn.
    MakeWay,
    /// Send nothing more: the run is stopping, or the lease cannot be relied on.
    Leave,
}

/// Why a host's URLs wait.
#[derive(Debug)]
pub(crate) struct Explanation {
    pub(super) wait: Option<WaitReason>,
    pub(super) reason: Reason,
}

/// From a session to the scheduler.
#[derive(Debug)]
pub(crate) enum Message {
    /// A URL has ended.
    Output(Box<Output>),
    /// This URL is about to end in a redirect.
    Redirected(String, Redirect),
    /// A URL goes back to the queue.
    Postponed(Box<Postponed>),
    /// These URLs have ended in answers that were not their own.
    Disowned(Vec<Answered>),
    /// The login no longer works for this origin.
    LoginLost(String),
    /// A request for the log. It names its host only if that is not the session's.
    Sent(Option<String>, LoggedRequest),
    /// The records of a request that is no page, for the archive.
    Evidence(Vec<u8>, Timestamp),
    /// The host's bytes, which hold a wish that must not be forgotten.
    State(Vec<u8>),
    /// The named host asks to be left alone until then.
    Pause(String, Timestamp),
    /// Asks until when the named host is paused.
    AskPause(String),
    /// Asks which URL stands for the page with this key.
    AskFirst { key: String, url: String },
    /// The job of a hook has ended.
    HookDone(Ticket, Result<Box<Fetched>, Unserved>),
    /// A redirect has led the job of a hook to another host.
    HookMoved(Ticket, Box<Job>),
    /// Asks for so many further URLs.
    Want(usize),
    /// Asks for one URL from this far into the queue, where 1 is its end.
    WantSample(f64),
    /// Why the host's URLs wait, or that they no longer do.
    Explain(Option<Explanation>),
    /// Whether the session only waits, for stalled requests or for its host.
    Idle(bool),
    /// The session has ended.
    Release(Release),
}

impl Message {
    /// Whether the scheduler must be woken for it. The others wait for its next round.
    pub(crate) fn is_urgent(&self) -> bool {
        !matches!(
            self,
            Self::Output(_)
                | Self::Redirected(..)
                | Self::Postponed(_)
                | Self::Sent(..)
                | Self::Evidence(..)
                | Self::Explain(_)
        )
    }
}
