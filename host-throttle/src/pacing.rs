//! The settings.

use std::time::Duration;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// How to pace every host. By default: one request at a time, one second apart, and a back-off
/// from 1 s to 60 s.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pacing {
    pub(crate) delay: Duration,
    pub(crate) per_host: u32,
    pub(crate) first_backoff: Duration,
    pub(crate) max_backoff: Duration,
}

impl Default for Pacing {
    fn default() -> Self {
        let second = Duration::from_secs(1);
        Self { delay: second, per_host: 1, first_backoff: second, max_backoff: 60 * second }
    }
}

impl Pacing {
    /// Starts from the defaults.
    pub fn builder() -> PacingBuilder {
        PacingBuilder::default()
    }

    /// The least time between two requests to a host.
    pub fn delay(&self) -> Duration {
        self.delay
    }

    /// How many requests may be in flight to one host.
    pub fn per_host(&self) -> u32 {
        self.per_host
    }

    /// The cap on the back-off.
    pub fn max_backoff(&self) -> Duration {
        self.max_backoff
    }
}

/// Builds a [`Pacing`].
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct PacingBuilder(Pacing);

/// Starts from other settings than the defaults.
impl From<Pacing> for PacingBuilder {
    fn from(pacing: Pacing) -> Self {
        Self(pacing)
    }
}

impl PacingBuilder {
    /// The least time between two requests to a host, up to a day.
    pub fn delay(mut self, delay: Duration) -> Self {
        self.0.delay = delay;
        self
    }

    /// How many requests may be in flight to one host, from 1 to 1,000.
    ///
    /// With 1, the interval runs from the end of an answer. With more, it runs between starts.
    pub fn per_host(mut self, requests: u32) -> Self {
        self.0.per_host = requests;
        self
    }

    /// The back-off after the first sign of overload, and the cap to which it doubles, up to a day.
    pub fn backoff(mut self, first: Duration, cap: Duration) -> Self {
        self.0.first_backoff = first;
        self.0.max_backoff = cap;
        self
    }

    /// Checks the settings.
    ///
    /// # Errors
    /// If one is outside its range.
    pub fn build(self) -> Result<Pacing, InvalidPacing> {
        let pacing = self.0;
        if pacing.delay > DAY {
            Err(InvalidPacing("the delay must be at most a day"))
        } else if !(1..=1000).contains(&pacing.per_host) {
            Err(InvalidPacing("the requests per host must be from 1 to 1000"))
        } else if pacing.first_backoff > pacing.max_backoff || pacing.max_backoff > DAY {
            Err(InvalidPacing("the back-off's cap must be between its first step and a day"))
        } else {
            Ok(pacing)
        }
    }
}

/// A setting is outside its range.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InvalidPacing(&'static str);
