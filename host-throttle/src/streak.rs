//! Failures in a row.

use std::time::Duration;

use crate::clock::micros;
use crate::{HostState, Pacing, Timestamp, Wait, WaitReason};

/// One more than a URL's usual attempts, so that a single broken URL makes no long streak.
const LONG: u32 = 5;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Streak {
    pub(crate) failures: u32,
    pub(crate) began: Timestamp,
    /// In microseconds.
    pub(crate) backoff: u64,
    /// Where the back-off runs from.
    pub(crate) backed_off: Timestamp,
    /// The last failure was a refusal.
    pub(crate) is_refusal: bool,
}

impl HostState {
    /// How many failures in a row there have been.
    pub fn failures(&self) -> u32 {
        self.streak.failures
    }

    /// The time of the first.
    pub fn failing_since(&self) -> Timestamp {
        self.streak.began
    }

    /// Whether there are five or more, which is too many to blame on one URL.
    pub fn keeps_failing(&self) -> bool {
        self.streak.failures >= LONG
    }

    /// The back-off that they have caused.
    pub fn outage_backoff(&self) -> Duration {
        Duration::from_micros(self.streak.backoff)
    }

    /// The wait for that back-off.
    pub fn outage_wait(&self) -> Wait {
        let reason = if self.streak.is_refusal { WaitReason::Refusal } else { WaitReason::Outage };
        Wait { until: self.streak.backed_off + self.outage_backoff(), reason }
    }

    /// Counts a failure, which may be a refusal.
    pub fn fail(mut self, now: Timestamp, is_refusal: bool) -> Self {
        if self.streak.failures == 0 {
            self.streak.began = now;
        }
        self.streak.failures = self.streak.failures.saturating_add(1);
        self.streak.is_refusal = is_refusal;
        self
    }

    /// Starts the outage's back-off or doubles it. A request that was `sent` before the last doubling
    /// tells nothing new, and only makes the back-off count from `now`.
    pub fn back_off(mut self, pacing: &Pacing, sent: Timestamp, now: Timestamp) -> Self {
        let factor = if sent < self.streak.backed_off { 1 } else { 2 };
        let least = micros(pacing.first_backoff).max(self.backoff);
        let backoff = self.streak.backoff.saturating_mul(factor).max(least);
        self.streak.backoff = backoff.min(micros(pacing.max_backoff));
        self.renew_backoff(now)
    }

    /// Makes the outage's back-off count from `now`.
    pub fn renew_backoff(mut self, now: Timestamp) -> Self {
        self.streak.backed_off = self.streak.backed_off.max(now);
        self
    }

    /// Counts the outage's length from `time`, if it began before that.
    pub fn restart_outage(mut self, time: Timestamp) -> Self {
        self.streak.began = self.streak.began.max(time);
        self
    }

    /// Forgets the failures and their back-off, since the host answers again.
    pub fn end_outage(self) -> Self {
        Self { streak: Streak::default(), ..self }
    }
}
