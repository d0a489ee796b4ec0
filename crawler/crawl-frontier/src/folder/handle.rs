//! An open folder, and what it keeps in memory.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use foldhash::HashMap;

use super::backlog::Backlog;
use super::database::Database;
use super::tally::Tally;
use super::version1::{self, Upgrade};
use crate::recent::Recent;
use crate::time::to_micros;
use crate::{Counts, Entry, Link, Notice, Outcome, Result, Session};

/// A lease. Only its existence is on disk: no lease outlives the process.
pub(super) struct Held {
    pub(super) host: i64,
    pub(super) token: u64,
    pub(super) expires: u64,
    /// The URLs handed out, with their lane and rank. They stay in the queue until they end.
    pub(super) out: HashMap<i64, (u8, u64)>,
}

/// What is needed to see that a link changes nothing. A copy in the cache may be behind: the
/// URL may have ended since, but has become neither deeper nor skipped, unless it went last.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Known {
    pub(super) id: i64,
    pub(super) outcome: Outcome,
    pub(super) depth: u32,
    pub(super) settled: bool,
    /// It goes last, or is left.
    pub(super) is_last: bool,
    pub(super) is_left: bool,
}

impl Known {
    pub(super) fn is_changed_by(&self, link: &Link) -> bool {
        let promotes = self.is_last && !link.is_last;
        match self.outcome {
            _ if link.unfollowed => false,
            Outcome::Skipped if self.is_left => promotes && link.skip.is_none(),
            Outcome::Skipped => link.skip.is_none() || link.depth < self.depth || self.settled,
            _ => (link.depth < self.depth || promotes) && link.skip.is_none(),
        }
    }
}

/// A crawl's folder, open for writing: the record of every URL, link and request, and a
/// [`Frontier`](crate::Frontier) for one process.
///
/// All that is said between two [commits](crate::Frontier::commit) is one transaction. After an error,
/// drop the folder and open it again. Its memory follows the leased hosts, not the URLs seen.
#[derive(derive_more::Debug)]
#[debug("Folder({counts:?})")]
pub struct Folder {
    pub(super) database: Database,
    _lock: File,
    pub(super) clock: Box<dyn Fn() -> SystemTime + Send>,
    /// `None` until it begins as a frontier. Until then it queues nothing.
    pub(super) session: Option<Session>,
    pub(super) counts: Counts,
    /// The pages of earlier sessions.
    pub(super) pages_before: u64,
    pub(super) urls: Recent<Known>,
    pub(super) host_ids: Recent<i64>,
    pub(super) new_in_queue: Backlog<5>,
    pub(super) new_requests: Backlog<8>,
    pub(super) leases: HashMap<String, Held>,
    pub(super) tokens: u64,
    /// The hosts that have got URLs since they were last scheduled.
    pub(super) grown: HashMap<i64, String>,
    pub(super) seeds_noticed: i64,
    pub(super) nearer: Vec<Notice>,
    /// The number of the last URL whose host `hosts_under` has indexed.
    pub(super) last_indexed: i64,
    pub(super) tally: Tally,
    /// Some page is known by another URL than its key.
    pub(super) has_firsts: bool,
}

impl Folder {
    /// Opens the crawl in `dir`, or starts one if the folder is empty or missing.
    ///
    /// # Errors
    /// If the folder is busy, damaged, foreign or from a later version. It is then not changed.
    pub fn open(dir: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(dir, None)
    }

    /// The same, for a crawler whose own data has changed its form. A folder of an earlier format
    /// version is rewritten in the transaction that the first commit ends.
    ///
    /// # Errors
    /// Those of [`open`](Self::open).
    pub fn open_with(dir: impl AsRef<Path>, upgrade: Option<Arc<dyn Upgrade>>) -> Result<Self> {
        let (database, lock) = Database::open(dir.as_ref())?;
        version1::migrate(&database, upgrade)?;
        // Setting the wall clock during a crawl must shorten no wait.
        let wall = SystemTime::now();
        let start = Instant::now();
        Ok(Self {
            counts: database.counts()?,
            tally: Tally::default(),
            has_firsts: database.value::<u8>("SELECT 1 FROM firsts", ())?.is_some(),
            database,
            _lock: lock,
            clock: Box::new(move || wall + start.elapsed()),
            session: None,
            pages_before: 0,
            urls: Recent::default(),
            host_ids: Recent::default(),
            new_in_queue: Backlog::new("queue"),
            new_requests: Backlog::new("requests"),
            leases: HashMap::default(),
            tokens: 0,
            grown: HashMap::default(),
            seeds_noticed: 0,
            nearer: Vec::new(),
            last_indexed: 0,
        })
    }

    /// Replaces real time.
    #[must_use]
    pub fn with_clock(self, clock: impl Fn() -> SystemTime + Send + 'static) -> Self {
        Self { clock: Box::new(clock), ..self }
    }

    /// Commits, and makes each later commit wait for the disk. A folder that only keeps the record for another
    /// frontier needs that: otherwise a power cut could lose what that frontier counts as done.
    ///
    /// # Errors
    /// If the folder cannot be written.
    pub fn sync_each_commit(&mut self) -> Result<()> {
        crate::Frontier::commit(self)?;
        self.database.script("PRAGMA synchronous = FULL")
    }

    /// How many of its URLs have each outcome.
    pub fn counts(&self) -> Counts {
        self.counts
    }

    /// The entry for a URL, committed or not.
    ///
    /// # Errors
    /// If the folder cannot be read.
    pub fn entry(&self, url: &str) -> Result<Option<Entry>> {
        Entry::find(&self.database, url)
    }

    pub(super) fn micros(&self) -> u64 {
        to_micros((self.clock)())
    }
}
