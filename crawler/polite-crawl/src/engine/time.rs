//! The time, as the engine is told it.

use polite_fetch::Timestamp;
use polite_fetch::protocol::TimeRange;

/// Pacing goes by the store's clock, which all workers share. If that store is Redis, its time is
/// known only within a range.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Now {
    /// This process's own clock, for turns, ticks and the term of a lease.
    pub(crate) local: Timestamp,
    /// The earliest that it can be in the store. Requests are decided by this, so none is early.
    pub(crate) earliest: Timestamp,
    /// The latest that it can be in the store. Waits count from this, so none is short.
    pub(crate) latest: Timestamp,
    /// The date for a page and its records. Unlike the others, it follows the machine's clock.
    pub(crate) of_day: Timestamp,
}

impl From<Now> for TimeRange {
    fn from(Now { earliest, latest, .. }: Now) -> Self {
        Self { earliest, latest }
    }
}

impl Now {
    /// The local time at which the store's clock has surely reached `time`.
    pub(super) fn to_local(self, time: Timestamp) -> Timestamp {
        self.local + time.since(self.earliest)
    }
}
