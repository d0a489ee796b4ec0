//! Fetching, caching and obeying robots.txt.

use polite_fetch::testing::Reply;
use polite_fetch::{ErrorKind, Job, Outcome};

use crate::rig::*;

const DAY: u64 = 24 * 60 * 60;

pub(crate) fn a_rule_blocks_without_a_request(rig: &Rig) {
    rig.robots("Disallow: /\nUser-agent: MyBot\nDisallow: /*?q");
    let fetcher = rig.fetcher();
    let fetched = fetcher.get("http://a.test/x?q=1");
    let Outcome::Blocked(rule) = fetched.outcome() else { panic!("{fetched:?}") };
    assert_eq!((rule.line(), rule.text(), fetched.attempts()), (4, "Disallow: /*?q", 0));
    assert_eq!(fetcher.ask("http://a.test/#?q"), "404");
    assert_eq!(rig.web.urls(), [ROBOTS, A]);
}

pub(crate) fn what_each_answer_for_robots_means(rig: &Rig) {
    let closed = |status| Reply::status(status).body("User-agent: *\nDisallow: /");
    for (reply, outcome, asked) in [
        (closed(200), "blocked", 1),
        (Reply::status(204), "404", 1),
        (closed(302), "404", 1),
        (closed(401), "404", 1),
        (closed(403), "404", 1),
        (closed(429), "unreachable", 4),
        (closed(500), "unreachable", 4),
        (closed(501), "unreachable", 1),
        (later(503, "9999"), "unreachable", 1),
        (closed(200).header("content-encoding", "gzip"), "unreachable", 1),
        (Reply::error(ErrorKind::Timeout), "unreachable", 4),
        (Reply::error(ErrorKind::Dns), "unreachable", 1),
    ] {
        let rig = rig.fresh();
        rig.web.on(ROBOTS, [reply.clone()]);
        assert_eq!((&*rig.fetcher().ask(A), rig.count(ROBOTS)), (outcome, asked), "{reply:?}");
        assert_eq!(rig.count(A), usize::from(outcome == "404"));
    }
}

pub(crate) fn unreachable_is_remembered(rig: &Rig) {
    rig.web.on(ROBOTS, [Reply::status(500), Reply::status(502), Reply::ok("")]);
    let fetcher = rig.with(|b| b.attempts(2));
    let Outcome::Unreachable(why) = fetcher.get(A).into_outcome() else { panic!() };
    assert_eq!(*why.fault(), polite_fetch::Fault::of_status(502));
    rig.clock.advance(secs(299));
    assert_eq!((&*fetcher.ask(A), rig.count(ROBOTS)), ("unreachable", 2));
    rig.clock.advance(secs(1));
    assert_eq!((&*fetcher.ask(A), rig.count(ROBOTS)), ("404", 3));
}

pub(crate) fn five_redirects_are_followed(rig: &Rig) {
    for (hops, outcome) in [(5, "blocked"), (6, "404")] {
        let (rig, hop) = (rig.fresh(), |n| format!("http://h{}.test/{n}", n / 2));
        rig.web.on(ROBOTS, [Reply::redirect(&hop(1))]);
        for n in 1..hops {
            rig.web.on(&hop(n), [Reply::redirect(&hop(n + 1))]);
        }
        rig.web.on(&hop(hops), [Reply::ok("User-agent: *\nDisallow: /")]);
        let fetcher = rig.with(|b| b.delay(secs(9)));
        assert_eq!(fetcher.ask(A), outcome);
        assert_eq!(rig.web.requests().iter().filter(|r| r.is_for_robots()).count(), 6);
        assert_eq!(fetcher.ask("http://h2.test/"), "404", "the rules are the first origin's");
        assert!(rig.sleeps().is_empty());
    }
}

pub(crate) fn a_hop_respects_the_other_hosts_pause(rig: &Rig) {
    for (max_wait, outcome, sleeps) in [(300, "404", &[40.][..]), (10, "deferred", &[])] {
        let rig = rig.fresh();
        rig.web.on("http://b.test/", [later(429, "40")]);
        rig.web.on(ROBOTS, [Reply::redirect("http://b.test/rules")]);
        let fetcher = rig.with(|b| b.attempts(1).max_wait(secs(max_wait)));
        assert_eq!(fetcher.ask("http://b.test/"), "429");
        assert_eq!((&*fetcher.ask(A), &*rig.sleeps()), (outcome, sleeps));
        assert_eq!(rig.count("http://b.test/rules"), sleeps.len());
    }
}

