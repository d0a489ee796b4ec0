//! The settings, and the decision.

use std::fmt;
use std::time::Duration;

use crate::statuses::Statuses;
use crate::{Decision, Failure, Reason};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// Decides whether and when to try again. It holds no state, so one serves any number of requests.
///
/// By default: 4 attempts, a back-off of 1 s doubling to 60 s, 20% jitter, a `Retry-After` of up
/// to 5 minutes, and only idempotent methods.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RetryPolicy {
    attempts: u32,
    first: Duration,
    cap: Duration,
    jitter: f64,
    max_wait: Duration,
    any_method: bool,
    /// In place of the transient ones.
    statuses: Option<Statuses>,
}

impl Default for RetryPolicy {
    fn default() -> Self {
        Self {
            attempts: 4,
            first: Duration::from_secs(1),
            cap: Duration::from_secs(60),
            jitter: 0.2,
            max_wait: Duration::from_secs(300),
            any_method: false,
            statuses: None,
        }
    }
}

impl RetryPolicy {
    /// Starts from the defaults.
    pub fn builder() -> RetryPolicyBuilder {
        RetryPolicyBuilder::default()
    }

    /// The longest `Retry-After` that it waits for.
    pub fn max_wait(&self) -> Duration {
        self.max_wait
    }

    /// The cap on the back-off.
    pub fn max_backoff(&self) -> Duration {
        self.cap
    }

    /// What to do now that attempt number `attempt`, counted from 1, has failed.
    pub fn decide(&self, attempt: u32, failure: Failure) -> Decision {
        self.decide_with(attempt, failure, rand::random)
    }

    /// Like [`decide`](Self::decide), with your own generator of numbers from 0 to 1 for the
    /// jitter. `|| 0.5` gives none.
    pub fn decide_with(
        &self,
        attempt: u32,
        failure: Failure,
        random: impl FnOnce() -> f64,
    ) -> Decision {
        let is_chosen =
            self.statuses.zip(failure.status).map(|(chosen, status)| chosen.has(status));
        if !is_chosen.unwrap_or(failure.is_transient()) {
            return Decision::GiveUp(Reason::NotTransient);
        }
        if !failure.idempotent && !self.any_method {
            return Decision::GiveUp(Reason::NotIdempotent);
        }
        if attempt >= self.attempts {
            return Decision::GiveUp(Reason::OutOfAttempts);
        }
        match failure.retry_after {
            Some(wait) if wait > self.max_wait => Decision::GiveUp(Reason::WaitTooLong(wait)),
            Some(after) => Decision::Retry { after },
            None => Decision::Retry { after: self.backoff(attempt, random()) },
        }
    }

    fn backoff(&self, attempt: u32, random: f64) -> Duration {
        let doubled = self.first.as_secs_f64() * f64::from(attempt.saturating_sub(1)).exp2();
        let random = if random.is_nan() { 0.5 } else { random.clamp(0.0, 1.0) };
        let spread = 1.0 + self.jitter * (2.0 * random - 1.0);
        let seconds = doubled.min(self.cap.as_secs_f64()) * spread;
        Duration::try_from_secs_f64(seconds).map_or(self.cap, |wait| wait.min(self.cap))
    }
}

/// Builds a [`RetryPolicy`].
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct RetryPolicyBuilder(RetryPolicy);

/// Starts from other settings than the defaults.
impl From<RetryPolicy> for RetryPolicyBuilder {
    fn from(policy: RetryPolicy) -> Self {
        Self(policy)
    }
}

impl RetryPolicyBuilder {
    /// How many attempts to make, the first included: from 1 to 1,000.
    pub fn attempts(mut self, attempts: u32) -> Self {
        self.0.attempts = attempts;
        self
    }

    /// The wait after the first failure, and the cap to which it doubles, up to a day.
    pub fn backoff(mut self, first: Duration, cap: Duration) -> Self {
        self.0.first = first;
        self.0.cap = cap;
        self
    }

    /// By what share a back-off may be longer or shorter, from 0 to 1. It never exceeds the cap.
    pub fn jitter(mut self, share: f64) -> Self {
        self.0.jitter = share;
        self
    }

    /// The longest `Retry-After` to wait for, up to a year.
    pub fn max_wait(mut self, wait: Duration) -> Self {
        self.0.max_wait = wait;
        self
    }

    /// Also retries methods such as `POST`, whose effect may then happen twice.
    pub fn any_method(mut self, retry: bool) -> Self {
        self.0.any_method = retry;
        self
    }

    /// The statuses to retry, from 400 to 599, in place of the [transient](Failure::status) ones.
    pub fn statuses(mut self, statuses: impl IntoIterator<Item = u16>) -> Self {
        self.0.statuses = Some(statuses.into_iter().collect());
        self
    }

    /// Checks the settings.
    ///
    /// # Errors
    /// If one is outside its range.
    pub fn build(self) -> Result<RetryPolicy, InvalidPolicy> {
        let policy = self.0;
        if !(1..=1000).contains(&policy.attempts) {
            Err(InvalidPolicy("the attempts must be from 1 to 1000"))
        } else if policy.first > policy.cap || policy.cap > DAY {
            Err(InvalidPolicy("the back-off's cap must be between its first step and a day"))
        } else if !(0.0..=1.0).contains(&policy.jitter) {
            Err(InvalidPolicy("the jitter must be from 0 to 1"))
        } else if policy.max_wait > 366 * DAY {
            Err(InvalidPolicy("the longest wait must be at most a year"))
        } else if policy.statuses.is_some_and(|statuses| statuses.has_stray) {
            Err(InvalidPolicy("a status to retry must be from 400 to 599"))
        } else {
            Ok(policy)
        }
    }
}

/// A setting is outside its range.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InvalidPolicy(&'static str);

impl fmt::Display for InvalidPolicy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

impl std::error::Error for InvalidPolicy {}
