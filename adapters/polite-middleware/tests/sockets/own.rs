//! Scenarios that only a middleware has.

use std::collections::HashSet;
use std::io::Write;

use http::{HeaderValue, Request};
use http_body_util::BodyExt;
use polite_fetch::testing::Reply;
use polite_fetch::{ErrorKind, Intent, Signer, SigningKey};
use polite_middleware::Options;
use tokio::time::{Instant, timeout};

use crate::clients::{SingleUse, text};
use crate::rig::*;

fn get() -> Request<&'static str> {
    Request::get(A).body("").unwrap()
}

fn moved(status: u16) -> Reply {
    Reply::status(status).header("location", "/next")
}

pub(crate) fn credentials_stay_with_their_origin(rig: &Rig) {
    let chain = [A, "http://a.test/2", "https://a.test/3", "https://b.test/4", "https://a.test/5"];
    for pair in chain.windows(2) {
        rig.web.on(pair[0], [Reply::redirect(pair[1])]);
    }
    let mut token = HeaderValue::from_static("t");
    token.set_sensitive(true);
    let request = Request::get("http://u:p@a.test/").header("x-token", token).header("x-plain", "");
    let request = request.header("cookie", "c").header("proxy-authorization", "p");
    let fetched = rig.with(|b| b.header("x-key", "k")).request(request, "");
    assert_eq!((&*word(&fetched), fetched.final_url()), ("404", chain[4]));
    let carrying = |name| -> Vec<String> {
        let all = rig.pages().into_iter().filter(|seen| seen.headers().contains_key(name));
        all.map(|seen| seen.url().to_string()).collect()
    };
    for name in ["authorization", "cookie", "proxy-authorization", "x-token", "x-key"] {
        assert_eq!(carrying(name), chain[..3], "{name}");
    }
    assert_eq!(carrying("x-plain"), chain);
}

pub(crate) fn each_request_has_the_fetchers_signature(rig: &Rig) {
    rig.web.on(A, [Reply::status(503), Reply::redirect("http://b.test/")]);
    let key = SigningKey::from_pem(SigningKey::generate_pem().unwrap()).unwrap();
    let signer = Signer::new(key, "https://bot.test").unwrap();
    rig.with(|b| b.signer(signer)).request(Request::get(A).header("signature", "own"), "");
    let seen = rig.web.requests();
    for headers in seen.iter().map(|seen| seen.headers()) {
        assert_eq!(headers["signature-agent"], "\"https://bot.test\"");
        assert!(headers.contains_key("signature-input"));
        assert!(headers.get_all("signature").iter().all(|value| value != "own"));
    }
    let signatures = seen.iter().map(|seen| &seen.headers()["signature"]).collect::<HashSet<_>>();
    assert_eq!((seen.len(), signatures.len()), (5, 5));
}

pub(crate) fn the_agent_is_the_fetchers(rig: &Rig) {
    rig.fetcher().request(Request::get(A).header("user-agent", "other").header("range", "x"), "");
    let seen = rig.web.requests();
    assert!(seen.iter().all(|seen| seen.headers()["user-agent"] == "mybot/1.0"));
    assert_eq!([0, 1].map(|at| seen[at].headers().contains_key("range")), [false, true]);
}

pub(crate) fn a_body_goes_with_its_method(rig: &Rig) {
    for (method, status, wanted) in [
        ("POST", 302, ("GET", "")),
        ("PUT", 302, ("PUT", "form")),
        ("PUT", 303, ("GET", "")),
        ("GET", 303, ("GET", "")),
        ("POST", 307, ("POST", "form")),
    ] {
        let rig = rig.fresh();
        rig.web.on(A, [moved(status)]);
        rig.fetcher().request(Request::get(A).method(method).header("content-type", "x"), "form");
        let hop = &rig.pages()[1];
        assert_eq!((hop.method().as_str(), &*hop.body), wanted);
        assert_eq!(hop.headers().contains_key("content-type"), !hop.body.is_empty());
    }
}

pub(crate) fn a_post_is_retried_only_if_asked(rig: &Rig) {
    rig.web.on(A, [later(429, "7"), later(429, "2"), ok()]);
    let fetcher = rig.fetcher();
    assert_eq!(word(&fetcher.request(Request::post(A), "form")), "429");
    let repeatable = Request::post(A).extension(Options::default().repeatable(true));
    assert_eq!(word(&fetcher.request(repeatable, "form")), "200");
    assert!(rig.pages().iter().all(|seen| seen.body == "form"));
    assert_eq!(rig.sleeps(), [7., 2.]);
}

