#![doc = include_str!("../README.md")]
//!
//! Items that these docs hide are for the other crates of this workspace, and no part of the API.
#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

use std::io;
use std::time::Duration;

use crawl_frontier::{ErrorKind, RedisHosts};
use polite_fetch::{HostStore, Timestamp};

/// Why [`RedisPacing::connect`] failed.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(crawl_frontier::Error);

impl Error {
    /// Whether the URL or the name is not valid, so that trying again is useless.
    pub fn is_invalid(&self) -> bool {
        self.0.kind() == ErrorKind::Invalid
    }

    /// The error as the crawler reports it.
    #[doc(hidden)]
    pub fn into_inner(self) -> crawl_frontier::Error {
        self.0
    }
}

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
        Ok(Self(RedisHosts::connect(url, name).map_err(Error)?))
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
