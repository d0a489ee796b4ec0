//! A host's state at rest.

use crate::HostState;
use crate::limit::Limit;
use crate::state::Quota;
use crate::streak::Streak;

impl HostState {
    /// A form for storage, which every later version will read.
    ///
    /// It is little-endian, and leaves out the zeros at its end. Five words of 64 bits come first:
    /// the last use, the pause, the host's delay, the back-off, and the requests in flight. Nine
    /// latencies of 16 bits follow, and then eight words: the failures, the time of the first, their
    /// back-off and its start, the end of the rest, what is left of the quota and when that was
    /// stated, and flags (1 there is a quota, 2 the pause is the quota's, 4 the failure is a refusal).
    /// The last seven words are those of a limit: the learnt pace, the interval that was refused, the
    /// requests before a faster pace is tried, those served since a refusal and their time, the time
    /// between the last two, and the time since.
    pub fn to_bytes(&self) -> Vec<u8> {
        let Self { last, paused_until, crawl_delay, backoff, in_flight, streak, .. } = *self;
        let first =
            [last.as_micros(), paused_until.as_micros(), crawl_delay, backoff, in_flight.into()];
        let quota = self.quota.unwrap_or_default();
        let flags = [self.quota.is_some(), self.is_rationed, streak.is_refusal];
        let rest = [
            streak.failures.into(),
            streak.began.as_micros(),
            streak.backoff,
            streak.backed_off.as_micros(),
            self.rests_until.as_micros(),
            quota.remaining,
            quota.stated.as_micros(),
            flags.iter().rfold(0, |bits, flag| bits << 1 | u64::from(*flag)),
        ];
        let Limit { pace, too_fast, patience, served, span, accepted, gap } = self.limit;
        let limit = [pace, too_fast, patience, served, span, accepted, gap];
        let mut bytes = [
            first.map(u64::to_le_bytes).as_flattened(),
            self.latencies.map(u16::to_le_bytes).as_flattened(),
            rest.map(u64::to_le_bytes).as_flattened(),
            limit.map(u64::to_le_bytes).as_flattened(),
        ]
        .concat();
        while bytes.pop_if(|byte| *byte == 0).is_some() {}
        bytes
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        let mut bytes = bytes.iter().copied();
        let mut take = |length| {
            let shifted = |(at, byte)| u64::from(byte) << (8 * at);
            bytes.by_ref().take(length).enumerate().map(shifted).sum::<u64>()
        };
        let [last, paused_until, crawl_delay, backoff, in_flight] = [8; 5].map(&mut take);
        let latencies = [2; 9].map(|length| take(length) as u16);
        let [failures, began, outage_backoff, backed_off, rests_until, remaining, stated, flags] =
            [8; 8].map(&mut take);
        let [pace, too_fast, patience, served, span, accepted, gap] = [8; 7].map(take);
        Self {
            last: last.into(),
            paused_until: paused_until.into(),
            crawl_delay,
            backoff,
            in_flight: u32::try_from(in_flight).unwrap_or(u32::MAX),
            latencies,
            rests_until: rests_until.into(),
            streak: Streak {
                failures: u32::try_from(failures).unwrap_or(u32::MAX),
                began: began.into(),
                backoff: outage_backoff,
                backed_off: backed_off.into(),
                is_refusal: flags & 4 != 0,
            },
            quota: (flags & 1 != 0).then(|| Quota { remaining, stated: stated.into() }),
            is_rationed: flags & 2 != 0,
            limit: Limit { pace, too_fast, patience, served, span, accepted, gap },
        }
    }
}
