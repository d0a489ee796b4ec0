//! Virtual time.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

use polite_fetch::Timestamp;
use rand::{RngExt, rngs::SmallRng};

pub(super) const START: Timestamp = Timestamp::from_micros(1_800_000_000_000_000);
pub(super) const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// The true time. The stores go by it, and the workers know it only roughly.
#[derive(Clone)]
pub(super) struct Clock(Arc<AtomicU64>);

impl Clock {
    pub(super) fn new() -> Self {
        Self(Arc::new(START.as_micros().into()))
    }

    pub(super) fn now(&self) -> Timestamp {
        Timestamp::from_micros(self.0.load(Relaxed))
    }

    pub(super) fn advance_to(&self, time: Timestamp) {
        self.0.fetch_max(time.as_micros(), Relaxed);
    }

    pub(super) fn for_store(&self) -> impl Fn() -> SystemTime + Send + 'static {
        let clock = self.clone();
        move || clock.now().into()
    }
}

/// A random time within a range of milliseconds.
pub(super) fn millis(random: &mut SmallRng, range: Range<u64>) -> Duration {
    Duration::from_micros(random.random_range(range.start * 1000..range.end * 1000))
}
