#![doc = include_str!("../README.md")]
#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

use std::io;
use std::time::Duration;

use crawl_frontier::RedisHosts;
pub use crawl_frontier::{Error, ErrorKind};
use polite_fetch::{HostStore, Timestamp};

/// A [`HostStore`] in Redis.
#[derive(Debug)]
pub struct RedisPacing(RedisHosts);

impl RedisPacing {
    /// Connects to one server or a Cluster. All who give the same `name` share their hosts, and
    /// should have the same product token and delay.
    ///
    /// # Errors
    /// If Redis cannot be reached, or may evict keys.
    pub fn connect(url: &str, name: &str) -> Result<Self, Error> {
        RedisHosts::connect(url, name).map(Self)
    }
}

impl HostStore for RedisPacing {
    fn load(&self, host: &str) -> io::Result<(Vec<u8>, Timestamp)> {
        self.0.load(host).map(|(bytes, now)| (bytes, now.into())).map_err(io::Error::other)
    }

    fn swap(&self, host: &str, old: &[u8], new: &[u8], keep: Duration) -> io::Result<bool> {
        self.0.swap(host, old, new, keep).map_err(io::Error::other)
    }
}
