//! Format version 1 with all that the second release added to it must open in every later version.
//! Never make the files in `v1-grown` anew.
//!
//! `folder`, and `worker` with `dump.rdb`, are crawls of `http://site.test/` with `--delay 0
//! --attempts 1 --purpose ai-train --sitemaps --assets --max-pages 12` and [`LOGIN`]. The site had
//! reserved pages, a `rel=nofollow` link, a cut sitemap, a video, a manifest, a 429 with a pause,
//! and five 502s that caused a probe. `check` is a link check of another site of that name.
//! Every page of both had the ETag `"1"`.

use std::sync::mpsc;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::fixtures::copy_of;
use crate::server::Redis;
use crate::{scrapekit, site};

const LOGIN: &str = "-H Authorization:sample";
const ROBOTS: &str = "User-agent: *\nDisallow: /private\nContent-Usage: /news train-ai=n\n";

fn is_conditional(head: &[String]) -> bool {
    head.iter().any(|line| line.eq_ignore_ascii_case("if-none-match: \"1\""))
}

fn unchanged_site() -> String {
    site::serve_by_head(|path, head| match path {
        "/robots.txt" => (200, "", ROBOTS),
        _ if is_conditional(head) => (304, "", ""),
        "/clip" | "/last" => (200, "", "<p>new"),
        _ => (404, "", "not found"),
    })
}

/// The path and the `field` of each record in which that field is set.
fn having(records: &[Value], url: &str, field: &str) -> Value {
    let is_set = |value: &Value| ![json!(null), json!(false), json!([])].contains(value);
    let path = |record: &Value| record[url].as_str().unwrap().replace("http://site.test", "");
    let set = records.iter().filter(|record| is_set(&record[field]));
    set.map(|record| (path(record), record[field].clone())).collect()
}

fn has_what_was_stored(dir: &TempDir, folder: &str) {
    let run = |line: &str| scrapekit(dir, &format!("{line} --dir {folder}")).ok();
    let pages = run("export pages").records();
    assert_eq!(
        having(&pages, "url", "reserved"),
        json!({"/news": ["ai-train"], "/tag": ["ai-train"], "/header": ["search"]})
    );
    assert_eq!(
        having(&pages, "url", "error"),
        json!({"/map.xml": "the sitemap cannot be read: syntax error"})
    );
    assert_eq!(having(&run("export links").records(), "to", "rel_nofollow"), json!({"/ad": true}));

    let audit = run("audit").records().remove(0);
    assert_eq!(audit["excluded"], json!({"ai-train": 2}));
    assert_eq!([&audit["probes"], &audit["waits"]["Retry-After"], &audit["violations"]], [1, 1, 0]);

    assert_eq!(run("cat http://site.test/header").out, "<p>not for search");
    let evidence = scrapekit(dir, &format!("cat http://site.test/robots.txt --dir {folder}"));
    assert_eq!((evidence.code, &*evidence.out), (1, ""), "evidence is no page");
}

fn opens_and_goes_on(dir: &TempDir, folder: &str, flags: &str) {
    let run = |line: &str| scrapekit(dir, &format!("{line} --dir {folder}"));
    let counts = || {
        let status = run("status").ok().records().remove(0);
        let names = ["fetched", "blocked", "queued", "client_errors", "server_errors"];
        names.map(|name| status[name].as_u64().unwrap())
    };
    assert_eq!(counts(), [12, 3, 2, 2, 5]);
    has_what_was_stored(dir, folder);

    let crawl = format!("crawl --max-pages 100 --proxy {} {flags}", unchanged_site());
    let without_login = run(&crawl);
    assert!(without_login.err.contains("an Authorization header"), "{}", without_login.err);
    assert_eq!(counts(), [12, 3, 2, 2, 5]);

    run(&format!("{crawl} {LOGIN}")).ok();
    assert_eq!(counts(), [14, 3, 0, 2, 5]);
    has_what_was_stored(dir, folder);
}

#[test]
fn a_folder() {
    opens_and_goes_on(&copy_of("v1-grown"), "folder", "");
}

#[test]
#[ignore = "needs redis-server"]
fn a_redis_state() {
    let redis = Redis::start_in(copy_of("v1-grown"), "");
    opens_and_goes_on(&copy_of("v1-grown"), "worker", &format!("--redis {}", redis.url()));
}

#[test]
fn a_refresh_refers_to_the_stored_records() {
    let dir = copy_of("v1-grown");
    let run = |line: &str| scrapekit(&dir, &format!("{line} --dir folder")).ok();
    run(&format!("crawl --refresh --max-pages 100 {LOGIN} --proxy {}", unchanged_site()));
    let history = run("history http://site.test/ad").records();
    assert_eq!([&history[0]["change"], &history[1]["change"]], ["new", "unchanged"]);
    assert_eq!(run("cat http://site.test/ad --version 2").out, "<p>ad");
    let pages = run("export pages").records();
    assert_eq!(having(&pages, "url", "reserved")["/header"], json!(["search"]));
    assert!(having(&pages, "url", "error")["/map.xml"].is_string());
}

#[test]
fn a_link_check_reports_from_its_stored_outlines() {
    let dir = copy_of("v1-grown");
    let (sender, conditional) = mpsc::channel();
    let proxy = site::serve_by_head(move |path, head| {
        if !is_conditional(head) {
            return (404, "", "not found");
        }
        sender.send(path.to_owned()).unwrap();
        (304, "", "")
    });
    let run =
        scrapekit(&dir, &format!("check http://site.test/ --delay 0 --dir check --proxy {proxy}"));
    assert_eq!(run.code, 1, "{}", run.err);
    assert_eq!(conditional.try_iter().collect::<Vec<_>>(), ["/", "/guide"]);
    let findings = run.records();
    assert_eq!(
        having(&findings, "to", "text"),
        json!({"/guide#nowhere": "Lost", "/gone": "Gone", "/missing.png": "Plan"})
    );
    assert_eq!(
        having(&findings, "to", "line"),
        json!({"/guide#nowhere": 2, "/gone": 3, "/missing.png": 2})
    );
}
