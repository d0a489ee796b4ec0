//! A connection to one crawl: its keys, its scripts, and what a worker remembers of it.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::LazyLock;
use std::time::SystemTime;

use foldhash::{HashMap, HashSet};

use super::clock::{Clock, Purpose};
use super::member::SHARDS;
use super::script::{Call, Script};
use super::server::{Keys, Server, check_name};
use super::version1::OLD_VERSION;
use crate::recent::Recent;
use crate::{Error, ErrorKind, Frontier, Result, Session};

/// The note that holds the version of the format.
pub(super) const FORMAT: &str = "format";
pub(super) const VERSION: &str = "2";

static SHARD: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("shard.lua")));
pub(super) static SCAN: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("scan.lua")));
static CRAWL: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("crawl.lua")));

/// The token of new leases, and how many of them each shard is asked for.
pub(super) type Wish = (u64, [usize; SHARDS]);

/// One run of one worker.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Worker {
    /// Its process number and a random part.
    pub name: String,
    /// When it was last heard of, by Redis's clock.
    pub last_seen: SystemTime,
    /// The pages that it has done, or has in hand.
    pub pages: u64,
}

/// A [`Frontier`] in Redis 7 or Valkey, on one server or a Cluster. Needs the `redis` feature.
///
/// Every change is one atomic script that is safe to repeat, and all times are Redis's. If its
/// clock jumps, the stored waits keep their length, and a running session's time goes on steadily.
#[derive(derive_more::Debug)]
#[debug("RedisFrontier({name:?})")]
pub struct RedisFrontier {
    pub(super) server: Server,
    pub(super) name: String,
    /// In the order that `shard.lua` takes them.
    pub(super) shard_keys: Vec<[String; 12]>,
    /// In the order that `crawl.lua` takes them, and then the seeds.
    pub(super) crawl_keys: [String; 4],
    pub(super) worker: String,
    pub(super) clock: Clock,
    pub(super) session: Option<Session>,
    /// URLs that Redis knows, with their depths and whether they go last, so that a site's navigation is
    /// sent once.
    pub(super) sent: Recent<(u32, bool)>,
    /// By host and token, the members that a lease holds.
    pub(super) out: HashMap<(String, u64), HashSet<Vec<u8>>>,
    /// That of a call to `lease` that failed, for the same call again.
    pub(super) unanswered: Option<Wish>,
    /// The token of a call to `lease_host` that failed.
    pub(super) unanswered_token: Option<u64>,
    /// How many hosts each shard had due, if a scan has just been made.
    pub(super) due: Option<Vec<usize>>,
    /// The seeds of the last notices. Announced again, they would be stored once for each worker.
    pub(super) heard: HashSet<String>,
    pub(super) seeds_noticed: usize,
    pub(super) nearer_noticed: [usize; SHARDS],
}

/// Each method fails if Redis cannot be reached.
#[allow(clippy::missing_errors_doc)]
impl RedisFrontier {
    /// Connects to the crawl called `name`, at `redis://[user:password@]host[:port][/database]`,
    /// or `rediss://` for TLS. For a Cluster, name any one node. It writes nothing.
    ///
    /// It refuses a server that may evict keys that never expire, and a crawl from a later version.
    pub fn connect(url: &str, name: &str) -> Result<Self> {
        check_name(name)?;
        let key = |tag: &dyn fmt::Display, part| format!("scrapekit:{{{name}:{tag}}}:{part}");
        let parts = [
            "seen", "queue", "due", "parked", "leases", "hosts", "tally", "nearer", "last",
            "firsts", "marks", "domains",
        ];
        let mut frontier = Self {
            server: Server::connect(url, Keys::Lasting)?,
            name: name.into(),
            shard_keys: (0..SHARDS).map(|shard| parts.map(|part| key(&shard, part))).collect(),
            crawl_keys: ["notes", "reserved", "workers", "seeds"].map(|part| key(&"crawl", part)),
            worker: format!("{}-{:012x}", std::process::id(), rand::random::<u64>() >> 16),
            clock: Clock::default(),
            session: None,
            sent: Recent::default(),
            out: HashMap::default(),
            unanswered: None,
            unanswered_token: None,
            due: None,
            heard: HashSet::default(),
            seeds_noticed: 0,
            nearer_noticed: [0; SHARDS],
        };
        match frontier.note(FORMAT)? {
            Some(version) if ![VERSION, OLD_VERSION].contains(&&*version) => {
                Err(Error::newer("the crawl in Redis", version, VERSION))
            }
            _ => Ok(frontier),
        }
    }

    /// What the server's settings lack for no URL to be lost.
    pub fn warnings(&self) -> &[String] {
        &self.server.warnings
    }

    /// Whether a worker has ever begun the crawl, or left a note for it.
    pub fn exists(&mut self) -> Result<bool> {
        self.server.command(redis::cmd("EXISTS").arg(&self.crawl_keys[0]))
    }

    /// Every run of a worker, by name.
    pub fn workers(&mut self) -> Result<Vec<Worker>> {
        self.refresh_time()?;
        let mut all = |key| self.server.command(redis::cmd("HGETALL").arg(key));
        let pages: BTreeMap<String, u64> = all(&self.crawl_keys[1])?;
        let seen = all(&self.crawl_keys[2])?;
        let worker = |(name, time)| Worker {
            pages: pages.get(&name).copied().unwrap_or(0),
            last_seen: self.clock.decode(time),
            name,
        };
        Ok(seen.into_iter().map(worker).collect())
    }

    /// Deletes this crawl's keys, and no others.
    pub fn delete(mut self) -> Result<()> {
        // The crawl's own keys go last, so that a deletion that is cut short can be repeated.
        for keys in self.shard_keys.iter().map(|keys| &keys[..]).chain([&self.crawl_keys[..]]) {
            self.server.command::<u64>(redis::cmd("UNLINK").arg(keys))?;
        }
        Ok(())
    }

    pub(super) fn ask_time(&mut self, purpose: Purpose) -> Result<SystemTime> {
        let time =
            self.clock.ask(&mut self.server, &self.crawl_keys[..3], &self.worker, purpose)?;
        time.ok_or_else(|| {
            let name = &self.name;
            let message =
                format!("the crawl {name} is gone from Redis: deleted, or lost in a restart");
            Error::new(ErrorKind::NotACrawl, message)
        })
    }

    /// Makes sure that there is a time to tell the shards.
    pub(super) fn refresh_time(&mut self) -> Result<()> {
        if self.clock.is_fresh() { Ok(()) } else { self.now().map(drop) }
    }

    pub(super) fn on_shard(&self, shard: usize, operation: &str) -> Call {
        Call::new(&SHARD, &self.shard_keys[shard]).arg((self.clock.earliest(), operation))
    }

    pub(super) fn on_crawl(&self, operation: &str, name: &str) -> Call {
        Call::new(&CRAWL, &self.crawl_keys[..3]).arg(operation).arg(name)
    }
}
