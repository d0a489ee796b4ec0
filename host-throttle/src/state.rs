//! The arithmetic of pacing, apart from any storage.

use std::time::Duration;

use crate::clock::{Timestamp, micros};
use crate::limit::Limit;
use crate::streak::Streak;
use crate::{Pacing, Wait, WaitReason};

/// What an answer says about a host's load.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Signal {
    /// It coped: the back-off halves.
    Success,
    /// It is struggling: the back-off starts, or doubles.
    Overloaded,
    /// Like `Overloaded`, for a request that was refused as too fast, with no word of the limit. If
    /// that happens again after a recovery, the host's [pace](HostState::learnt_pace) is learnt.
    Limited,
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

/// How many requests a host's quota had left.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Quota {
    pub(crate) remaining: u64,
    pub(crate) stated: Timestamp,
}

/// All that pacing knows of one host. Every transition is pure, and is told the time.
///
/// Waits overlap and never add up: the host is ready at the latest of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[must_use]
pub struct HostState {
    /// Where the interval runs from; zero before the first request.
    pub(crate) last: Timestamp,
    pub(crate) paused_until: Timestamp,
    /// The pause lasts until the quota is reset.
    pub(crate) is_rationed: bool,
    /// In microseconds, as is the back-off, to keep the value small.
    pub(crate) crawl_delay: u64,
    pub(crate) backoff: u64,
    pub(crate) in_flight: u32,
    /// How long the last answers took to begin, in milliseconds and the latest first. Zero is none.
    pub(crate) latencies: [u16; 9],
    pub(crate) rests_until: Timestamp,
    pub(crate) streak: Streak,
    pub(crate) quota: Option<Quota>,
    pub(crate) limit: Limit,
}

impl HostState {
    /// The largest of the configured delay, the host's own, its back-off and its learnt pace.
    #[inline]
    pub fn interval(&self, pacing: &Pacing) -> Duration {
        pacing.delay.max(Duration::from_micros(self.crawl_delay.max(self.slowed_by())))
    }

    /// When all its waits will have passed.
    #[inline]
    pub fn ready_at(&self, pacing: &Pacing) -> Timestamp {
        let others = self.paused_until.max(self.rests_until).max(self.outage_wait().until);
        others.max(self.after_last(self.interval(pacing)))
    }

    /// The wait that sets [`ready_at`](Self::ready_at). Of those that end together, it names an
    /// outage first, then a pause, then the configured delay, then the host's own.
    pub fn wait(&self, pacing: &Pacing) -> Wait {
        let slowed_by = Duration::from_micros(self.slowed_by());
        let waits = [
            Wait { until: self.rests_until, reason: WaitReason::Rest },
            Wait { until: self.after_last(slowed_by), reason: WaitReason::Backoff },
            Wait { until: self.after_last(self.crawl_delay()), reason: WaitReason::CrawlDelay },
            Wait { until: self.after_last(pacing.delay), reason: WaitReason::Delay },
            self.pause_wait(),
            self.outage_wait(),
        ];
        let last = waits.into_iter().filter(|wait| wait.until > Timestamp::ZERO);
        let none = Wait { until: Timestamp::ZERO, reason: WaitReason::Delay };
        last.max_by_key(|wait| wait.until).unwrap_or(none)
    }

    /// The wait for its pause alone.
    pub fn pause_wait(&self) -> Wait {
        let reason = if self.is_rationed { WaitReason::Quota } else { WaitReason::RetryAfter };
        Wait { until: self.paused_until, reason }
    }

    /// Where the interval runs from. It is zero before the first request.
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

