//! Time, and where it comes from.

use std::ops::{Add, Sub};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

/// A moment, in microseconds since the Unix epoch. Unlike an `Instant` it can be stored, and
/// shared between machines. Its arithmetic saturates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(from = "u64"))]
pub struct Timestamp(u64);

impl Timestamp {
    /// The epoch, which is always past.
    pub const ZERO: Self = Self(0);
    /// The last second of the year 9999, where all sums end.
    pub const MAX: Self = Self(253_402_300_799_000_000);

    /// The moment so many microseconds after the epoch.
    pub const fn from_micros(micros: u64) -> Self {
        if micros < Self::MAX.0 { Self(micros) } else { Self::MAX }
    }

    /// Microseconds since the epoch.
    pub fn as_micros(self) -> u64 {
        self.0
    }

    /// The time since `earlier`; zero if that is later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_micros(self.0.saturating_sub(earlier.0))
    }
}

/// Rounds up, so that no wait is ever shortened.
#[inline]
pub(crate) fn micros(duration: Duration) -> u64 {
    let fraction = duration.subsec_nanos().div_ceil(1000).into();
    duration.as_secs().saturating_mul(1_000_000).saturating_add(fraction)
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    #[inline]
    fn add(self, duration: Duration) -> Self {
        Self::from_micros(self.0.saturating_add(micros(duration)))
    }
}

impl Sub<Duration> for Timestamp {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(micros(duration)))
    }
}

impl From<u64> for Timestamp {
    fn from(micros: u64) -> Self {
        Self::from_micros(micros)
    }
}

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        Self::ZERO + time.duration_since(UNIX_EPOCH).unwrap_or_default()
    }
}

impl From<Timestamp> for SystemTime {
    fn from(time: Timestamp) -> Self {
        UNIX_EPOCH + time.since(Timestamp::ZERO)
    }
}

/// Tells the time and lets it pass.
pub trait Clock: Send + Sync {
    /// The time. It must not run backwards.
    fn now(&self) -> Timestamp;

    /// The date and time to tell others. Unlike `now`, it jumps when the clock is set or the machine
    /// has slept.
    fn time_of_day(&self) -> SystemTime {
        self.now().into()
    }

    /// Blocks the thread for `duration`.
    fn sleep(&self, duration: Duration);
}

/// Real time. It reads the wall clock once and counts on from there, so that setting the wall
/// clock shortens no wait.
#[derive(Clone, Copy, Debug, Default)]
pub struct SystemClock;

impl Clock for SystemClock {
    #[inline]
    fn now(&self) -> Timestamp {
        static START: LazyLock<(Timestamp, Instant)> =
            LazyLock::new(|| (SystemTime::now().into(), Instant::now()));
        START.0 + START.1.elapsed()
    }

    fn time_of_day(&self) -> SystemTime {
        SystemTime::now()
    }

    fn sleep(&self, duration: Duration) {
        std::thread::sleep(duration);
    }
}

/// A clock for tests: a sleep takes no real time, and is recorded. Clones share one time.
#[derive(Clone, Debug, Default)]
pub struct FakeClock(Arc<Mutex<FakeTime>>);

#[derive(Debug, Default)]
struct FakeTime {
    elapsed: Duration,
    sleeps: Vec<Duration>,
}

impl FakeClock {
    /// A clock that stands at the start of the year 2030.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lets time pass without recording a sleep.
    pub fn advance(&self, duration: Duration) {
        let mut time = self.time();
        time.elapsed = time.elapsed.saturating_add(duration);
    }

    /// All the time that has passed.
    pub fn elapsed(&self) -> Duration {
        self.time().elapsed
    }

    /// Every sleep so far, in order.
    pub fn sleeps(&self) -> Vec<Duration> {
        self.time().sleeps.clone()
    }

    fn time(&self) -> MutexGuard<'_, FakeTime> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Clock for FakeClock {
    fn now(&self) -> Timestamp {
        Timestamp(1_893_456_000_000_000) + self.elapsed()
    }

    fn sleep(&self, duration: Duration) {
        self.time().sleeps.push(duration);
        self.advance(duration);
    }
}
