//! Hosts that fail, ration or slow down, and troubles of our own.

use std::time::Duration;

use polite_fetch::protocol::{Host, Step};
use polite_fetch::testing::Reply;
use polite_fetch::{Clock, ErrorKind, Outcome, Response, WaitReason, http};

use crate::rig::*;

pub(crate) fn failures_in_a_row_back_the_host_off(rig: &Rig) {
    for failure in [Reply::status(500), later(429, "0"), Reply::error(ErrorKind::Connection)] {
        let rig = rig.fresh();
        rig.web.on(A, [vec![failure; 8], vec![ok()]].concat());
        let fetcher = rig.with(|b| b.attempts(1));
        (0..11).for_each(|_| drop(fetcher.get(A)));
        assert_eq!(rig.sleeps(), [1., 2., 4., 8.]);
    }
}

pub(crate) fn a_host_that_keeps_failing_is_deferred_unasked(rig: &Rig) {
    rig.web.on(A, [vec![Reply::status(502); 7], vec![ok()]].concat());
    let fetcher = rig.with(|b| b.attempts(1).max_wait(secs(3)));
    (0..7).for_each(|_| assert_eq!(fetcher.ask(A), "502"));
    let Outcome::Deferred(wait) = fetcher.get(A).into_outcome() else { panic!() };
    assert_eq!((wait.reason(), wait.until()), (WaitReason::Outage, rig.clock.now() + secs(4)));
    assert!(wait.to_string().contains("502") && rig.count(A) == 7, "{wait}");
    rig.clock.advance(secs(4));
    assert_eq!([fetcher.ask(A), fetcher.ask(A)], ["200", "200"]);
    assert_eq!(rig.sleeps(), [1., 2.]);
}

pub(crate) fn a_quota_that_is_used_up_pauses_the_host(rig: &Rig) {
    let quota =
        |left, reset| ok().header("x-ratelimit-remaining", left).header("x-ratelimit-reset", reset);
    rig.web.on(A, [quota("1", "9"), quota("0", "9"), quota("0", "900")]);
    let fetcher = rig.fetcher();
    (0..3).for_each(|_| assert_eq!(fetcher.ask(A), "200"));
    assert_eq!(rig.sleeps(), [9.]);
    let Outcome::Deferred(wait) = fetcher.get(A).into_outcome() else { panic!() };
    assert_eq!(wait.reason(), WaitReason::Quota);
}

pub(crate) fn no_more_are_in_flight_than_the_quota_has_left(rig: &Rig) {
    let fetcher = rig.with(|b| b.per_host(8));
    let (policy, now, host) = (fetcher.policy(), rig.clock.now(), &mut Host::default());
    let mut first = job(A);
    let _robots = policy.next(&mut first, host, now);
    let answer = http::Response::builder().header("ratelimit", "\"a\";r=2;t=60").body("").unwrap();
    let _ = policy.settle(&mut first, host, now, Ok(answer.into()));
    let sent = (0..8).filter(|_| matches!(policy.next(&mut job(A), host, now), Step::Send(_)));
    assert_eq!(sent.count(), 2);
}

pub(crate) fn a_slow_answer_earns_a_rest(rig: &Rig) {
    let fetcher = rig.fetcher();
    let (policy, now) = (fetcher.policy(), rig.clock.now());
    for (usual, pages, slow, rest) in
        [(20, 5, 1500, 1500), (20, 4, 1500, 0), (20, 9, 900, 0), (400, 9, 1500, 0)]
    {
        let host = &mut Host::default();
        let mut robots = job(A);
        let _ = policy.next(&mut robots, host, now);
        let _ = policy.settle(&mut robots, host, now, Ok(Response::default()));
        for millis in [vec![usual; pages], vec![slow]].concat() {
            let mut page = job(A);
            assert!(matches!(policy.next(&mut page, host, now), Step::Send(_)));
            let answer = Response::default().with_time_to_head(Duration::from_millis(millis));
            let wait = policy.settle(&mut page, host, now, Ok(answer)).wait;
            assert_eq!(wait, (millis == slow && rest > 0).then_some(WaitReason::Rest));
        }
        assert_eq!(policy.ready_at(host), now + Duration::from_millis(rest));
    }
}

pub(crate) fn retry_after_on_a_redirect_delays_the_next_hop(rig: &Rig) {
    for target in ["/next", "http://b.test/"] {
        for (wait, outcome, seconds) in [("7", "404", 7), ("900", "deferred", 0)] {
            let rig = rig.fresh();
            rig.web.on(A, [Reply::redirect(target).header("retry-after", wait)]);
            assert_eq!((&*rig.fetcher().ask(A), rig.clock.elapsed()), (outcome, secs(seconds)));
        }
    }
}

pub(crate) fn a_challenge_is_neither_a_page_nor_robots(rig: &Rig) {
    let challenge = |status| Reply::status(status).header("cf-mitigated", "challenge");
    rig.web
        .on(A, [challenge(200), challenge(403)])
        .on("http://b.test/robots.txt", [challenge(403)]);
    let fetcher = rig.fetcher();
    let outcomes = [A, A, "http://b.test/"].map(|url| fetcher.ask(url));
    assert_eq!(outcomes, ["Challenge", "403", "unreachable"]);
}

pub(crate) fn our_own_trouble_uses_no_url_up(rig: &Rig) {
    rig.web.on(A, [Reply::error(ErrorKind::Proxy)]);
    rig.web.on("http://b.test/robots.txt", [Reply::status(407)]);
    let fetcher = rig.fetcher();
    for url in [A, A, "http://b.test/"] {
        let fetched = fetcher.get(url);
        assert_eq!((&*word(&fetched), fetched.attempts()), ("unreachable", 0));
    }
    assert_eq!(rig.sleeps(), [1., 2., 4.].repeat(3), "it is no streak of the host's");
}

pub(crate) fn a_quota_gives_way_to_retry_after_and_to_age(rig: &Rig) {
    let used_up = |reply: Reply| reply.header("ratelimit", "\"default\";r=0;t=3600");
    rig.web.on(A, [used_up(ok().header("age", "5")), used_up(later(429, "7")), ok()]);
    let fetcher = rig.fetcher();
    assert_eq!(
        ([fetcher.ask(A), fetcher.ask(A)], rig.sleeps()),
        (["200", "200"].map(Into::into), vec![7.])
    );
}
