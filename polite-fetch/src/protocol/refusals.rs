//! Telling a rate limit that refuses with a 403 from pages that are forbidden.
//!
//! Once a host that has refused several URLs works again, it gets a rest, and one of them is asked
//! for once more. If that is answered, they were a limit.

use std::time::Duration;

use host_throttle::Timestamp;
use serde::{Deserialize, Serialize};

use super::diagnosis::{Answered, Diagnosis};
use super::health::REMEMBERED;
use super::host::Host;
use super::job::Job;
use super::policy::Policy;
use super::witness::Witness;
use crate::{EventKind, WaitReason};

/// So many refusals are tested at first. Each time that they stand, it takes four times as many.
const FIRST_PATIENCE: usize = 3;
/// The rest lasts at least this long, and four times the delay.
const LEAST_REST: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Refusals {
    /// Those that are untested.
    pub(super) urls: Vec<Answered>,
    /// How many tests in a row have found them to stand.
    confirmed: u8,
    /// The last test found a limit. A refusal is then treated as a 429 at first, and tested at once.
    pub(super) are_limits: bool,
    /// One of them would replace a good page.
    pub(super) has_turned: bool,
    /// The host works again, and has been given its rest.
    is_due: bool,
}

impl Refusals {
    fn patience(&self) -> usize {
        let usual = 4_usize.saturating_pow(self.confirmed.into()).saturating_mul(FIRST_PATIENCE);
        if self.are_limits || self.has_turned && self.confirmed == 0 {
            1
        } else {
            usual.min(REMEMBERED)
        }
    }

    /// The URL to ask for once more, if that is due.
    pub(super) fn to_test(&self) -> Option<Witness> {
        let last = self.urls.last().filter(|_| self.is_due)?;
        Some(Witness::new(&last.url, last.allow_private, None))
    }

    /// The test has shown nothing, so they are asked for again.
    pub(super) fn stay_open(&mut self) -> Diagnosis {
        Diagnosis { disowned: std::mem::take(&mut self.urls), ..self.stand() }
    }

    pub(super) fn stand(&mut self) -> Diagnosis {
        *self = Self { confirmed: self.confirmed.saturating_add(1), ..Self::default() };
        Diagnosis { clears_failures: true, ..Diagnosis::default() }
    }
}

impl Host {
    /// Takes the refusals for a limit, and returns their URLs.
    pub(super) fn find_limit(&mut self) -> Vec<Answered> {
        self.pacing = self.pacing.was_limited();
        let found = Refusals { are_limits: true, ..Refusals::default() };
        std::mem::replace(&mut self.health.refusals, found).urls
    }
}

impl Policy {
    /// Takes in that the host works. Returns whether its refusals are to be tested before they stand.
    pub(super) fn prepares_test(&self, job: &mut Job, host: &mut Host, now: Timestamp) -> bool {
        // A limit may take as long to let the next request through as it took for this one.
        let delay = self.delay_owed(host);
        let refused_for =
            (host.pacing.failures() > 0).then(|| now.since(host.pacing.failing_since()) + delay);
        let refused_for = refused_for.unwrap_or_default().min(self.pacing.max_backoff());
        let time = delay.saturating_mul(4).max(LEAST_REST).max(refused_for);
        let refusals = &mut host.health.refusals;
        let was_due = refusals.is_due && !refusals.urls.is_empty();
        // Nobody would wait for a longer rest.
        let is_bearable = time <= self.longest_wait();
        refusals.is_due = was_due || refusals.urls.len() >= refusals.patience() && is_bearable;
        if refusals.is_due && !was_due {
            host.pacing = host.pacing.rest(now + time);
            job.emit(None, || EventKind::Paused { time, reason: WaitReason::Rest });
        }
        refusals.is_due
    }
}
