//! What fetchers that share their hosts ask of a store.

use std::io;
use std::time::Duration;

use host_throttle::Timestamp;

/// Keeps each host's pacing, pauses and robots.txt for several fetchers, so that together they
/// are as polite as one.
///
/// A domain is kept like a host with the name `*.DOMAIN`.
///
/// A store holds opaque bytes and does no arithmetic. While it fails, no request is sent; after
/// one time-out of that, a job fails with [`ErrorKind::Store`](crate::ErrorKind::Store). The calls may block.
pub trait HostStore: Send + Sync {
    /// A host's bytes, empty if there are none, and the time by the store's own clock.
    ///
    /// # Errors
    /// If the store cannot be reached.
    fn load(&self, host: &str) -> io::Result<(Vec<u8>, Timestamp)>;

    /// In one atomic step, replaces a host's bytes if they are still `old`, and says whether it
    /// did. They may be forgotten after `keep`.
    ///
    /// # Errors
    /// If the store cannot be reached.
    fn swap(&self, host: &str, old: &[u8], new: &[u8], keep: Duration) -> io::Result<bool>;

    /// The processes that use it, if it serves only those of this machine.
    ///
    /// Such a store is given only each host's pace, and each fetcher reads robots.txt for itself. A
    /// process that has ended holds no host. The store's calls must be quick, and while they fail, each
    /// fetcher keeps its own pace.
    fn processes(&self) -> Option<&dyn Processes> {
        None
    }
}

/// The processes that share a [`HostStore`] on one machine.
pub trait Processes {
    /// The number by which the others know this one.
    fn own(&self) -> u64;

    /// Whether the process with this number is still there.
    fn is_running(&self, process: u64) -> bool;
}
