//! Pacing on a fake clock.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use host_throttle::{Clock, FakeClock, HostState, NotYet, Pacing, Signal, Throttle, Timestamp};
use proptest::prelude::*;

const SECOND: Duration = Duration::from_secs(1);

fn throttle(delay: Duration, per_host: u32) -> (Throttle<FakeClock>, FakeClock) {
    let (pacing, clock) = (Pacing::builder().delay(delay).per_host(per_host), FakeClock::new());
    (Throttle::with_clock(pacing.build().unwrap(), clock.clone()), clock)
}

#[test]
fn the_interval_runs_from_the_answer_or_between_starts() {
    for (per_host, during, after) in [(1, NotYet::Busy, 3), (2, NotYet::Wait(SECOND), 1)] {
        let (throttle, clock) = throttle(3 * SECOND, per_host);
        let permit = throttle.wait("a");
        clock.advance(2 * SECOND);
        assert_eq!(throttle.try_acquire("A").unwrap_err(), during);
        assert!(throttle.try_acquire("b").is_ok());
        drop(permit);
        assert_eq!(throttle.try_acquire("a").unwrap_err(), NotYet::Wait(after * SECOND));
    }
}

#[test]
fn backoff_doubles_to_its_cap_and_halves_away() {
    let (throttle, clock) = throttle(Duration::ZERO, 1);
    for signal in [[Signal::Overloaded; 8].as_slice(), &[Signal::Success; 20]].concat() {
        throttle.wait("a").finish(signal);
    }
    let seconds: Vec<_> = clock.sleeps().iter().map(Duration::as_secs_f64).collect();
    assert_eq!(seconds[..11], [1., 2., 4., 8., 16., 32., 60., 60., 30., 15., 7.5]);
    assert_eq!(seconds.len(), 17);
}

#[test]
fn waits_overlap() {
    let (throttle, clock) = throttle(2 * SECOND, 1);
    throttle.wait("a").finish(Signal::Overloaded);
    throttle.pause("a", 5 * SECOND);
    throttle.pause("a", SECOND);
    drop(throttle.wait("a"));
    assert_eq!(clock.sleeps(), [5 * SECOND]);
}

#[test]
fn huge_waits_saturate() {
    let (throttle, clock) = throttle(SECOND, 1);
    drop(throttle.wait("a"));
    throttle.set_crawl_delay("a", Duration::MAX);
    throttle.pause("a", Duration::MAX);
    assert_eq!(
        throttle.try_acquire("a").unwrap_err(),
        NotYet::Wait(Timestamp::MAX.since(clock.now()))
    );
}

#[test]
fn only_idle_hosts_are_forgotten() {
    let (throttle, clock) = throttle(SECOND, 1);
    throttle.pause("paused", 100_000 * SECOND);
    throttle.set_crawl_delay("slow", 9 * SECOND);
    let _held = throttle.wait("held");
    for host in 0..20_000 {
        drop(throttle.wait(&host.to_string()));
        clock.advance(SECOND);
    }
    assert!(throttle.hosts() <= 1024);
    drop(throttle.wait("slow"));
    let refusals = ["paused", "slow", "held"].map(|host| throttle.try_acquire(host).unwrap_err());
    assert_eq!(refusals, [NotYet::Wait(80_000 * SECOND), NotYet::Wait(9 * SECOND), NotYet::Busy]);
}

#[test]
fn threads_take_turns() {
    let ((throttle, _), inside) = (throttle(SECOND, 1), AtomicU32::new(0));
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                for _ in 0..200 {
                    let _permit = throttle.wait("a");
                    assert_eq!(inside.fetch_add(1, Ordering::SeqCst), 0);
                    std::thread::yield_now();
                    inside.fetch_sub(1, Ordering::SeqCst);
                }
            });
        }
    });
}

#[test]
fn bad_settings_are_refused() {
    let builder = Pacing::builder();
    for bad in
        [builder.delay(Duration::MAX), builder.per_host(0), builder.backoff(2 * SECOND, SECOND)]
    {
        assert!(bad.build().is_err(), "{bad:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_schedule_breaks_the_interval(per_host in 1..4u32, steps in prop::collection::vec((0..6u8, 0..3000u64), 0..200)) {
        let pacing = Pacing::builder().per_host(per_host).build().unwrap();
        let (mut state, mut now, mut flying) = (HostState::default(), FakeClock::new().now(), 0);
        let (mut last, mut paused, mut owed) = (Timestamp::ZERO, Timestamp::ZERO, SECOND);
        for (step, time) in steps.into_iter().map(|(step, ms)| (step, Duration::from_millis(ms))) {
            match step {
                0 => now = now + time,
                1 => (state, paused) = (state.pause(now + time), paused.max(now + time)),
                2 => (state, owed) = (state.with_crawl_delay(time), time.max(SECOND)),
                3 if flying > 0 => {
                    (state, flying) = (state.release(&pacing, now, Signal::Success), flying - 1);
                    last = if per_host == 1 { now } else { last };
                }
                _ => {
                    let due = now >= paused && now.since(last) >= owed && flying < per_host;
                    let acquired = state.acquire(&pacing, now);
                    prop_assert_eq!(acquired.is_ok(), due);
                    if let Ok(next) = acquired {
                        (state, last, flying) = (next, now, flying + 1);
                    }
                }
            }
            prop_assert_eq!(HostState::from_bytes(&state.to_bytes()), state);
        }
    }
}

#[test]
fn the_wait_that_ends_last_is_its_cause() {
    use host_throttle::WaitReason;

    let (pacing, now) = (Pacing::default(), Timestamp::ZERO + SECOND);
    let after = |state: HostState, signal| {
        state
            .acquire(&pacing, state.ready_at(&pacing).max(now))
            .unwrap()
            .release(&pacing, now, signal)
    };
    let calm = after(HostState::default(), Signal::Success);
    let usual = (0..5).fold(calm, |state, _| state.answered_after(SECOND / 10, now));
    for (state, cause) in [
        (calm, WaitReason::Delay),
        (calm.with_crawl_delay(SECOND), WaitReason::Delay),
        (calm.with_crawl_delay(2 * SECOND), WaitReason::CrawlDelay),
        (after(after(calm, Signal::Overloaded), Signal::Overloaded), WaitReason::Backoff),
        (calm.pause(now + SECOND), WaitReason::RetryAfter),
        (calm.ration(now + SECOND), WaitReason::Quota),
        (calm.ration(now + SECOND).pause(now + 2 * SECOND), WaitReason::RetryAfter),
        (usual.answered_after(3 * SECOND, now), WaitReason::Rest),
        (calm.fail(now, false).back_off(&pacing, now, now), WaitReason::Outage),
        (calm.fail(now, true).back_off(&pacing, now, now), WaitReason::Refusal),
    ] {
        assert_eq!(HostState::from_bytes(&state.to_bytes()), state);
        assert_eq!(
            state.wait(&pacing),
            host_throttle::Wait { until: state.ready_at(&pacing), reason: cause }
        );
    }
}
