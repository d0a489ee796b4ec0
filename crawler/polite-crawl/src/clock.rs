//! The frontier's time, without asking the frontier each time.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use polite_fetch::{Clock, SystemClock, Timestamp};

/// Bounds on how far the store's clock is ahead of ours, in microseconds.
///
/// Decisions take the earliest time it can be, and the ends of requests the latest, so that the
/// uncertainty only ever lengthens a wait.
#[derive(Debug, Default)]
pub(crate) struct StoreClock {
    least: AtomicI64,
    most: AtomicI64,
}

impl StoreClock {
    pub(crate) fn earliest(&self) -> Timestamp {
        shifted(self.least.load(Relaxed))
    }

    pub(crate) fn latest(&self) -> Timestamp {
        shifted(self.most.load(Relaxed))
    }

    /// The store said `time` at some moment between `asked` and now.
    pub(crate) fn observe(&self, asked: Timestamp, time: Timestamp) {
        let ahead = |ours: Timestamp| time.as_micros() as i64 - ours.as_micros() as i64;
        let least = ahead(SystemClock.now());
        let most = ahead(asked);
        let narrowed = (least.max(self.least.load(Relaxed)), most.min(self.most.load(Relaxed)));
        // If the bounds cross, one clock has drifted or was set.
        let (least, most) = if narrowed.0 < narrowed.1 { narrowed } else { (least, most) };
        self.least.store(least, Relaxed);
        self.most.store(most, Relaxed);
    }
}

fn shifted(micros: i64) -> Timestamp {
    Timestamp::from_micros(SystemClock.now().as_micros().saturating_add_signed(micros))
}