pub(crate) fn the_cache_is_by_origin_for_a_day(rig: &Rig) {
    rig.web.on(ROBOTS, [Reply::ok("User-agent: *\nDisallow: /"), Reply::ok("User-agent: *")]);
    let fetcher = rig.fetcher();
    let words =
        [A, "http://A.test:80/", "https://a.test/", "http://a.test:81/"].map(|u| fetcher.ask(u));
    assert_eq!(words, ["blocked", "blocked", "404", "404"]);
    rig.clock.advance(secs(DAY - 1));
    assert_eq!(fetcher.ask(A), "blocked");
    rig.clock.advance(secs(1));
    assert_eq!((&*fetcher.ask(A), rig.count(ROBOTS)), ("404", 2));
}

pub(crate) fn an_expired_copy_serves(rig: &Rig) {
    rig.web.on(ROBOTS, [Reply::ok("User-agent: *\nDisallow: /no"), Reply::status(500)]);
    let fetcher = rig.fetcher();
    for asked in [1, 5] {
        assert_eq!([fetcher.ask(A), fetcher.ask("http://a.test/no")], ["404", "blocked"]);
        assert_eq!(rig.count(ROBOTS), asked);
        rig.clock.advance(secs(DAY));
    }
}

pub(crate) fn the_cache_is_bounded(rig: &Rig) {
    let fetcher = rig.with(|b| b.robots_cache(20_000));
    for n in (0..200).chain([199, 0]) {
        assert_eq!(fetcher.ask(&format!("http://h{n}.test/")), "404");
        rig.clock.advance(secs(1));
    }
    assert_eq!([0, 199].map(|n| rig.count(&format!("http://h{n}.test/robots.txt"))), [2, 1]);
}

pub(crate) fn eviction_shortens_no_wait(rig: &Rig) {
    rig.robots("Crawl-delay: 30");
    let fetcher = rig.with(|b| b.robots_cache(0));
    for url in [A, "http://b.test/", "http://c.test/", A] {
        assert_eq!(fetcher.ask(url), "404");
    }
    assert_eq!(rig.sleeps(), [30.]);
}

pub(crate) fn a_huge_file_is_obeyed_from_its_start(rig: &Rig) {
    rig.robots(&format!("Disallow: /no\n#{}\nDisallow: /", "x".repeat(5 << 20)));
    let fetcher = rig.with(|b| b.max_body(10));
    assert_eq!([fetcher.ask("http://a.test/no"), fetcher.ask(A)], ["blocked", "404"]);
}

/// A 304 or a part of the file would read as "no rules".
pub(crate) fn robots_is_asked_for_whole_and_unconditionally(rig: &Rig) {
    let names = ["range", "if-none-match", "if-modified-since", "if-match", "cookie"];
    let fetcher = rig.with(|b| names.iter().fold(b, |b, name| b.header(*name, "x")));
    assert_eq!(word(&fetcher.fetch(Job::head(A.parse().unwrap()))), "404");
    let requests = rig.web.requests();
    let sent = |at: usize| names.map(|name| requests[at].headers().contains_key(name));
    assert_eq!((sent(0), sent(1)), ([false, false, false, false, true], [true; 5]));
    assert_eq!(requests[0].method(), "GET");
}

pub(crate) fn a_job_can_ask_for_robots_alone(rig: &Rig) {
    for length in [0, 1, 1024, 1025, 70_000] {
        let (rig, file) = (rig.fresh(), "#".repeat(length));
        rig.web.on(ROBOTS, [Reply::ok(file.clone())]);
        let fetched = rig.fetcher().fetch(Job::robots(A.parse().unwrap()));
        assert!(fetched.response().unwrap().body() == &file, "{length} bytes");
        assert_eq!(rig.web.urls(), [ROBOTS]);
    }
}
