//! `--purpose`.
//!
//! The fixture `v1-reserved` is a crawl of `publisher` by the first release, as `http://site.test/`
//! with `-A mybot/1 --delay 0`. Never make it anew.

use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::server::Redis;
use crate::site::{self, Answer};
use crate::{fixtures, scrapekit};

const ROBOTS: &str = "User-agent: *\nContent-Signal: ai-input=no\nAllow: /\n\n\
    User-agent: mybot\nDisallow: /private\nContent-Usage: /news train-ai=n\n";

fn publisher(path: &str) -> Answer {
    match path {
        "/robots.txt" => (200, "", ROBOTS),
        "/" => {
            (200, "", "<a href=/news></a><a href=/header></a><a href=/tag></a><a href=/free></a>")
        }
        "/news" => (200, "", "<p>reserved news"),
        "/header" => (200, "Content-Usage: search=n\r\n", "<p>reserved"),
        "/tag" => (200, "ETag: \"1\"\r\n", "<meta name=mybot content=noai><p>reserved"),
        _ => (200, "", "<meta name=otherbot content=noai><p>free"),
    }
}

/// The same site later, when only `/free` is reserved by its own answer. A 304 says nothing anew.
fn publisher_later(path: &str) -> Answer {
    match path {
        "/header" => (200, "", "<p>reserved"),
        "/tag" => (304, "", ""),
        "/free" => (200, "TDM-Reservation: 1\r\n", publisher(path).2),
        _ => publisher(path),
    }
}

fn path(record: &Value) -> &str {
    record["url"].as_str().unwrap().trim_start_matches("http://site.test")
}

fn reserved(dir: &TempDir, folder: &str) -> Value {
    let pages = scrapekit(dir, &format!("export pages --dir {folder}")).ok().records();
    let pages = pages.iter().filter(|page| page["reserved"] != json!([]));
    pages.map(|page| (path(page), page["reserved"].clone())).collect()
}

#[track_caller]
fn exports(dir: &TempDir, purposes: &str, wanted: &[&str]) {
    for what in ["content --all", "fields --field text=a,p", "files --output-dir files"] {
        let run = scrapekit(dir, &format!("export {what} --dir folder --purpose {purposes}")).ok();
        assert_eq!(run.records().iter().map(path).collect::<Vec<_>>(), wanted, "{what}");
        assert!(run.err.contains(&format!("left out {} page", 5 - wanted.len())), "{}", run.err);
    }
}

#[test]
fn a_released_folder_tells_what_was_reserved() {
    let dir = fixtures::copy_of("v1-reserved");
    let before = json!({"/news": ["ai-train"], "/header": ["search"], "/tag": ["ai-train"]});
    assert_eq!(reserved(&dir, "folder"), before);
    exports(&dir, "ai-train", &["/", "/header", "/free"]);
    exports(&dir, "search,ai-train", &["/", "/free"]);
    exports(&dir, "ai-input", &["/", "/news", "/header", "/tag", "/free"]);

    let proxy = site::serve(publisher_later);
    scrapekit(&dir, &format!("crawl --dir folder --refresh --proxy {proxy}")).ok();
    let after = json!({"/news": ["ai-train"], "/tag": ["ai-train"], "/free": ["ai-train"]});
    assert_eq!(reserved(&dir, "folder"), after);
    exports(&dir, "ai-train", &["/", "/header"]);
    let csv = scrapekit(&dir, "export pages --dir folder --format csv").ok().out;
    assert_eq!(csv.lines().filter(|line| line.ends_with(",ai-train,,false")).count(), 3);
}

#[test]
fn fetch_saves_nothing_reserved() {
    let dir = tempdir().unwrap();
    let flags = format!("-A mybot/1 --purpose ai-train --proxy {}", site::serve(publisher));
    for page in ["news", "tag"] {
        for output in ["--output page", "--output-dir .", "--markdown"] {
            let run = scrapekit(&dir, &format!("fetch http://site.test/{page} {flags} {output}"));
            assert_eq!((run.code, &run.records()[0]["outcome"]), (1, &json!("blocked")));
            assert_eq!(run.records()[0]["cause"], "reserved");
            assert_eq!(run.out.matches("reserved").count(), 1, "the body must not show");
        }
    }
    assert_eq!(std::fs::read_dir(&dir).unwrap().count(), 0);
}

