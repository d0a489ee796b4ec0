//! Redis's clock jumps.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crawl_frontier::{Frontier, RedisFrontier, Report, Session};

use crate::clock::{HOUR, YEAR, assert_owed, check_waits, store_waits};
use crate::server::Redis;
use crate::{begin, links};

const NOTES: &str = "scrapekit:{test:crawl}:notes";

/// The scripts see only the sum of Redis's clock and the offset, so a change of either is the same.
fn jump(redis: &Redis, years: i64) {
    for field in ["clock:offset", "clock:base"] {
        redis.ask(&format!("HINCRBY {NOTES} {field} {}", years * YEAR.as_micros() as i64));
    }
}

fn connect(redis: &Redis) -> RedisFrontier {
    RedisFrontier::connect(&redis.url(), "test").unwrap()
}

#[test]
#[ignore = "needs redis-server"]
fn a_clock_set_back_between_runs_lengthens_no_wait() {
    let redis = Redis::start("");
    store_waits(&mut connect(&redis));
    jump(&redis, -1);
    let mut onlooker = connect(&redis);
    let (_, due) = onlooker.outlook().unwrap().awaited.unwrap();
    assert_owed(&mut onlooker, due, HOUR);
    for _ in 0..2 {
        check_waits(&mut connect(&redis));
    }
}

#[test]
#[ignore = "needs redis-server"]
fn running_workers_notice_no_jump() {
    for years in [-1, 1] {
        let redis = Redis::start("");
        let mut first = begin(&redis.url(), "test");
        first.add(&links(1, 0..1)).unwrap();
        let lease = first.lease(1, 1).unwrap().remove(0);
        let mut report = Report::new(&lease);
        report.paused_until = first.now().unwrap() + HOUR;

        jump(&redis, years);
        for _ in 0..2 {
            let renewal = first.report(&[report.clone()]).unwrap().remove(0).unwrap();
            assert_owed(&mut first, renewal.paused_until, HOUR);
        }
        let mut second = begin(&redis.url(), "test");
        assert!(second.lease(1, 1).unwrap().is_empty());
        let paused_until = second.pause(&lease.host, UNIX_EPOCH).unwrap();
        assert_owed(&mut second, paused_until, HOUR);
    }
}

#[test]
#[ignore = "needs redis-server"]
fn a_lease_from_before_a_jump_lapses_after_its_term() {
    let redis = Redis::start("");
    let term = Duration::from_millis(200);
    let mut first = connect(&redis);
    first.begin(&Session::new(term)).unwrap();
    first.add(&links(1, 0..1)).unwrap();
    first.lease(1, 1).unwrap().remove(0);
    jump(&redis, -1);
    let mut second = begin(&redis.url(), "test");
    assert!(crate::server::wait_for("the lease", || second.lease(1, 1).unwrap().pop()).lapsed);
}

#[test]
#[ignore = "needs redis-server"]
fn without_a_kept_time_the_last_sign_of_life_tells() {
    let redis = Redis::start("");
    let ahead = SystemTime::now() + YEAR;
    connect(&redis).pause("a", ahead + HOUR).unwrap();
    let micros = ahead.duration_since(UNIX_EPOCH).unwrap().as_micros();
    redis.ask(&format!("HSET scrapekit:{{test:crawl}}:workers old {micros}"));
    for _ in 0..2 {
        let mut frontier = begin(&redis.url(), "test");
        let paused_until = frontier.pause("a", UNIX_EPOCH).unwrap();
        assert_owed(&mut frontier, paused_until, HOUR);
        assert!(frontier.now().unwrap() < SystemTime::now() + HOUR);
    }
}
