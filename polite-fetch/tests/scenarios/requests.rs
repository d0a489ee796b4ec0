//! Redirects, credentials, the guard, events and settings.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use polite_fetch::http::header;
use polite_fetch::testing::Reply;
use polite_fetch::{Event, Fetcher};

use crate::rig::*;

pub(crate) fn every_hop_is_checked(rig: &Rig) {
    rig.robots("Disallow: /no");
    rig.web.on("http://b.test/", [Reply::redirect("http://a.test/no#part")]);
    let fetched = rig.fetcher().get("http://b.test");
    let got = (&*word(&fetched), fetched.url(), fetched.final_url());
    assert_eq!(got, ("blocked", "http://b.test/", "http://a.test/no"));
    assert_eq!(rig.web.urls(), ["http://b.test/robots.txt", "http://b.test/", ROBOTS]);
}

pub(crate) fn redirects_end(rig: &Rig) {
    for (reply, follows, outcome, asked) in [
        (Reply::redirect("/"), true, "Redirect", 11),
        (Reply::redirect("/"), false, "302", 1),
        (Reply::status(301), true, "301", 1),
        (Reply::status(304).header("location", "/"), true, "304", 1),
        (Reply::redirect("file:///x"), true, "Redirect", 1),
        (Reply::redirect("http://["), true, "Redirect", 1),
    ] {
        let rig = rig.fresh();
        rig.web.on(A, [reply.clone()]);
        let fetched = rig.fetcher().fetch(job(A).follow_redirects(follows));
        assert_eq!((&*word(&fetched), rig.count(A), fetched.attempts()), (outcome, asked, 1));
    }
}

pub(crate) fn bad_urls_fail(rig: &Rig) {
    let fetcher = rig.fetcher();
    for url in ["", "a.test", "http://", "ftp://a.test/", "data:,x", "http://u:secret@a b/"] {
        let fetched = fetcher.get(url);
        assert_eq!(word(&fetched), "InvalidUrl", "{url}");
        assert!(!format!("{fetched:?}").contains("secret"));
    }
    assert!(rig.web.urls().is_empty());
}

pub(crate) fn credentials_stay_with_their_origin(rig: &Rig) {
    let chain = [A, "http://a.test/2", "https://a.test/3", "https://b.test/4", "https://a.test/5"];
    for pair in chain.windows(2) {
        rig.web.on(pair[0], [Reply::redirect(pair[1])]);
    }
    rig.web.on(ROBOTS, [Reply::redirect("http://c.test/rules")]);
    let fetcher = rig.with(|b| b.header("X-Key", "k"));
    let own = job("http://u:p%40@a.test/").header(header::COOKIE, "c".parse().unwrap());
    assert_eq!(word(&fetcher.fetch(own)), "404");
    assert_eq!(word(&fetcher.fetch(job("http://u:p@d.test/").without_credentials())), "404");
    let carrying = |name| -> Vec<String> {
        let all = rig.web.requests().into_iter().filter(|r| r.headers().contains_key(name));
        all.map(|request| request.url().to_string()).collect()
    };
    let origin = [ROBOTS, chain[0], chain[1], "https://a.test/robots.txt", chain[2]];
    assert_eq!([carrying("x-key"), carrying("authorization")], [origin, origin]);
    assert_eq!(carrying("cookie"), chain[..3]);
    assert_eq!(rig.web.requests()[0].headers()["authorization"], "Basic dTpwQA==");
}

pub(crate) fn credentials_reach_no_log(rig: &Rig) {
    rig.web.on(A, [Reply::redirect("http://u:secret@a.test/2")]);
    let log = Arc::new(Mutex::new(String::new()));
    let heard = Arc::clone(&log);
    let observer = move |event: &Event| *heard.lock().unwrap() += &format!("{event} {event:?}");
    let fetcher = rig.with(|b| b.header("X-Key", "secret").observer(observer));
    let own = job("http://u:secret@a.test/").header(header::COOKIE, "secret".parse().unwrap());
    let (fetched, requests) = (fetcher.fetch(own.clone()), rig.web.requests());
    let all = format!("{own:?} {fetched:?} {requests:?} {log:?} {:?}", fetcher.policy());
    assert!(!all.contains("secret") && !all.contains("Basic"), "{all}");
}

