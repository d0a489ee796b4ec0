//! Hosts' bytes without a crawl, for fetchers that share their pacing.

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use super::script::{Call, Script};
use super::server::{Keys, Server, check_name};
use crate::time::from_micros;
use crate::{ErrorKind, Result};

static SWAP: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("swap.lua")));
static LOAD: LazyLock<Script> = LazyLock::new(|| {
    Script::new(
        "#!lua flags=no-writes\nlocal clock = redis.call('TIME')\nreturn { redis.call('GET', KEYS[1]) or '', clock[1] * 1000000 + clock[2] }",
    )
});

/// Opaque bytes for each host, in Redis, changed by compare-and-swap.
#[derive(derive_more::Debug)]
#[debug("RedisHosts({name:?})")]
pub struct RedisHosts {
    server: Mutex<Server>,
    name: String,
}

/// Each method fails if Redis cannot be reached.
#[allow(clippy::missing_errors_doc)]
impl RedisHosts {
    /// Connects as [`RedisFrontier::connect`](super::RedisFrontier::connect) does. All who give the
    /// same `name` share their hosts. These keys expire, so a `volatile-*` policy is refused too.
    pub fn connect(url: &str, name: &str) -> Result<Self> {
        check_name(name)?;
        Ok(Self { server: Mutex::new(Server::connect(url, Keys::Expiring)?), name: name.into() })
    }

    /// A host's bytes, empty if there are none, and the time by Redis.
    pub fn load(&self, host: &str) -> Result<(Vec<u8>, SystemTime)> {
        let (bytes, now) = self.server().call(&Call::new(&LOAD, &[self.key(host)]))?;
        Ok((bytes, from_micros(now)))
    }

    /// Replaces a host's bytes if they are still `old`, and says whether it did. They expire
    /// after `keep`.
    pub fn swap(&self, host: &str, old: &[u8], new: &[u8], keep: Duration) -> Result<bool> {
        let keys = [self.key(host), format!("{}:{:x}", self.key(host), rand::random::<u64>())];
        let keep = keep.as_millis().clamp(1, 1 << 50) as u64;
        let call = Call::new(&SWAP, &keys).arg(old).arg(new).arg(keep);
        let mut server = self.server();
        match server.call(&call) {
            // Only the reply may have been lost, and only the same call can find out.
            Err(error) if error.kind() == ErrorKind::Unavailable => server.call(&call),
            result => result,
        }
    }

    fn key(&self, host: &str) -> String {
        format!("scrapekit:{{{}:host:{host}}}", self.name)
    }

    fn server(&self) -> MutexGuard<'_, Server> {
        self.server.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
