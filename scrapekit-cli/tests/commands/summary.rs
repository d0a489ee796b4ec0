//! What a crawl says of itself.

use serde_json::json;
use tempfile::tempdir;

use crate::{scrapekit, site};

#[test]
fn each_dead_seed_is_named_with_the_advice_that_fits() {
    let proxy = site::start();
    let advice = ["--retry-failed", "--scope domain", "JavaScript", "export broken"];
    for (path, cause, wanted) in [
        ("old", "/old redirects to http://site.test/gone: the site answered 404", None),
        ("private", "/private: blocked", None),
        ("cut", "/cut: failed", Some("--retry-failed")),
        ("busy", "/busy: the site answered 502", Some("--retry-failed")),
        ("admin", "/admin: it says nofollow", None),
        ("front", "/front: its only link was not taken: out of scope", Some("--scope domain")),
        ("shell", "/shell: it has no links", Some("JavaScript")),
        ("small", "/small: it has no links", None),
        ("", "1 URL: out of scope", Some("export broken")),
    ] {
        let line =
            format!("crawl http://site.test/{path} --dir c --delay 0 --attempts 1 --proxy {proxy}");
        let dir = tempdir().unwrap();
        let err = scrapekit(&dir, &line).err;
        assert!(err.contains(cause) && err.contains("led nowhere") != path.is_empty(), "{err}");
        assert!(advice.iter().all(|one| err.contains(one) == (wanted == Some(one))), "{err}");
    }
}

#[test]
fn the_answers_are_counted_through_a_refresh_and_over_folders() {
    let (dir, site) = (tempdir().unwrap(), site::start());
    let figures = |dirs: &str| {
        let status = scrapekit(&dir, &format!("status {dirs}")).ok().records().remove(0);
        let changes = &status["changes"];
        json!([
            status["client_errors"],
            status["server_errors"],
            changes["new"],
            changes["unchanged"]
        ])
    };
    scrapekit(&dir, &format!("crawl {site} --dir c --delay 0")).ok();
    assert_eq!(figures("--dir c"), json!([1, 0, 4, 0]));
    let err = scrapekit(&dir, "crawl --dir c --refresh").ok().err;
    assert!(err.contains("0 new, 0 changed, 4 unchanged, 0 gone") && !err.contains("Settings"));
    assert_eq!(figures("--dir c"), json!([1, 0, 0, 4]));
    scrapekit(&dir, &format!("crawl {site}/busy {site}/gone --dir d --delay 0 --attempts 1")).ok();
    assert_eq!(figures("--dir c --dir d"), json!([1, 1, 2, 3]));
}

#[test]
fn a_run_names_the_settings_that_changed() {
    let (dir, site) = (tempdir().unwrap(), site::start());
    let err = scrapekit(&dir, &format!("crawl {site} --dir c --delay 0 --max-pages 1")).ok().err;
    assert!(err.contains("2 URLs: the crawl has reached its page limit of 1;"), "{err}");
    let err = scrapekit(&dir, &format!("crawl {site} --dir c --delay 0.01 --attempts 4")).ok().err;
    assert!(err.contains("max-pages: none (was 1)") && err.contains("delay: 0.01 s (was 0 s)"));
    assert!(!err.contains("attempts"), "{err}");

    let why = scrapekit(&dir, &format!("why {}/last --dir c", &site["http://".len()..]));
    assert_eq!(why.records()[0]["outcome"], "fetched");
}

#[test]
fn the_text_is_suggested_if_there_is_any() {
    let site = site::start();
    for (rest, has_text) in [("/", true), ("/ --no-archive", false), ("/gone", false)] {
        let dir = tempdir().unwrap();
        let err = scrapekit(&dir, &format!("crawl {site}{rest} --dir c --delay 0")).err;
        assert_eq!(err.contains("export content --dir c"), has_text, "{err}");
    }
}

#[test]
fn forbidden_links_are_all_counted_but_only_so_many_are_read_again() {
    let site = site::serve(|path| match path {
        "/robots.txt" => (200, "", "User-agent: *\nDisallow: /private\n"),
        _ => {
            let link = |number| format!("<a href=/private{path}/{}>{path}</a>", number % 10_001);
            (200, "", (0..10_010).map(link).collect::<String>().leak())
        }
    });
    let dir = tempdir().unwrap();
    let err = scrapekit(&dir, &format!("crawl {site}/a {site}/b {site}/c --dir c --delay 0")).err;
    assert!(err.contains("3 fetched, 0 failed, 30003 blocked, 0 skipped, 0 queued"), "{err}");
    assert!(err.contains("At least 2 seeds led nowhere"), "{err}");
    let why = scrapekit(&dir, &format!("why {site}/private/c/7 --dir c")).records().remove(0);
    assert_eq!([&why["outcome"], &why["cause"]], ["blocked", "disallowed"]);
    assert!(why["reason"].as_str().unwrap().contains("Disallow: /private"), "{why}");
    assert_eq!(why["via"][0], format!("{site}/c"));
}

#[test]
fn what_one_name_may_not_have_is_judged_again_for_another() {
    let site = site::serve(|path| match path {
        "/robots.txt" => (200, "", "User-agent: abot\nDisallow: /private\n"),
        "/" => (200, "", "<a href=/private/1></a><a href=/private/2></a>"),
        _ => (200, "", "<p>Welcome"),
    });
    let dir = tempdir().unwrap();
    let crawl = |flags: &str| scrapekit(&dir, &format!("crawl {site} --delay 0 {flags}")).ok().err;
    for (agent, counts) in [
        ("abot/1", "1 fetched, 0 failed, 2 blocked"),
        ("ABot/2", "1 fetched, 0 failed, 2 blocked"),
        ("bbot/1", "3 fetched, 0 failed, 0 blocked"),
    ] {
        let err = crawl(&format!("--dir c --user-agent {agent}"));
        assert!(err.contains(counts), "{err}");
    }
    let err = crawl("--dir d --user-agent abot/1 --verbose");
    assert!(
        err.lines().any(|line| line.contains("/private/2") && line.contains("blocked")),
        "{err}"
    );
}

#[test]
fn links_under_a_giant_rule_wait_for_their_turn() {
    let site = site::serve(|path| match path {
        "/robots.txt" => {
            (200, "", format!("User-agent: *\nDisallow: /a{}\n", "*".repeat(9000)).leak())
        }
        _ => (200, "", "<a href=/a1></a><a href=/a2></a>"),
    });
    let dir = tempdir().unwrap();
    let err = scrapekit(&dir, &format!("crawl {site} --dir c --delay 0 --max-pages 1")).ok().err;
    assert!(err.contains("0 blocked, 0 skipped, 2 queued"), "{err}");
    let err = scrapekit(&dir, "crawl --dir c --max-pages 9").ok().err;
    assert!(err.contains("2 blocked, 0 skipped, 0 queued"), "{err}");
}
