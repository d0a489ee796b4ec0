//! Noticing that a host has become slow.

use std::time::Duration;

const KEPT: usize = 9;
/// With fewer answers, nobody knows what is usual.
const NEEDED: usize = 5;

/// How long a host's last nine answers took to begin.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[doc(hidden)]
pub struct Latency {
    /// In milliseconds, the latest first. Zero is no answer.
    recent: [u16; KEPT],
}

impl Latency {
    /// An answer that begins within this time never earns a rest.
    pub const SLOW: Duration = Duration::from_secs(1);

    /// The length of [`to_bytes`](Self::to_bytes).
    pub const BYTES: usize = 2 * KEPT;

    /// Takes in how long an answer took to begin, and returns the rest that the host is owed. An
    /// answer that took over a second, and over four times the median, earns one of its own length.
    pub fn record(&mut self, took: Duration) -> Option<Duration> {
        let is_slow = took > Self::SLOW && self.median().is_some_and(|median| took > 4 * median);
        self.recent.rotate_right(1);
        self.recent[0] = u16::try_from(took.as_millis()).unwrap_or(u16::MAX).max(1);
        is_slow.then_some(took)
    }

    /// The median, once there are five answers.
    fn median(&self) -> Option<Duration> {
        let mut sorted = self.recent;
        sorted.sort_unstable();
        let known = &sorted[sorted.partition_point(|millis| *millis == 0)..];
        (known.len() >= NEEDED).then(|| Duration::from_millis(known[known.len() / 2].into()))
    }

    /// A form for storage, which every later version will read.
    pub fn to_bytes(&self) -> [u8; Self::BYTES] {
        std::array::from_fn(|at| self.recent[at / 2].to_le_bytes()[at % 2])
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    pub fn from_bytes(bytes: &[u8; Self::BYTES]) -> Self {
        Self { recent: std::array::from_fn(|at| u16::from_le_bytes(bytes.as_chunks().0[at])) }
    }
}
