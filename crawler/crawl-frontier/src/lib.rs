#![doc = include_str!("../README.md")]
#![cfg_attr(not(feature = "folder"), allow(dead_code, reason = "the stores share their helpers"))]
#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

pub mod conformance;
mod entry;
mod error;
#[cfg(feature = "folder")]
mod folder;
mod frontier;
mod lease;
mod mark;
mod recent;
#[cfg(feature = "redis")]
mod redis;
mod time;
mod url;

#[cfg(feature = "redis")]
pub use self::redis::{RedisFrontier, RedisHosts, Worker};
pub use entry::Entry;
pub use error::{Error, ErrorKind, Result};
#[cfg(feature = "folder")]
pub use folder::{
    AnswerCount, Folder, FolderReader, HostSummary, LinkEntry, LoggedRequest, Upgrade, WaitingHost,
};
pub use frontier::{Counts, Frontier, Notice, Outlook, Session};
pub use lease::{Claim, Claimed, Lease, Postponed, Release, Renewal, Report};
pub use mark::Mark;
pub use url::{Link, Outcome, Queued, Visit, host_of};
