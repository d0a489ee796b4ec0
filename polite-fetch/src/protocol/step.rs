//! What the policy asks a driver to do.

use std::time::Duration;

use super::diagnosis::Diagnosis;
use crate::{Fetched, Request, Response, Timestamp, WaitReason};

/// What to do next for a [`Job`](crate::Job).
#[derive(Debug)]
#[must_use]
#[allow(
    clippy::large_enum_variant,
    reason = "a step is consumed at once, and a box would cost more"
)]
pub enum Step {
    /// The host is acquired. Send this, and give the result to [`Policy::settle`](super::Policy::settle).
    Send(Request),
    /// The host is not ready before this time. Then call [`Policy::next`](super::Policy::next) again.
    Wait(Timestamp, WaitReason),
    /// The host is busy. Call [`Policy::next`](super::Policy::next) again once another job has settled with it.
    Busy,
    /// This job must wait until this time; others may use its host meanwhile.
    Retry(Timestamp),
    /// Call [`Policy::next`](super::Policy::next) again. [`Job::host`](crate::Job::host) may have changed.
    Continue,
    /// The job has ended.
    Done(Fetched),
}

impl Step {
    /// The job's final answer, if it has ended in one.
    pub(super) fn response(&self) -> Option<&Response> {
        if let Self::Done(fetched) = self { fetched.response() } else { None }
    }
}

/// The time, for a driver that knows the clock of a shared store only within a range. A plain
/// [`Timestamp`] will do for any other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimeRange {
    /// The earliest that it can be. Requests are decided by this, so that none is early.
    pub earliest: Timestamp,
    /// The latest that it can be. Waits count from this, so that none is short.
    pub latest: Timestamp,
}

impl From<Timestamp> for TimeRange {
    fn from(now: Timestamp) -> Self {
        Self { earliest: now, latest: now }
    }
}

/// What came of a result. A driver that keeps all its hosts at hand needs only the step.
#[derive(Debug)]
#[must_use]
#[non_exhaustive]
pub struct Settled {
    /// What to do next.
    pub step: Step,
    /// What the result says about those that a driver [with probes](crate::Job::with_probes) holds.
    pub diagnosis: Diagnosis,
    /// The time that counts as the end of the exchange.
    pub ended: Timestamp,
    /// For how long from then the answer pauses the host that gave it.
    pub pause: Option<Duration>,
    /// Another host that is owed the same pause, since the answer redirects there.
    pub also_paused: Option<String>,
    /// Why the host must now wait, if that is longer than its usual delay.
    pub wait: Option<WaitReason>,
}
