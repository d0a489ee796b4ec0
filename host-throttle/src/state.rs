//! The arithmetic of pacing, apart from any storage.

use std::time::Duration;

use crate::clock::{Timestamp, micros};
use crate::pacing::Pacing;

/// What an answer says about a host's load.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Signal {
    /// It coped: the back-off halves.
    Success,
    /// It is struggling: the back-off starts, or doubles.
    Overloaded,
    /// Nothing either way.
    Neutral,
}

/// Why a host may not be asked now.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub enum NotYet {
    /// Come back after this long.
    #[error("the host is ready in {0:?}")]
    Wait(Duration),
    /// It has all the requests in flight that it may. Come back when one has ended.
    #[error("the host is busy")]
    Busy,
}

/// Which of a host's waits ends last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[doc(hidden)]
pub enum WaitCause {
    /// The configured delay.
    Delay,
    /// The delay that the host asked for.
    CrawlDelay,
    /// The back-off.
    Backoff,
    /// A pause.
    Pause,
}

/// All that pacing knows of one host. Every transition is pure, and is told the time.
///
/// Waits overlap and never add up: the host is ready at the latest of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[must_use]
pub struct HostState {
    /// Where the interval runs from; zero before the first request.
    last: Timestamp,
    paused_until: Timestamp,
    /// In microseconds, as is the back-off, to keep the value small.
    crawl_delay: u64,
    backoff: u64,
    in_flight: u32,
}

impl HostState {
    /// The length of [`to_bytes`](Self::to_bytes).
    pub const BYTES: usize = 40;

    /// The largest of the configured delay, the host's own and its back-off.
    #[inline]
    pub fn interval(&self, pacing: &Pacing) -> Duration {
        pacing.delay.max(Duration::from_micros(self.crawl_delay.max(self.backoff)))
    }

    /// When the interval and any pause will have passed.
    #[inline]
    pub fn ready_at(&self, pacing: &Pacing) -> Timestamp {
        match self.last {
            Timestamp::ZERO => self.paused_until,
            last => self.paused_until.max(last + self.interval(pacing)),
        }
    }

    /// The wait that sets [`ready_at`](Self::ready_at). Of those that end together, it names a
    /// pause first, then the configured delay, then the host's own.
    #[doc(hidden)]
    pub fn wait_cause(&self, pacing: &Pacing) -> WaitCause {
        let after = |interval| match self.last {
            Timestamp::ZERO => Timestamp::ZERO,
            last => last + interval,
        };
        let waits = [
            (WaitCause::Backoff, after(self.backoff())),
            (WaitCause::CrawlDelay, after(self.crawl_delay())),
            (WaitCause::Delay, after(pacing.delay)),
            (WaitCause::Pause, self.paused_until),
        ];
        waits.into_iter().max_by_key(|(_, end)| *end).map_or(WaitCause::Pause, |(cause, _)| cause)
    }

    /// Where the interval runs from. It is zero before the first request.
    #[doc(hidden)]
    pub fn last_used(&self) -> Timestamp {
        self.last
    }

    /// Until when the host asked to be left alone.
    pub fn paused_until(&self) -> Timestamp {
        self.paused_until
    }

    /// The delay that the host asked for.
    pub fn crawl_delay(&self) -> Duration {
        Duration::from_micros(self.crawl_delay)
    }

    /// The present back-off.
    pub fn backoff(&self) -> Duration {
        Duration::from_micros(self.backoff)
    }

    /// How many requests are in flight.
    pub fn in_flight(&self) -> u32 {
        self.in_flight
    }

    /// Whether forgetting the host would shorten no wait. A back-off is remembered for its cap
    /// after the host is ready, and the host's own delay for a day.
    pub fn is_idle(&self, pacing: &Pacing, now: Timestamp) -> bool {
        let memory = match (self.crawl_delay, self.backoff) {
            (0, 0) => Duration::ZERO,
            (0, _) => pacing.max_backoff,
            _ => Duration::from_secs(24 * 60 * 60),
        };
        let unused_delay = self.crawl_delay > 0 && self.last == Timestamp::ZERO;
        self.in_flight == 0 && !unused_delay && self.ready_at(pacing) + memory <= now
    }

