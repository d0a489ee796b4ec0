//! The embedded store: SQLite in a folder.

mod backlog;
mod database;
mod domains;
mod hosts;
mod reader;
mod requests;
mod urls;

use std::fmt;
use std::fs::File;
use std::path::Path;
use std::time::{Instant, SystemTime};

use foldhash::HashMap;

use crate::recent::Recent;
use crate::time::{from_micros, to_micros};
use crate::{
    Counts, Frontier, Lease, Link, Notice, Outcome, Outlook, Renewal, Report, Result, Session,
};
use backlog::Backlog;
use database::Database;
use hosts::Held;
pub use reader::{Entry, FolderReader, HostSummary};

pub use requests::LoggedRequest;

/// A crawl's folder, open for writing: the record of every URL, link and request, and a
/// [`Frontier`] for one process.
///
/// All that is said between two [commits](Frontier::commit) is one transaction. After an error,
/// drop the folder and open it again. Its memory follows the leased hosts, not the URLs seen.
pub struct Folder {
    database: Database,
    _lock: File,
    clock: Box<dyn Fn() -> SystemTime + Send>,
    /// `None` until it begins as a frontier. Until then it queues nothing.
    session: Option<Session>,
    counts: Counts,
    /// The pages of earlier sessions.
    pages_before: u64,
    urls: Recent<urls::Known>,
    host_ids: Recent<i64>,
    new_in_queue: Backlog<5>,
    new_requests: Backlog<8>,
    leases: HashMap<String, Held>,
    tokens: u64,
    /// The hosts that have got URLs since they were last scheduled.
    grown: HashMap<i64, String>,
    seeds_noticed: i64,
    nearer: Vec<Notice>,
    /// The number of the last URL whose host `hosts_under` has indexed.
    last_indexed: i64,
}

impl Folder {
    /// Opens the crawl in `dir`, or starts one if the folder is empty or missing.
    ///
    /// # Errors
    /// If the folder is busy, damaged, foreign or from a later version. It is then not changed.
    pub fn open(dir: impl AsRef<Path>) -> Result<Self> {
        let (database, lock) = Database::open(dir.as_ref())?;
        // Setting the wall clock during a crawl must shorten no wait.
        let wall = SystemTime::now();
        let start = Instant::now();
        Ok(Self {
            counts: database.counts()?,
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

    /// Makes each commit wait for the disk. A folder that only keeps the record for another
    /// frontier needs that: otherwise a power cut could lose what that frontier counts as done.
    ///
    /// # Errors
    /// If something is not yet committed.
    pub fn sync_each_commit(&mut self) -> Result<()> {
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

    fn micros(&self) -> u64 {
        to_micros((self.clock)())
    }
}

impl Frontier for Folder {
    fn begin(&mut self, session: &Session) -> Result<()> {
        self.session = Some(session.clone());
        self.pages_before = self.counts.fetched + self.counts.failed;
        self.wake()
    }

    fn now(&mut self) -> Result<SystemTime> {
        Ok((self.clock)())
    }

    fn note(&mut self, name: &str) -> Result<Option<String>> {
        self.database.note(name)
    }

    fn keep_note(&mut self, name: &str, value: &str, replace: bool) -> Result<String> {
        if !replace && let Some(standing) = self.note(name)? {
            return Ok(standing);
        }
        self.database.write("INSERT OR REPLACE INTO notes VALUES (?, ?)", [name, value])?;
        Ok(value.into())
    }

    fn announce(&mut self, seeds: &[String]) -> Result<()> {
        seeds.iter().try_for_each(|seed| {
            self.database.write("INSERT OR IGNORE INTO seeds (seed) VALUES (?)", [seed]).map(drop)
        })
    }

    fn notices(&mut self) -> Result<Vec<Notice>> {
        let sql = "SELECT id, seed FROM seeds WHERE id > ? ORDER BY id";
        let seeds = self.database.rows(sql, [self.seeds_noticed], |row| row.try_into())?;
        self.seeds_noticed = seeds.last().map_or(self.seeds_noticed, |(id, _)| *id);
        Ok(seeds
            .into_iter()
            .map(|(_, seed)| Notice::Seed(seed))
            .chain(self.nearer.drain(..))
            .collect())
    }

    fn add(&mut self, links: &[Link]) -> Result<()> {
        links.iter().try_for_each(|link| self.link(link, None).map(drop))?;
        self.schedule_grown()
    }

    fn lease(&mut self, hosts: usize, urls: usize) -> Result<Vec<Lease>> {
        self.lease_due(hosts, urls)
    }

    fn report(&mut self, reports: &[Report]) -> Result<Vec<Option<Renewal>>> {
        self.lapse()?;
        // All links are in before any URL is handed out, so that an empty renewal means it.
        let valid: Vec<bool> =
            reports.iter().map(|report| self.take_report(report)).collect::<Result<_>>()?;
        let answer = |(report, valid)| {
            if valid { self.answer_report(report) } else { Ok(None) }
        };
        let renewals = reports.iter().zip(valid).map(answer).collect::<Result<_>>()?;
        self.schedule_grown()?;
        Ok(renewals)
    }

    fn pause(&mut self, host: &str, until: SystemTime) -> Result<SystemTime> {
        let id = self.host_id(host)?;
        self.pause_host(id, to_micros(until)).map(from_micros)
    }

    fn reserve(&mut self, total: u64, limit: Option<u64>) -> Result<u64> {
        Ok(limit.map_or(total, |limit| total.min(limit.saturating_sub(self.pages_before))))
    }

    fn outlook(&mut self) -> Result<Outlook> {
        self.lapse()?;
        let first = |awaited| -> Result<Option<(String, SystemTime)>> {
            let sql = "SELECT name, due FROM hosts WHERE awaited = ? AND due IS NOT NULL ORDER BY due LIMIT 1";
            self.database.row(sql, [awaited], |row| Ok((row.get(0)?, from_micros(row.get(1)?))))
        };
        let awaited = first(true)?;
        let parked = first(false)?;
        let next_due = awaited.iter().chain(&parked).map(|(_, due)| *due).min();
        Ok(Outlook { counts: self.counts, leased: self.leases.len() as u64, next_due, awaited })
    }

    fn commit(&mut self) -> Result<()> {
        self.new_in_queue.flush(&self.database)?;
        self.new_requests.flush(&self.database)?;
        if !self.database.in_transaction() {
            return Ok(());
        }
        for outcome in Outcome::ALL {
            let urls = *self.counts.of(outcome);
            self.database
                .write("INSERT OR REPLACE INTO counts VALUES (?, ?)", (outcome as u8, urls))?;
        }
        self.database.script("COMMIT")
    }
}

impl fmt::Debug for Folder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Folder").field("counts", &self.counts).finish_non_exhaustive()
    }
}
