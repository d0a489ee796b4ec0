//! Learning a rate limit that the host does not state.
//!
//! A *cycle* runs from one refusal, over the requests that are served after it, to the next refusal.
//! All times are the intervals that were kept, in microseconds, so neither slow answers nor an idle
//! caller look like a limit.

use std::time::Duration;

use crate::clock::micros;
use crate::{HostState, Pacing, Signal};

/// A refusal that comes after more served requests than this has nothing to do with the last.
const LONGEST_CYCLE: u64 = 200;
/// At least so many requests are served before a faster pace is tried.
const LEAST_PATIENCE: u64 = 8;
/// A shorter pace makes no difference.
const NEGLIGIBLE: u64 = 1000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Limit {
    /// The interval that was learnt, or zero.
    pub(crate) pace: u64,
    /// The last interval that was refused.
    pub(crate) too_fast: u64,
    /// How many requests must be served before each faster pace. Zero outside a cycle.
    pub(crate) patience: u64,
    /// The requests that were served in this cycle, and the time that they took.
    pub(crate) served: u64,
    pub(crate) span: u64,
    /// The time between the last two of them, and the time since the last.
    pub(crate) accepted: u64,
    pub(crate) gap: u64,
}

fn with_margin(interval: u64) -> u64 {
    interval.saturating_add(interval / 10)
}

impl Limit {
    /// Takes in the answer to a request that followed the one before after `interval`.
    pub(crate) fn after(mut self, pacing: &Pacing, interval: Duration, signal: Signal) -> Self {
        if self.patience == 0 {
            return if signal == Signal::Limited { self.begin_cycle() } else { self };
        }
        self.gap = self.gap.saturating_add(micros(interval));
        match signal {
            Signal::Limited if self.served > 0 => self.slow_down(pacing).begin_cycle(),
            Signal::Success => self.serve(pacing),
            _ => self,
        }
    }

    fn begin_cycle(self) -> Self {
        let patience = self.served.clamp(LEAST_PATIENCE, LONGEST_CYCLE);
        Self { patience, served: 0, span: 0, ..self }
    }

    fn slow_down(self, pacing: &Pacing) -> Self {
        let average = self.span.saturating_add(self.gap) / self.served;
        // A limiter that allows bursts accepts the very interval that it later refuses.
        let allows_bursts = self.accepted <= with_margin(self.gap);
        let sustained = if allows_bursts { average } else { average.min(self.accepted) };
        let pace = sustained.max(with_margin(self.gap)).min(micros(pacing.max_backoff));
        Self { pace, too_fast: self.gap, ..self }
    }

    fn serve(mut self, pacing: &Pacing) -> Self {
        self.served = self.served.saturating_add(1);
        self.span = self.span.saturating_add(self.gap);
        self.accepted = std::mem::take(&mut self.gap);
        // The limit itself may have been raised, but that is seldom worth a refusal.
        if self.served.is_multiple_of(self.patience.saturating_mul(10)) {
            self.too_fast -= self.too_fast / 5;
        }
        if self.served.is_multiple_of(self.patience) {
            self.pace = self.pace.min((self.pace - self.pace / 5).max(with_margin(self.too_fast)));
        }
        let is_needless = self.pace <= micros(pacing.delay).max(NEGLIGIBLE);
        if is_needless && self.served > LONGEST_CYCLE { Self::default() } else { self }
    }
}

impl HostState {
    /// The interval that it has learnt from refusals which came back. Zero if there is none.
    pub fn learnt_pace(&self) -> Duration {
        Duration::from_micros(self.limit.pace)
    }

    /// Takes in that earlier refusals, which were not [signalled](Signal::Limited) as such, have
    /// turned out to be a rate limit.
    pub fn was_limited(self) -> Self {
        if self.limit.patience > 0 {
            self
        } else {
            Self { limit: self.limit.begin_cycle(), ..self }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Timestamp;

    /// Sends requests as soon as they may go, and returns the state and the time of each refusal.
    fn send(
        mut state: HostState,
        requests: usize,
        mut allows: impl FnMut(f64) -> bool,
    ) -> (HostState, Vec<f64>) {
        let (pacing, mut refusals) = (Pacing::default(), Vec::new());
        for _ in 0..requests {
            let now = state.ready_at(&pacing).max(Timestamp::from_micros(1));
            let seconds = now.since(Timestamp::ZERO).as_secs_f64();
            let signal = if allows(seconds) { Signal::Success } else { Signal::Limited };
            refusals.extend((signal == Signal::Limited).then_some(seconds));
            state = state.acquire(&pacing, now).unwrap().release(&pacing, now, signal);
            assert_eq!(HostState::from_bytes(&state.to_bytes()), state);
        }
        (state, refusals)
    }

    /// Allows one request every so many seconds, and saves up for a burst.
    fn bucket(every: f64, burst: f64) -> impl FnMut(f64) -> bool {
        let mut empty_at = f64::MIN;
        move |now| {
            let is_allowed = now >= empty_at + every;
            empty_at =
                if is_allowed { empty_at.max(now - every * burst) + every } else { empty_at };
            is_allowed
        }
    }

    #[test]
    fn the_pace_settles_near_a_limit_and_recovers_once_that_is_gone() {
        for (every, burst) in [(1.3, 1.0), (2.0, 1.0), (2.0, 10.0), (7.0, 1.0), (7.0, 30.0)] {
            let (state, refusals) = send(HostState::default(), 400, bucket(every, burst));
            let took = state.last_used().since(Timestamp::ZERO).as_secs_f64();
            assert!(
                refusals.len() <= 40 && took < 400.0 * every * 1.3,
                "{every} {burst}: {} in {took}",
                refusals.len()
            );
            let (state, _) = send(state, 10_000, |_| true);
            assert_eq!(state.learnt_pace(), Duration::ZERO, "{every} {burst}");
        }
    }

    #[test]
    fn a_single_spell_teaches_nothing() {
        let (state, refusals) = send(HostState::default(), 50, |now| !(10.0..30.0).contains(&now));
        assert_eq!(
            (refusals.len(), state.interval(&Pacing::default())),
            (5, Duration::from_secs(1))
        );
    }
}
