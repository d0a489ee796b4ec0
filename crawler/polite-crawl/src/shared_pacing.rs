//! One Redis for the pacing of many fetchers.

use std::io;
use std::time::Duration;

use polite_fetch::{HostStore, Timestamp};

use crate::Result;

/// Lets fetchers in any number of processes share pacing, pauses and robots.txt, without a crawl.
/// Needs the `redis` feature. The crate `polite-redis` has the same without the crawler.
///
/// ```no_run
/// use polite_crawl::{RedisPacing, polite_fetch::AsyncFetcher};
///
/// let shared = RedisPacing::connect("redis://127.0.0.1/", "my-workers")?;
/// let fetcher = AsyncFetcher::builder("mybot/2.1").host_store(shared).build_async()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct RedisPacing(polite_redis::RedisPacing);

impl RedisPacing {
    /// Connects to one server or a Cluster. All who give the same `name` share their hosts, and
    /// should have the same product token and delay.
    ///
    /// # Errors
    /// If Redis cannot be reached, or may evict keys.
    pub fn connect(url: &str, name: &str) -> Result<Self> {
        Ok(Self(
            polite_redis::RedisPacing::connect(url, name)
                .map_err(polite_redis::Error::into_inner)?,
        ))
    }
}

impl HostStore for RedisPacing {
    fn load(&self, host: &str) -> io::Result<(Vec<u8>, Timestamp)> {
        self.0.load(host)
    }

    fn swap(&self, host: &str, old: &[u8], new: &[u8], keep: Duration) -> io::Result<bool> {
        self.0.swap(host, old, new, keep)
    }
}