    /// Whether forgetting the host would shorten no wait. A back-off or a learnt pace is
    /// remembered for the back-off's cap after the host is ready, and the host's own delay for a day.
    pub fn is_idle(&self, pacing: &Pacing, now: Timestamp) -> bool {
        let memory = match (self.crawl_delay, self.slowed_by()) {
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
    pub fn count_from(self, time: Timestamp) -> Self {
        Self { last: self.last.max(time), ..self }
    }

    /// Ends a request that [`acquire`](Self::acquire) started.
    #[inline]
    pub fn release(self, pacing: &Pacing, now: Timestamp, signal: Signal) -> Self {
        let from_the_end =
            pacing.per_host == 1 || matches!(signal, Signal::Overloaded | Signal::Limited);
        let last = if from_the_end { self.last.max(now) } else { self.last };
        let interval = self.interval(pacing).max(self.outage_backoff());
        let limit = self.limit.after(pacing, interval, signal);
        Self { last, limit, ..self.release_exempt(pacing, signal) }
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
            Signal::Overloaded | Signal::Limited => {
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
        let is_rationed = self.is_rationed && until <= self.paused_until;
        Self { paused_until: self.paused_until.max(until), is_rationed, ..self }
    }

    /// Pauses the whole host until its quota is reset.
    pub fn ration(self, until: Timestamp) -> Self {
        Self { is_rationed: self.is_rationed || until >= self.paused_until, ..self.pause(until) }
    }

    /// Takes in how many requests the host's quota has left. No more than that are then in flight.
    /// Answers may overtake each other, so only a request that was `sent` after the last statement
    /// can raise the number.
    pub fn with_quota(self, remaining: u64, sent: Timestamp, now: Timestamp) -> Self {
        let is_news = self.quota.is_none_or(|old| remaining < old.remaining || old.stated <= sent);
        if is_news { Self { quota: Some(Quota { remaining, stated: now }), ..self } } else { self }
    }

    /// Remembers the delay that the host asks for. It also lengthens the interval under way.
    pub fn with_crawl_delay(self, delay: Duration) -> Self {
        Self { crawl_delay: micros(delay), ..self }
    }

    /// Replaces the back-off.
    pub fn with_backoff(self, backoff: Duration) -> Self {
        Self { backoff: micros(backoff), ..self }
    }

    /// Goes on from the state of another user of the host, if that one has asked it later. The longer
    /// pause, rest and host's delay hold in any case. The interval still runs from this user's own request.
    pub fn follow(self, other: Self) -> Self {
        let paused = if other.paused_until > self.paused_until { other } else { self };
        Self {
            paused_until: paused.paused_until,
            is_rationed: paused.is_rationed,
            crawl_delay: self.crawl_delay.max(other.crawl_delay),
            rests_until: self.rests_until.max(other.rests_until),
            in_flight: self.in_flight,
            last: self.last,
            ..if other.last > self.last { other } else { self }
        }
    }

    /// Moves its times back, after the clock was set back `by` that much.
    pub fn rewind(mut self, by: Duration) -> Self {
        let Self { last, paused_until, rests_until, streak, quota, .. } = &mut self;
        let times = [last, paused_until, rests_until, &mut streak.began, &mut streak.backed_off];
        for time in times.into_iter().chain(quota.as_mut().map(|quota| &mut quota.stated)) {
            *time = *time - by;
        }
        self
    }

    /// Takes over from a holder that vanished, and may have sent a request at any time up to
    /// `now`: nothing is in flight any more, and the host waits one interval.
    pub fn recover(self, now: Timestamp) -> Self {
        Self { last: self.last.max(now), in_flight: 0, ..self }
    }

    #[inline]
    fn slowed_by(&self) -> u64 {
        self.backoff.max(self.limit.pace)
    }

    #[inline]
    fn after_last(&self, interval: Duration) -> Timestamp {
        if self.last == Timestamp::ZERO { Timestamp::ZERO } else { self.last + interval }
    }

    #[inline]
    fn start(self, pacing: &Pacing, ready_at: Timestamp, now: Timestamp) -> Result<Self, NotYet> {
        // One request may always go, to learn that a quota is reset or an outage is over.
        let most = match self.quota {
            _ if self.streak.backoff > 0 => 1,
            quota => quota.map_or(u64::MAX, |quota| quota.remaining.max(1)),
        };
        if u64::from(self.in_flight) >= most.min(pacing.per_host.into()) {
            Err(NotYet::Busy)
        } else if now < ready_at {
            Err(NotYet::Wait(ready_at.since(now)))
        } else {
            Ok(Self { in_flight: self.in_flight + 1, ..self })
        }
    }
}
