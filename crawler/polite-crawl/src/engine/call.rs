//! What the scheduler asks of the store, and what comes back.

use std::time::Duration;

use crawl_frontier::{Lease, LoggedRequest, Outlook, Renewal, Report};
use polite_fetch::Timestamp;
use polite_fetch::protocol::Answered;

use super::message::{Order, SessionId};
use crate::Reason;
use crate::page::Output;

/// A report whose visits are still to be made, by storing its outputs.
#[derive(Debug)]
pub(crate) struct Draft {
    pub(crate) report: Report,
    pub(crate) outputs: Vec<Output>,
    /// To be queued again after the report.
    pub(crate) disowned: Vec<Answered>,
}

/// Calls are carried out in order. A reply is handled before the next action is taken.
#[derive(Debug)]
pub(crate) enum Call {
    /// Adds a request to the named host's log.
    Log(String, LoggedRequest),
    /// Adds records that belong to no page to the archive.
    Archive(Vec<u8>, Timestamp),
    /// Pauses the named host.
    Pause(String, Timestamp),
    /// Records why the named host's URLs stay queued, or that they no longer do.
    Explain(String, Option<Reason>),
    /// Records that the login no longer works for this origin.
    LoseLogin(String),
    /// Replies with [`Reply::Order`].
    AskPause(SessionId, String),
    /// Likewise.
    AskFirst { session: SessionId, key: String, url: String },
    /// Replies with [`Reply::HostLease`].
    LeaseHost(String),
    /// Replies with [`Reply::Renewals`].
    Report(Vec<Draft>),
    /// Queues a URL that was fetched once more. Only a crawl with one worker can.
    QueueAgain(String),
    /// Takes in new seeds and shorter paths, and replies with [`Reply::Outlook`].
    Survey,
    /// Replies with [`Reply::Reserved`].
    Reserve { total: u64, limit: Option<u64> },
    /// Replies with [`Reply::Leases`].
    Lease { hosts: usize, urls: usize },
    /// Says for how long this worker counts as idle, and replies with [`Reply::IdleWorkers`].
    IdleWorkers(Duration),
    /// Makes the leases, pauses and hosts' bytes durable.
    CommitFrontier,
    /// Makes everything durable.
    Commit,
}

#[derive(Debug)]
pub(crate) enum Reply {
    Order(SessionId, Order),
    HostLease(Option<Lease>),
    Renewals(Vec<Option<Renewal>>),
    Outlook(Outlook),
    Reserved(u64),
    Leases(Vec<Lease>),
    IdleWorkers(u64),
}
