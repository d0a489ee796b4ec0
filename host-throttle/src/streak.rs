//! Failures in a row.

use std::time::Duration;

use crate::clock::{Timestamp, micros};
use crate::pacing::Pacing;

/// One more than a URL's usual attempts, so that a single broken URL makes no long streak.
const LONG: u32 = 5;
/// From this many failures on, the next URL is taken from elsewhere in the queue.
const SUSPICIOUS: u32 = 3;

/// A host's failures in a row, and the back-off that they have caused. It goes beside the host's
/// [`HostState`](crate::HostState). When the host answers again, start from the default.
///
/// ```
/// use host_throttle::{Pacing, Streak, Timestamp};
/// use std::time::Duration;
///
/// let now = Timestamp::from_micros(1);
/// let mut streak = Streak::default();
/// while !streak.is_long() {
///     streak = streak.fail(now);
/// }
/// streak = streak.back_off(&Pacing::default(), now, now, Duration::ZERO);
/// assert_eq!(streak.ready_at(), now + Duration::from_secs(1));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[must_use]
#[doc(hidden)]
pub struct Streak {
    failures: u32,
    began: Timestamp,
    /// In microseconds.
    backoff: u64,
    /// Where the back-off runs from.
    backed_off: Timestamp,
}

impl Streak {
    /// The length of [`to_bytes`](Self::to_bytes).
    pub const BYTES: usize = 32;

    /// How many failures there have been.
    pub fn failures(&self) -> u32 {
        self.failures
    }

    /// The time of the first.
    pub fn began(&self) -> Timestamp {
        self.began
    }

    /// Whether there are five or more, which is too many to blame on one URL.
    pub fn is_long(&self) -> bool {
        self.failures >= LONG
    }

    /// The present back-off.
    pub fn backoff(&self) -> Duration {
        Duration::from_micros(self.backoff)
    }

    /// When the back-off will have passed.
    pub fn ready_at(&self) -> Timestamp {
        self.backed_off + self.backoff()
    }

    /// From the third failure on: how far into the host's queue to take the next URL from, where 1
    /// is its end. The places go 1, 1/2, 1/4, 3/4 and so on, so that they soon leave no wide gap.
    pub fn elsewhere(&self) -> Option<f64> {
        Some(match self.failures.checked_sub(SUSPICIOUS)? {
            0 => 1.0,
            step => f64::from(step.reverse_bits()) / f64::from(u32::MAX),
        })
    }

    /// Counts a failure.
    pub fn fail(self, now: Timestamp) -> Self {
        let began = if self.failures == 0 { now } else { self.began };
        Self { failures: self.failures.saturating_add(1), began, ..self }
    }

    /// Starts the back-off or doubles it, to `at_least` that. A request that was `sent` before the
    /// last doubling tells nothing new, and only makes the back-off count from `now`.
    pub fn back_off(
        self,
        pacing: &Pacing,
        sent: Timestamp,
        now: Timestamp,
        at_least: Duration,
    ) -> Self {
        let factor = if sent < self.backed_off { 1 } else { 2 };
        let least = micros(pacing.first_backoff.max(at_least));
        let backoff = self.backoff.saturating_mul(factor).max(least);
        Self { backoff: backoff.min(micros(pacing.max_backoff)), ..self.renew(now) }
    }

    /// Makes the back-off count from `now`.
    pub fn renew(self, now: Timestamp) -> Self {
        Self { backed_off: self.backed_off.max(now), ..self }
    }

    /// Counts its length in time from `time`, if it began before that.
    pub fn restart(self, time: Timestamp) -> Self {
        Self { began: self.began.max(time), ..self }
    }

    /// Moves its times back, after the clock was set back `by` that much.
    pub fn rewind(self, by: Duration) -> Self {
        Self { began: self.began - by, backed_off: self.backed_off - by, ..self }
    }

    /// A form for storage, which every later version will read.
    pub fn to_bytes(&self) -> [u8; Self::BYTES] {
        let words = [
            self.failures.into(),
            self.began.as_micros(),
            self.backoff,
            self.backed_off.as_micros(),
        ];
        std::array::from_fn(|at| words[at / 8].to_le_bytes()[at % 8])
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    pub fn from_bytes(bytes: &[u8; Self::BYTES]) -> Self {
        let word = |at| u64::from_le_bytes(bytes.as_chunks::<8>().0[at]);
        Self {
            failures: u32::try_from(word(0)).unwrap_or(u32::MAX),
            began: Timestamp::from_micros(word(1)),
            backoff: word(2),
            backed_off: Timestamp::from_micros(word(3)),
        }
    }
}
