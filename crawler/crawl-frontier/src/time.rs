//! Stores keep times as microseconds since the Unix epoch.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// The end of the year 9999, which every platform's `SystemTime` can hold.
pub(crate) const MAX: u64 = 253_402_300_799_000_000;

pub(crate) fn to_micros(time: SystemTime) -> u64 {
    span(time.duration_since(UNIX_EPOCH).unwrap_or_default())
}

pub(crate) fn from_micros(micros: u64) -> SystemTime {
    UNIX_EPOCH + Duration::from_micros(micros.min(MAX))
}

pub(crate) fn span(duration: Duration) -> u64 {
    u64::try_from(duration.as_micros()).unwrap_or(MAX).min(MAX)
}
