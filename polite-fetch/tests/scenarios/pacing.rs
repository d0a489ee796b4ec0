//! The interval, pauses and the back-off.

use polite_fetch::protocol::{Host, Step};
use polite_fetch::testing::Reply;
use polite_fetch::{Clock, ErrorKind, Outcome, Response, WaitReason};

use crate::rig::*;

pub(crate) fn the_largest_delay_holds(rig: &Rig) {
    for (lines, delay, sleep) in [
        ("Crawl-delay: 3", 1, 3.),
        ("Crawl-delay: 0,5", 0, 0.5),
        ("Crawl-delay: 3", 5, 5.),
        ("Crawl-delay: soon", 1, 1.),
        ("Request-rate: 1/10", 1, 10.),
        ("Request-rate: 30/1m\nCrawl-delay: 4", 1, 4.),
    ] {
        let rig = rig.fresh();
        rig.robots(lines);
        let fetcher = rig.with(|b| b.delay(secs(delay)));
        assert_eq!([fetcher.ask(A), fetcher.ask(A)], ["404", "404"]);
        assert_eq!(rig.sleeps(), [sleep], "{lines}");
    }
}

pub(crate) fn pacing_is_by_host_name(rig: &Rig) {
    rig.robots("Crawl-delay: 3");
    let fetcher = rig.fetcher();
    for url in [A, "http://b.a.test/", "https://a.test/", "http://A.TEST.:81/"] {
        assert_eq!(fetcher.ask(url), "404");
    }
    // The subdomain waits for a fifth of the delay. Only the first robots.txt of a host is exempt.
    assert_eq!(rig.sleeps(), [0.6, 2.4, 3., 3., 3.]);
}

/// A script answers at once, so this takes the policy's steps itself.
pub(crate) fn the_interval_starts_as_per_host_says(rig: &Rig) {
    for (per_host, ready) in [(1, 5), (2, 3)] {
        let fetcher = rig.with(|b| b.delay(secs(3)).per_host(per_host));
        let (policy, start) = (fetcher.policy(), rig.clock.now());
        let (host, first) = (&mut Host::default(), &mut job(A));
        assert!(matches!(policy.next(first, host, start), Step::Send(r) if r.is_for_robots()));
        assert!(matches!(policy.next(&mut job(A), host, start), Step::Busy));
        let _ = policy.settle(first, host, start, Ok(Response::default()));
        assert!(matches!(policy.next(first, host, start), Step::Send(_)));
        let second = policy.next(&mut job(A), &mut host.clone(), start + secs(3));
        assert_eq!(matches!(second, Step::Send(_)), per_host == 2);
        let _ = policy.settle(first, host, start + secs(2), Ok(Response::default()));
        assert_eq!(policy.ready_at(host), start + secs(ready));
    }
}

pub(crate) fn hops_and_retries_are_paced(rig: &Rig) {
    rig.robots("Crawl-delay: 3");
    rig.web.on(A, [Reply::redirect("/b")]).on("http://a.test/b", [Reply::status(500), ok()]);
    let fetched = rig.fetcher().get(A);
    assert_eq!((&*word(&fetched), fetched.attempts()), ("200", 2));
    assert_eq!(rig.clock.elapsed(), secs(6), "the retry's own second overlaps the interval");
}

pub(crate) fn retry_after_pauses_the_host(rig: &Rig) {
    for (status, sleeps) in [(429, &[7.][..]), (503, &[7.]), (500, &[7.]), (403, &[7.]), (200, &[])]
    {
        let rig = rig.fresh();
        rig.web.on(A, [later(status, "7")]);
        let fetcher = rig.with(|b| b.attempts(1));
        assert_eq!(fetcher.ask(A), status.to_string());
        assert_eq!((&*fetcher.ask("http://b.test/"), rig.sleeps()), ("404", vec![]));
        assert_eq!((&*fetcher.ask("http://a.test/other"), &*rig.sleeps()), ("404", sleeps));
    }
}

pub(crate) fn backoff_doubles_and_halves(rig: &Rig) {
    for overload in [Reply::status(429), Reply::status(503), Reply::error(ErrorKind::Timeout)] {
        let rig = rig.fresh();
        rig.web.on(A, [vec![overload; 8], vec![ok()]].concat());
        let fetcher = rig.with(|b| b.attempts(1));
        (0..11).for_each(|_| drop(fetcher.get(A)));
        assert_eq!(rig.sleeps(), [1., 2., 4., 8., 16., 32., 60., 60., 30., 15.]);
    }
}

pub(crate) fn a_long_wait_is_deferred(rig: &Rig) {
    for (lines, reply, reason) in [
        ("", later(429, "600"), WaitReason::RetryAfter),
        ("Crawl-delay: 600", ok(), WaitReason::CrawlDelay),
    ] {
        let rig = rig.fresh();
        rig.robots(lines);
        rig.web.on(A, [reply, ok()]);
        let (fetcher, until) = (rig.fetcher(), rig.clock.now() + secs(600));
        assert_eq!(fetcher.ask(A), if lines.is_empty() { "deferred" } else { "200" });
        let Outcome::Deferred(wait) = fetcher.get(A).into_outcome() else { panic!("{reason}") };
        assert_eq!((wait.until(), wait.reason(), rig.count(A)), (until, reason, 1));
        rig.clock.advance(secs(300));
        assert_eq!((&*fetcher.ask(A), rig.sleeps()), ("200", vec![300.]));
    }
}

pub(crate) fn robots_waits_for_a_pause(rig: &Rig) {
    rig.web.on(A, [later(429, "7")]).on("https://a.test/robots.txt", [Reply::status(501)]);
    let fetcher = rig.with(|b| b.attempts(1).delay(secs(2)));
    assert_eq!([fetcher.ask(A), fetcher.ask("https://a.test/")], ["429", "unreachable"]);
    assert_eq!(rig.sleeps(), [7.]);
}