    /// Starts a request.
    ///
    /// # Errors
    /// If it is too early, or the host is busy.
    #[inline]
    pub fn acquire(self, pacing: &Pacing, now: Timestamp) -> Result<Self, NotYet> {
        let started = self.start(pacing, self.ready_at(pacing), now)?;
        Ok(Self { last: now.max(Timestamp::from_micros(1)), ..started })
    }

    /// Counts the interval from `time`, if that is later. Use it where a request may have left
    /// later than the time that [`acquire`](Self::acquire) was told.
    #[doc(hidden)]
    pub fn count_from(self, time: Timestamp) -> Self {
        Self { last: self.last.max(time), ..self }
    }

    /// Ends a request that [`acquire`](Self::acquire) started.
    #[inline]
    pub fn release(self, pacing: &Pacing, now: Timestamp, signal: Signal) -> Self {
        let from_the_end = pacing.per_host == 1 || signal == Signal::Overloaded;
        let last = if from_the_end { self.last.max(now) } else { self.last };
        Self { last, ..self.release_exempt(pacing, signal) }
    }

    /// Starts a request that neither waits for an interval nor starts one, such as that for
    /// robots.txt.
    ///
    /// # Errors
    /// If the host is paused or busy.
    pub fn acquire_exempt(self, pacing: &Pacing, now: Timestamp) -> Result<Self, NotYet> {
        self.start(pacing, self.paused_until, now)
    }

    /// Ends a request that [`acquire_exempt`](Self::acquire_exempt) started.
    #[inline]
    pub fn release_exempt(self, pacing: &Pacing, signal: Signal) -> Self {
        let first = micros(pacing.first_backoff);
        let backoff = match signal {
            Signal::Overloaded => {
                self.backoff.saturating_mul(2).max(first).min(micros(pacing.max_backoff))
            }
            // Halving alone would never reach zero.
            Signal::Success if self.backoff <= first / 8 => 0,
            Signal::Success => self.backoff / 2,
            Signal::Neutral => self.backoff,
        };
        Self { backoff, in_flight: self.in_flight.saturating_sub(1), ..self }
    }

    /// Pauses the whole host. A longer pause that is already there stays.
    pub fn pause(self, until: Timestamp) -> Self {
        Self { paused_until: self.paused_until.max(until), ..self }
    }

    /// Remembers the delay that the host asks for. It also lengthens the interval under way.
    pub fn with_crawl_delay(self, delay: Duration) -> Self {
        Self { crawl_delay: micros(delay), ..self }
    }

    /// Replaces the back-off.
    #[doc(hidden)]
    pub fn with_backoff(self, backoff: Duration) -> Self {
        Self { backoff: micros(backoff), ..self }
    }

    /// Moves its times back, after the clock was set back `by` that much.
    #[doc(hidden)]
    pub fn rewind(self, by: Duration) -> Self {
        Self { last: self.last - by, paused_until: self.paused_until - by, ..self }
    }

    /// Takes over from a holder that vanished, and may have sent a request at any time up to
    /// `now`: nothing is in flight any more, and the host waits one interval.
    pub fn recover(self, now: Timestamp) -> Self {
        Self { last: self.last.max(now), in_flight: 0, ..self }
    }

    /// A form for storage, which every later version will read.
    pub fn to_bytes(&self) -> [u8; Self::BYTES] {
        let last = self.last.as_micros();
        let paused = self.paused_until.as_micros();
        let words = [last, paused, self.crawl_delay, self.backoff, self.in_flight.into()];
        std::array::from_fn(|at| words[at / 8].to_le_bytes()[at % 8])
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    pub fn from_bytes(bytes: &[u8; Self::BYTES]) -> Self {
        let word = |at| u64::from_le_bytes(bytes.as_chunks::<8>().0[at]);
        Self {
            last: Timestamp::from_micros(word(0)),
            paused_until: Timestamp::from_micros(word(1)),
            crawl_delay: word(2),
            backoff: word(3),
            in_flight: u32::try_from(word(4)).unwrap_or(u32::MAX),
        }
    }

    #[inline]
    fn start(self, pacing: &Pacing, ready_at: Timestamp, now: Timestamp) -> Result<Self, NotYet> {
        if self.in_flight >= pacing.per_host {
            Err(NotYet::Busy)
        } else if now < ready_at {
            Err(NotYet::Wait(ready_at.since(now)))
        } else {
            Ok(Self { in_flight: self.in_flight + 1, ..self })
        }
    }
}