pub(crate) fn a_job_cannot_change_the_agent_or_the_framing(rig: &Rig) {
    let names = [header::USER_AGENT, header::CONTENT_LENGTH, header::TRANSFER_ENCODING];
    let own = names.into_iter().fold(job(A), |job, name| job.header(name, 9.into()));
    assert_eq!(word(&rig.fetcher().fetch(own)), "404");
    assert_eq!(rig.web.requests()[1].headers(), rig.web.requests()[0].headers());
}

/// The addresses are only words in a script: nothing here has a socket.
pub(crate) fn only_private_leads_to_private(rig: &Rig) {
    for target in ["http://in.test/", "http://10.0.0.1/", "http://[::1]/", "http://x.localhost/"] {
        for (from, page, robots) in
            [("203.0.113.1", "PrivateAddress", "unreachable"), ("10.0.0.2", "404", "404")]
        {
            for (redirects, outcome) in [(A, page), (ROBOTS, robots)] {
                let rig = rig.fresh();
                rig.web.resolve("a.test", from.parse().unwrap());
                rig.web.resolve("in.test", "10.0.0.1".parse().unwrap());
                rig.web.on(redirects, [Reply::redirect(target)]);
                let fetcher = rig.fetcher();
                assert_eq!(fetcher.ask(A), outcome, "{redirects} to {target}");
                assert_eq!(rig.web.urls().iter().any(|u| u.starts_with(target)), outcome == "404");
                assert_eq!(fetcher.ask(target), "404", "the user may ask for it all the same");
            }
        }
    }
}

pub(crate) fn private_addresses_can_be_forbidden(rig: &Rig) {
    rig.web.resolve("in.test", "10.0.0.1".parse().unwrap());
    let (strict, open) = (rig.with(|b| b.forbid_private_addresses()), rig.fetcher());
    for url in
        ["http://in.test/", "http://0x7f.1/", "http://[::ffff:10.0.0.1]/", "http://localhost./"]
    {
        assert_eq!(strict.ask(url), "PrivateAddress", "{url}");
        assert_eq!(word(&open.fetch(job(url).allow_private(false))), "PrivateAddress", "{url}");
    }
    assert!(rig.web.urls().is_empty());
}

pub(crate) fn the_observer_hears_why(rig: &Rig) {
    rig.robots("Crawl-delay: 3\nDisallow: /no");
    rig.web.on(A, [later(429, "5"), Reply::status(503), later(503, "600")]);
    let log = Arc::new(Mutex::new(Vec::new()));
    let heard = Arc::clone(&log);
    let fetcher = rig.with(|b| b.observer(move |e| heard.lock().unwrap().push(e.to_string())));
    assert_eq!([fetcher.ask("http://a.test/no"), fetcher.ask(A)], ["blocked", "deferred"]);
    let wanted = "/robots.txt: sent, attempt 1|/robots.txt: answered 200|\
        /no: blocked by robots.txt, line 3: Disallow: /no|\
        /: sent, attempt 1|/: answered 429|/: host paused for 5.00s (Retry-After)|\
        /: retrying in 5.00s (status 429)|/: sent, attempt 2|/: answered 503|\
        /: host paused for 1.00s (back-off)|/: retrying in 2.00s (status 503)|\
        /: waiting 1.00s (Crawl-delay)|/: sent, attempt 3|/: answered 503|\
        /: host paused for 600.00s (Retry-After)|/: deferred for 600s (Retry-After)";
    assert_eq!(log.lock().unwrap().join("|").replace("http://a.test", ""), wanted);
}

pub(crate) fn bad_settings_are_refused(rig: &Rig) {
    let good = || Fetcher::builder("mybot/1.0");
    for (builder, named) in [
        (Fetcher::builder(""), "user agent"),
        (Fetcher::builder("a\r\nb: c"), "user agent"),
        (good().delay(Duration::MAX), "delay"),
        (good().per_host(0), "per host"),
        (good().attempts(0), "attempts"),
        (good().jitter(f64::NAN), "jitter"),
        (good().jitter(-0.1), "jitter"),
        (good().max_wait(Duration::MAX), "wait"),
        (good().timeout(Duration::ZERO), "timeout"),
        (good().timeout(Duration::MAX), "timeout"),
        (good().header("a b", "c"), "name"),
        (good().header("a", "b\nc"), "value"),
        (good().header("User-Agent", "x"), "user agent"),
    ] {
        let error = rig.build(builder).err().expect(named).to_string();
        assert!(error.contains(named), "{error}");
    }
}
