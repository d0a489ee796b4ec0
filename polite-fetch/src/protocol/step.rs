//! What the policy asks a driver to do.

use crate::{Fetched, Request, Timestamp, WaitReason};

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

/// What the result of a job [with probes](crate::Job::with_probes) says about its host.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[doc(hidden)]
pub enum Finding {
    /// Nothing either way.
    #[default]
    Nothing,
    /// The host is well. Keep the results that were held when this request was sent.
    Well,
    /// The failure may be the page's or the host's. If it has ended the job, hold the result.
    Doubtful,
    /// The host is down, or refuses us. Queue the URLs of all held results again.
    Down,
}
