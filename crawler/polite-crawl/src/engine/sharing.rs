//! A fleet's hosts are shared with the workers that have none.
//!
//! A worker that has been without a host for a while says so. While any does, the others lease no
//! more than their share, and give up what they hold beyond it. Nothing moves between workers that
//! all have work.

use std::collections::BTreeMap;
use std::time::Duration;

use polite_fetch::Timestamp;

use super::call::Call;
use super::leases::Held;
use super::message::SessionId;

/// The ticks without a host after which a worker is idle. A shorter gap is only a host's delay.
const IDLE_AFTER: u32 = 4;
/// The ticks for which its word stands, and so the longest that others hold back for a dead worker.
const IDLE_FOR: u32 = 10;

/// All times are local.
#[derive(Debug)]
pub(super) struct Sharing {
    tick: Duration,
    /// How many other workers were idle when the store was last asked.
    pub(super) idle_workers: u64,
    asked: Timestamp,
    said_idle: bool,
    /// When this worker last had a host, or could not have taken one.
    busy: Timestamp,
    /// When a host was last seen to be due.
    due_seen: Timestamp,
}

impl Sharing {
    pub(super) fn new(tick: Duration, now: Timestamp) -> Self {
        Self { tick, idle_workers: 0, asked: now, said_idle: false, busy: now, due_seen: now }
    }

    /// The call that tells and asks who is idle: once in a tick, and at once after a change.
    pub(super) fn ask(&mut self, lacks_hosts: bool, now: Timestamp) -> Option<Call> {
        if !lacks_hosts {
            self.busy = now;
        }
        let is_idle = self.busy + IDLE_AFTER * self.tick <= now;
        if is_idle == self.said_idle && now < self.asked + self.tick {
            return None;
        }
        self.asked = now;
        self.said_idle = is_idle;
        Some(Call::IdleWorkers(if is_idle { IDLE_FOR * self.tick } else { Duration::ZERO }))
    }

    /// The most hosts for a worker that has `held` of the fleet's `leased` ones.
    pub(super) fn share(&self, held: usize, leased: u64) -> usize {
        if self.idle_workers == 0 {
            return usize::MAX;
        }
        // The other workers that have hosts are taken to have as many as this one.
        let workers = leased.div_ceil(held.max(1) as u64).saturating_add(self.idle_workers);
        usize::try_from(leased / workers).unwrap_or(usize::MAX).max(1)
    }

    /// Ends the turns of the sessions beyond the share, and returns them. A host that has not had
    /// a whole turn stays.
    pub(super) fn surplus(
        &mut self,
        held: &mut BTreeMap<SessionId, Held>,
        leased: u64,
        is_due: bool,
        now: Timestamp,
    ) -> Vec<SessionId> {
        if is_due {
            self.due_seen = now;
        }
        // An idle worker may have taken the last host that was due, and not have said so yet.
        if self.idle_workers == 0 || self.asked < self.due_seen + 2 * self.tick {
            return Vec::new();
        }
        let staying = held.values().filter(|held| held.turn_ends.is_some()).count();
        let surplus = staying.saturating_sub(self.share(held.len(), leased));
        held.iter_mut()
            .filter_map(|(id, held)| held.turn_ends.take_if(|end| *end <= now).map(|_| *id))
            .take(surplus)
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use crawl_frontier::Lease;

    use super::*;

    const TICK: Duration = Duration::from_millis(50);

    fn at(ticks: u32) -> Timestamp {
        Timestamp::ZERO + ticks * TICK
    }

    #[test]
    fn a_share_is_an_equal_part_and_at_least_one_host() {
        for (held, leased, idle_workers, share) in
            [(9, 9, 0, usize::MAX), (2, 2, 1, 1), (1, 1, 5, 1), (0, 0, 1, 1), (12, 24, 1, 8)]
        {
            let sharing = Sharing { idle_workers, ..Sharing::new(TICK, at(0)) };
            assert_eq!(sharing.share(held, leased), share);
        }
    }

    #[test]
    fn a_worker_is_idle_after_a_while_and_busy_at_once() {
        let mut sharing = Sharing::new(TICK, at(0));
        let said = [(true, 0), (true, 1), (true, 4), (true, 4), (false, 4)].map(|(lacks, tick)| {
            let call = sharing.ask(lacks, at(tick));
            call.map(|call| matches!(call, Call::IdleWorkers(term) if !term.is_zero()))
        });
        assert_eq!(said, [None, Some(false), Some(true), None, Some(false)]);
    }

    #[test]
    fn the_surplus_is_given_up_once_and_after_a_whole_turn() {
        let session = |id| (SessionId(id), Held::new(&Lease::new("host", id), at(0), at(20)));
        let mut held = (0..4).map(session).collect();
        let mut sharing = Sharing { idle_workers: 1, ..Sharing::new(TICK, at(0)) };
        let given = [10, 20, 21].map(|tick| {
            sharing.ask(false, at(tick));
            sharing.surplus(&mut held, 4, false, at(tick)).len()
        });
        assert_eq!(given, [0, 2, 0]);
    }
}