pub(crate) fn a_single_use_body_is_sent_once(rig: &Rig) {
    for (reply, outcome, bodies) in [
        (Reply::status(503), "503", &["form"][..]),
        (moved(307), "307", &["form"]),
        (moved(303), "200", &["form", "", ""]),
    ] {
        let rig = rig.fresh();
        rig.web.on(A, [reply]).on("http://a.test/next", [Reply::status(500), ok()]);
        let request = Request::put(A).extension(Options::default().repeatable(true));
        assert_eq!(word(&rig.fetcher().request(request.extension(SingleUse), "form")), outcome);
        assert_eq!(rig.pages().iter().map(|seen| &seen.body).collect::<Vec<_>>(), bodies);
    }
}

pub(crate) fn the_last_error_is_the_clients(rig: &Rig) {
    rig.web.on(A, [Reply::error(ErrorKind::Connection)]);
    let driver = rig.fetcher();
    let error = driver.runtime.block_on(driver.send(get())).unwrap_err();
    assert!(error.is::<reqwest::Error>() || error.is::<hyper_util::client::legacy::Error>());
    assert_eq!(rig.count(A), 4);
}

/// Time is paused only while no socket is waited for.
async fn is_free(driver: &Driver) -> bool {
    tokio::time::pause();
    let permit = timeout(secs(1), driver.fetcher.permit(Intent::get(A.parse().unwrap()))).await;
    tokio::time::resume();
    permit.is_ok()
}

pub(crate) fn the_body_holds_the_host(rig: &Rig) {
    rig.web.on(A, [ok(), ok(), Reply::status(200)]);
    let driver = rig.with(|b| b.timeout(secs(600)));
    driver.runtime.block_on(async {
        let mut read = driver.send(get()).await.unwrap();
        assert!(!is_free(&driver).await);
        while read.frame().await.is_some() {}
        assert!(is_free(&driver).await);

        drop(driver.send(get()).await.unwrap());
        assert!(is_free(&driver).await);

        let _empty = driver.send(get()).await.unwrap();
        assert!(is_free(&driver).await);
    });
}

pub(crate) fn an_unread_body_frees_the_host(rig: &Rig) {
    rig.web.on(A, [ok()]);
    let driver = rig.with(|b| b.timeout(secs(600)));
    driver.runtime.block_on(async {
        let start = Instant::now();
        let unread = driver.send(get()).await.unwrap();
        tokio::time::pause();
        let permit = driver.fetcher.permit(Intent::get(A.parse().unwrap()));
        assert!(timeout(secs(700), permit).await.unwrap().is_ok());
        assert!(start.elapsed() >= secs(600));
        assert_eq!(text(unread).await, "page");
    });
}

/// The name's address is that of our own server, which is private.
pub(crate) fn a_private_address_is_refused(rig: &Rig) {
    let strict = rig.with(|b| b.forbid_private_addresses());
    assert_eq!((&*strict.ask("http://127.0.0.1/"), rig.web.urls().len()), ("PrivateAddress", 0));
    assert_eq!((&*strict.ask(A), rig.web.urls()), ("PrivateAddress", vec![ROBOTS.into()]));
}

pub(crate) fn a_name_is_looked_up_before_anything_is_sent(rig: &Rig) {
    let private = |_: &str| Ok(vec![[127, 0, 0, 1].into()]);
    let strict = rig.with(|b| b.forbid_private_addresses().resolver(private));
    assert_eq!((&*strict.ask(A), rig.web.urls().len()), ("PrivateAddress", 0));
}

pub(crate) fn an_encoded_robots_file_is_obeyed(rig: &Rig) {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(b"User-agent: *\nDisallow: /").unwrap();
    rig.web.on(ROBOTS, [Reply::ok(gzip.finish().unwrap()).header("content-encoding", "gzip")]);
    assert_eq!(rig.fetcher().ask(A), "blocked");
}

pub(crate) fn a_header_that_refuses_a_purpose_blocks(rig: &Rig) {
    rig.robots("Content-Usage: /news train-ai=n");
    let client = rig.with(|builder| builder.purpose(polite_fetch::Purpose::AiTrain));
    assert_eq!(client.ask("http://a.test/news"), "blocked");
    assert_eq!(rig.count("http://a.test/news"), 0);
    for (name, value, wanted) in [
        ("content-usage", "train-ai=n", "blocked"),
        ("tdm-reservation", "1", "blocked"),
        ("x-robots-tag", "noai", "blocked"),
        ("content-usage", "search=n", "200"),
    ] {
        rig.web.on(A, [ok().header(name, value)]);
        assert_eq!(client.ask(A), wanted, "{name}: {value}");
    }
}
