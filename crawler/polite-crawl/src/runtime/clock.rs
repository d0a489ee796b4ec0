//! The store's time, without asking the store each time.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use polite_fetch::{Clock, SystemClock, Timestamp};

use crate::Result;
use crate::engine::Now;
use crate::store::Store;

/// Bounds on how far the store's clock is ahead of ours, in microseconds.
#[derive(Debug, Default)]
pub(super) struct StoreClock {
    least: AtomicI64,
    most: AtomicI64,
}

impl StoreClock {
    pub(super) fn now(&self) -> Now {
        let local = SystemClock.now();
        let shifted = |by: &AtomicI64| {
            Timestamp::from_micros(local.as_micros().saturating_add_signed(by.load(Relaxed)))
        };
        Now {
            local,
            earliest: shifted(&self.least),
            latest: shifted(&self.most),
            of_day: SystemClock.time_of_day().into(),
        }
    }

    /// Asks the store for its time. It had that time at some moment during the call.
    pub(super) fn synchronise(&self, store: &mut dyn Store) -> Result<()> {
        let asked = SystemClock.now();
        let Some(time) = store.own_time()?.map(Timestamp::from) else { return Ok(()) };
        let ahead_of = |ours: Timestamp| time.as_micros() as i64 - ours.as_micros() as i64;
        let measured = ahead_of(SystemClock.now())..ahead_of(asked);
        let narrowed =
            measured.start.max(self.least.load(Relaxed))..measured.end.min(self.most.load(Relaxed));
        // If the bounds cross, one clock has drifted or was set.
        let bounds = if narrowed.is_empty() { measured } else { narrowed };
        self.least.store(bounds.start, Relaxed);
        self.most.store(bounds.end, Relaxed);
        Ok(())
    }
}
