//! Where a crawl stands, and how a run ended.

use std::path::PathBuf;
use std::time::Duration;

use crawl_frontier::Counts;
use polite_fetch::WaitReason;

use crate::Reason;

/// Where a crawl stands.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Progress {
    /// The URLs of the whole crawl, over all runs and workers. The skipped ones are this folder's.
    pub counts: Counts,
    /// The pages that this run has fetched or failed.
    pub pages: u64,
    /// The hosts that this run is asking now.
    pub hosts: usize,
    /// The host that the crawl waits for first, and how long.
    pub waiting_for: Option<(String, Duration)>,
    /// Why that host waits, if this run has found it to be more than its usual delay.
    pub wait_reason: Option<WaitReason>,
    /// Why the frontier cannot be reached, while it cannot.
    pub outage: Option<String>,
    /// The host with the longest delay among those that this run has asked lately, and that delay.
    pub pace: Option<(String, Duration)>,
    /// As in [`Summary::set_aside`], from the start of the run.
    pub set_aside: Option<PathBuf>,
}

/// A setting in which a run differs from the last one in its folder.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SettingChange {
    /// The name of its method on [`CrawlBuilder`](crate::CrawlBuilder).
    pub name: &'static str,
    /// Its value in the last run, in words.
    pub before: String,
    /// Its value in this run.
    pub now: String,
}

/// Why a run ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum End {
    /// Nothing more can be done now. URLs may still be queued, for hosts that are down, refuse us,
    /// ask for a long wait, or have reached their own page limit.
    #[default]
    Finished,
    /// The page limit is reached.
    PageLimit,
    /// The time limit is reached.
    TimeLimit,
    /// It was [stopped](crate::Handle::stop).
    Stopped,
}

/// How a run went.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// Why it ended.
    pub end: End,
    /// As in [`Progress::counts`].
    pub counts: Counts,
    /// The pages that it fetched or failed.
    pub pages: u64,
    /// How long it took.
    pub elapsed: Duration,
    /// URLs of a seed's host stay queued for an outage, a refusal, an unreachable robots.txt or too
    /// long a wait. A later run goes on with them.
    pub is_cut_short: bool,
    /// The hosts that it left waiting, each with the reason. It names up to 10,000.
    pub waiting_hosts: Vec<(String, Reason)>,
    /// The reason for each origin that it left alone, since it lacked the login of an earlier run.
    pub missing_logins: Vec<Reason>,
    /// The origins that it left, since its login no longer works there.
    pub lost_logins: Vec<String>,
    /// What else the user should know, such as a header that earlier runs had.
    pub remarks: Vec<String>,
    /// The redirect loops that set cookies, if its fetcher keeps none. A jar may get through them.
    pub cookie_loops: u64,
    /// The folder to which it moved the end of the archive, because the database did not know those
    /// records. That happens when `crawl.db` was copied without its `-wal`.
    pub set_aside: Option<PathBuf>,
}
