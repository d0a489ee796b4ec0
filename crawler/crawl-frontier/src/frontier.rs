//! What a crawler asks of a store.

use std::time::{Duration, SystemTime};

use crate::{Claim, Claimed, Entry, Lease, Link, Mark, Outcome, Renewal, Report, Result};

/// One worker's handle on the queue, the seen set and the hosts of a crawl.
///
/// The calls block, and take whole batches. After an error of the kind
/// [`Unavailable`](crate::ErrorKind::Unavailable), repeating the same call is safe, whether or not
/// it took effect. All times are by the store's clock.
pub trait Frontier: Send {
    /// Starts a worker's session. Whatever is parked, or postponed and not awaited, becomes due.
    /// So may a host that is not ready yet: its state tells the worker how long it must wait.
    ///
    /// If the clock is behind the store's last write, this crate's stores move their times back by
    /// the difference, but none inside a host's state.
    fn begin(&mut self, session: &Session) -> Result<()>;

    /// The store's time.
    fn now(&mut self) -> Result<SystemTime>;

    /// A note that the crawl's workers share, such as a setting.
    fn note(&mut self, name: &str) -> Result<Option<String>>;

    /// Keeps a note if there is none by that name, or if `replace`. Returns the one that stands.
    fn keep_note(&mut self, name: &str, value: &str, replace: bool) -> Result<String>;

    /// Tells every worker, present or future, of seeds, in the crawler's own words.
    fn announce(&mut self, seeds: &[String]) -> Result<()>;

    /// The notices that this handle has not yet returned. Some may come more than once.
    fn notices(&mut self) -> Result<Vec<Notice>>;

    /// Queues each link that is not to be skipped, unless its URL was queued before.
    fn add(&mut self, links: &[Link]) -> Result<()>;

    /// Takes pairs of a key and a URL, where all URLs with one key are one page. For each, returns the
    /// URL that came first, if that is another. A key is a URL of the same host, and counts as having
    /// come once it is queued.
    fn first_urls(&mut self, urls: &[(&str, &str)]) -> Result<Vec<Option<String>>>;

    /// Keeps each host's marks in their order, unless it has their content already, and returns the
    /// pages that stand. It stops once `most` of a list's own stand. It may forget old marks.
    fn keep_marks(&mut self, marks: &[(&str, Vec<Mark>)], most: usize) -> Result<Vec<Vec<u32>>>;

    /// Queues URLs again that a folder has as fetched, failed, or skipped in their turn, with no
    /// attempts used. Those that were [left](Entry::is_left) go last again.
    fn reopen(&mut self, pages: &[Entry]) -> Result<()>;

    /// Leases up to `hosts` hosts that are due, each with up to `urls` URLs.
    fn lease(&mut self, hosts: usize, urls: usize) -> Result<Vec<Lease>>;

    /// Leases the named host without URLs, whether or not it is due. `None` if it is leased already.
    fn lease_host(&mut self, host: &str) -> Result<Option<Lease>>;

    /// Takes reports, one to a lease. Each gets a renewal, or `None` if its lease is released or
    /// lost. Of a lost lease's report, only the links and the pause count.
    fn report(&mut self, reports: &[Report]) -> Result<Vec<Option<Renewal>>>;

    /// Takes claims on the named domains. One that cannot be granted gets `None`, and changes nothing.
    fn claim(&mut self, claims: &[(&str, Claim)]) -> Result<Vec<Option<Claimed>>>;

    /// Pauses a host, whoever holds it, and returns the longest pause that stands.
    fn pause(&mut self, host: &str, until: SystemTime) -> Result<SystemTime>;

    /// Asks that this session's share of the crawl's pages be `total`, so far as all sessions
    /// together stay within `limit`. Returns the share. Asking for less gives the rest back.
    fn reserve(&mut self, total: u64, limit: Option<u64>) -> Result<u64>;

    /// What is left to do.
    fn outlook(&mut self) -> Result<Outlook>;

    /// Says that this worker has no host and wants one, which stands for `term`. Zero takes it back.
    /// Returns how many other workers say so, for whom this one should give up some of its hosts.
    fn idle_workers(&mut self, term: Duration) -> Result<u64>;

    /// Makes all that was said so far outlast this process.
    fn commit(&mut self) -> Result<()>;
}

/// How a worker uses a frontier.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Session {
    /// How long a lease lasts without a report.
    pub term: Duration,
    /// Whether to give notice of shorter paths, which matter under a depth limit.
    pub watches_depth: bool,
}

impl Session {
    /// A session with leases of this term.
    pub fn new(term: Duration) -> Self {
        Self { term, watches_depth: false }
    }
}

/// News that may admit URLs which a worker has skipped.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Notice {
    /// A seed was [announced](Frontier::announce).
    Seed(String),
    /// A URL that was queued before has been found at this lesser depth.
    Nearer(String, u32),
}

/// How many URLs have each [`Outcome`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are the outcomes")]
pub struct Counts {
    pub fetched: u64,
    pub failed: u64,
    pub blocked: u64,
    pub skipped: u64,
    pub queued: u64,
}

impl Counts {
    /// The count for one outcome.
    pub fn of(&mut self, outcome: Outcome) -> &mut u64 {
        match outcome {
            Outcome::Fetched => &mut self.fetched,
            Outcome::Failed => &mut self.failed,
            Outcome::Blocked => &mut self.blocked,
            Outcome::Skipped => &mut self.skipped,
            Outcome::Queued => &mut self.queued,
        }
    }
}

/// The state of a whole crawl.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Outlook {
    /// Its URLs. A store need not count those that it was told to skip.
    pub counts: Counts,
    /// How many hosts are leased, by anyone.
    pub leased: u64,
    /// When a host can next be leased, awaited or not.
    pub next_due: Option<SystemTime>,
    /// The host that the crawl waits for first, and until when.
    pub awaited: Option<(String, SystemTime)>,
}