#[test]
fn robots_answers_for_a_purpose_and_lint_takes_none() {
    let dir = tempdir().unwrap();
    std::fs::write(dir.path().join("robots.txt"), ROBOTS).unwrap();
    let line = "robots robots.txt -A mybot/1 --path http://site.test/news/a --path /free";
    scrapekit(&dir, line).ok();
    scrapekit(&dir, &format!("{line} --purpose ai-input")).ok();
    let run = scrapekit(&dir, &format!("{line} --path /private --purpose ai-train"));
    let answers =
        run.records().into_iter().map(|record| json!([record["allowed"], record["rule"]]));
    let wanted = json!([
        [false, {"line": 7, "text": "Content-Usage: /news train-ai=n"}],
        [true, null],
        [false, {"line": 6, "text": "Disallow: /private"}],
    ]);
    assert_eq!((run.code, answers.collect()), (1, wanted));
    assert_eq!(scrapekit(&dir, "lint robots.txt --purpose search").code, 2);
}

#[test]
#[ignore = "needs redis-server"]
fn a_worker_adds_to_the_purposes_of_its_fleet() {
    let (dir, redis) = (tempdir().unwrap(), Redis::start_in(tempdir().unwrap(), ""));
    let crawl = format!("crawl --redis {} --proxy {}", redis.url(), site::serve(publisher));
    let first = "http://site.test/ -A mybot/1 --delay 0 --purpose ai-train --max-pages 1";
    scrapekit(&dir, &format!("{crawl} --dir first {first}")).ok();
    scrapekit(&dir, &format!("{crawl} --dir second --purpose search --max-pages 9")).ok();
    assert_eq!(scrapekit(&dir, "status --dir second").ok().records()[0]["blocked"], 3);
}

#[test]
fn exports_keep_to_the_crawls_purposes_and_to_its_tdmrep() {
    let origin = site::serve(|path| match path {
        "/.well-known/tdmrep.json" => (200, "", r#"[{"location": "/mine", "tdm-reservation": 1}]"#),
        "/" => (200, "", "<p>Free<a href=/mine></a>"),
        "/mine" => (200, "", "<p>Mine"),
        _ => (404, "", ""),
    });
    let dir = tempdir().unwrap();
    let run = |line: &str| scrapekit(&dir, &format!("{line} --dir c")).ok();
    run(&format!("crawl {origin} --delay 0"));
    let unasked = run("export content --purpose ai-train");
    assert!(
        unasked.records().len() == 2
            && unasked.err.contains("did not ask for /.well-known/tdmrep.json")
    );

    run("crawl --refresh --purpose ai-train --exclude mine");
    assert!(run("export content").err.contains("tdmrep.json before 1 page,"));

    run("crawl --refresh --purpose ai-train --exclude other");
    assert!(
        run(&format!("why {origin}/mine"))
            .out
            .contains("blocked by tdmrep.json, which reserves /mine")
    );
    let content = run("export content");
    assert!(content.records().len() == 1 && !content.err.contains("tdmrep"), "{}", content.err);
    assert!(content.err.contains("left out 1 page reserved"), "{}", content.err);
    assert_eq!(run("audit").records()[0]["violations"], 0);
    for (flags, has_it) in [("", false), ("--purpose search", true)] {
        run(&format!("export wacz --output a.wacz {flags}"));
        let wacz = std::fs::read(dir.path().join("a.wacz")).unwrap();
        let mut warc = Vec::new();
        let start = wacz.windows(3).position(|it| it == b"\x1f\x8b\x08").unwrap();
        let _ = std::io::copy(&mut flate2::read::MultiGzDecoder::new(&wacz[start..]), &mut warc);
        let warc = String::from_utf8_lossy(&warc);
        assert_eq!((warc.contains("<p>Free"), warc.contains("<p>Mine")), (true, has_it));
    }
}
