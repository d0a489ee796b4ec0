//! Noticing that a host has become slow.

use std::time::Duration;

use crate::{HostState, Timestamp};

/// With fewer answers, nobody knows what is usual.
const NEEDED: usize = 5;

impl HostState {
    /// An answer that begins within this time never earns a rest.
    pub const SLOW: Duration = Duration::from_secs(1);

    /// Takes in how long an answer took to begin. One that took over a second, and over four times
    /// the median of the last nine, earns the host a rest of that length.
    pub fn answered_after(mut self, took: Duration, now: Timestamp) -> Self {
        if took > Self::SLOW && self.median_latency().is_some_and(|median| took > 4 * median) {
            self = self.rest(now + took);
        }
        self.latencies.rotate_right(1);
        self.latencies[0] = u16::try_from(took.as_millis()).unwrap_or(u16::MAX).max(1);
        self
    }

    /// Gives it a rest. A longer one that is already there stays.
    pub fn rest(self, until: Timestamp) -> Self {
        Self { rests_until: self.rests_until.max(until), ..self }
    }

    /// When its rest ends.
    pub fn rests_until(&self) -> Timestamp {
        self.rests_until
    }

    fn median_latency(&self) -> Option<Duration> {
        let mut sorted = self.latencies;
        sorted.sort_unstable();
        let known = &sorted[sorted.partition_point(|millis| *millis == 0)..];
        (known.len() >= NEEDED).then(|| Duration::from_millis(known[known.len() / 2].into()))
    }
}
