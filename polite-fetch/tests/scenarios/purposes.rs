//! Stated purposes.

use polite_fetch::Purpose::{AiInput, AiTrain, Search};
use polite_fetch::testing::Reply;

use crate::rig::*;

pub(crate) fn the_longest_path_speaks_for_each_purpose(rig: &Rig) {
    for (lines, wanted) in [
        ("Content-Signal: search=yes, ai-train=no", "ai-train"),
        ("Content-Signal: search=allow, ai-input=disallow", "ai-input"),
        ("content-usage: bots=n, search=y", "ai-input, ai-train"),
        ("Content-Usage: train-ai=y, train-genai=n, ai-output=n", "ai-input, ai-train"),
        ("Content-Usage: /a/ train-ai=y\nContent-Usage: train-ai=n", ""),
        ("Content-Usage: /a/ search=y\nContent-Usage: train-ai=n", "ai-train"),
        ("Content-Usage: /a/ search=y\nContent-Usage: /a/ search=n", "search"),
        ("Content-Usage: /*.html$ search=n\nContent-Usage: /b search=y", "search"),
        ("Content-Usage: /a/ train-ai=y\nContent-Signal: ai-train=no", "ai-train"),
        ("Content-Signal: search=no\nAllow: /\nUser-agent: mybot\nAllow: /", ""),
        ("Content-Usage: train-ai=maybe, other=n", ""),
    ] {
        let rig = rig.fresh();
        rig.robots(lines);
        let url = "http://a.test/a/b.html";
        rig.web.on(url, [ok()]);
        let reserved = rig.fetcher().get(url).response().unwrap().reservations().purposes();
        assert_eq!(reserved.to_string(), wanted, "{lines}");
        for purpose in [Search, AiInput, AiTrain] {
            let before = rig.count(url);
            let outcome = rig.with(|builder| builder.purpose(purpose)).ask(url);
            let wanted = if reserved.contains(purpose) { ("blocked", 0) } else { ("200", 1) };
            assert_eq!((&*outcome, rig.count(url) - before), wanted, "{lines}");
        }
    }
}

pub(crate) fn a_refused_body_reaches_no_file(rig: &Rig) {
    let dir = tempfile::tempdir().unwrap();
    let file = dir.path().join("page");
    let reader = |_: &str, _: Option<&str>, body: &[u8]| {
        Vec::from_iter((body == b"noai").then_some(("robots", "noai")))
    };
    let fetcher = rig.with(|builder| builder.purpose(AiTrain).meta_reader(reader));
    for (reply, wanted) in [
        (ok().header("content-usage", "train-ai=n"), "blocked"),
        (ok().header("x-robots-tag", "max-snippet: 5, NoAI"), "blocked"),
        (ok().header("content-signal", "search=yes, ai-train=no"), "blocked"),
        (Reply::ok("noai"), "blocked"),
        (ok().header("tdm-reservation", "0").header("content-usage", "search=n"), "200"),
    ] {
        rig.web.on(A, [reply]);
        let (fetched, written) = fetcher.fetch_into(job(A), 99);
        assert_eq!([word(&fetched), word(&fetcher.fetch(job(A).save_as(&file)))], [wanted; 2]);
        assert_eq!(written, std::fs::read(&file).unwrap_or_default());
        assert_eq!((written.is_empty(), file.exists()), (wanted == "blocked", wanted != "blocked"));
    }
}

pub(crate) fn a_redirect_leads_to_nothing_reserved(rig: &Rig) {
    rig.robots("Content-Usage: /news search=n");
    rig.web.on(A, [Reply::redirect("/news")]);
    assert_eq!(rig.with(|builder| builder.purpose(Search)).ask(A), "blocked");
    assert_eq!(rig.count("http://a.test/news"), 0);
}

const TDMREP: &str = "http://a.test/.well-known/tdmrep.json";

pub(crate) fn tdmrep_is_read_once_and_only_for_training(rig: &Rig) {
    rig.robots("Crawl-delay: 2\nDisallow: /.well-known");
    rig.web.on(TDMREP, [Reply::ok(r#"[{"location": "/news", "tdm-reservation": 1}]"#)]);
    rig.web.on(A, [ok()]);
    let fetcher = rig.with(|builder| builder.purpose(AiTrain));
    assert_eq!([fetcher.ask("http://a.test/news"), fetcher.ask(A)], ["blocked", "200"]);
    assert_eq!(
        (rig.web.urls(), rig.sleeps()),
        ([ROBOTS, TDMREP, A].map(Into::into).into(), vec![2.])
    );
    assert_eq!(
        (&*rig.with(|builder| builder.purpose(AiInput)).ask(A), rig.count(TDMREP)),
        ("200", 1)
    );

    for (reply, wanted) in [
        (Reply::status(404), "200"),
        (Reply::ok("<p>"), "200"),
        (Reply::status(503), "unreachable"),
    ] {
        rig.web.on(TDMREP, [reply]);
        assert_eq!(rig.with(|builder| builder.purpose(AiTrain)).ask(A), wanted);
    }
}

pub(crate) fn a_download_without_a_type_is_not_held_for_its_tags(rig: &Rig) {
    let reader = |_: &str, _: Option<&str>, held: &[u8]| {
        Vec::from_iter((held.len() > 1 << 20).then_some(("robots", "noai")))
    };
    let fetcher = rig.with(|builder| builder.purpose(AiTrain).meta_reader(reader));
    for (first, wanted) in [(b'P', "200"), (b'<', "blocked")] {
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        std::io::Write::write_all(&mut gzip, &vec![first; 2 << 20]).unwrap();
        rig.web.on(A, [Reply::ok(gzip.finish().unwrap()).header("content-encoding", "gzip")]);
        let fetched = fetcher.fetch(job(A).spool_body());
        assert_eq!(word(&fetched), wanted);
        assert!(fetched.response().is_none_or(
            |it| it.body().is_empty() && it.read_body().unwrap() == vec![first; 2 << 20]
        ));
    }
}
