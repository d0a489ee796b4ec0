//! `fetch`, `robots` and `lint`.

use std::fs;

use serde_json::json;
use tempfile::tempdir;

use crate::{scrapekit, site};

#[test]
fn a_list_is_saved_and_only_whole_bodies_get_a_file() {
    let (dir, site) = (tempdir().unwrap(), site::start());
    let list =
        format!("Name;URL\nhome;{site}/\ncut;{site}/cut\nbad;http://[\nshut;{site}/private\n");
    fs::write(dir.path().join("urls.csv"), list).unwrap();
    let run =
        scrapekit(&dir, "fetch --input urls.csv --output-dir pages --delay 0 --attempts 1 -v");

    assert_eq!(run.code, 1);
    assert!(run.err.contains("line 4") && run.err.contains("sent, attempt 1"), "{}", run.err);
    let mut records = run.records();
    records.sort_by_key(|record| record["outcome"].to_string());
    assert_eq!(
        records.iter().map(|r| &r["outcome"]).collect::<Vec<_>>(),
        ["answered", "blocked", "failed"]
    );
    let saved = fs::read_to_string(dir.path().join(records[0]["file"].as_str().unwrap())).unwrap();
    assert_eq!(saved, scrapekit(&dir, &format!("fetch {site} --output -")).ok().out);
    assert_eq!(fs::read_dir(dir.path().join("pages")).unwrap().count(), 1);
}

#[test]
fn robots_shows_the_rarer_records_and_lint_the_mistakes() {
    let dir = tempdir().unwrap();
    let file = "User-agent: *\nRequest-rate: 1/5\nContent-Signal: ai-train=no\nDisalow: /a\n";
    fs::write(dir.path().join("robots.txt"), file).unwrap();

    let run = scrapekit(&dir, "robots robots.txt --path a --path example.com/b");
    let records = run.records();
    assert_eq!(
        (run.code, &records[0]["rule"]["line"], &records[1]["allowed"]),
        (1, &json!(4), &json!(true))
    );
    assert_eq!(records[0]["request_rate"]["seconds"], 5.0);
    assert_eq!(records[0]["content_signals"][0]["uses"], json!({"ai-train": false}));
    assert_eq!(scrapekit(&dir, "lint robots.txt").records()[0]["code"], "misspelt-key");
}

#[test]
fn wrong_calls_exit_2_and_name_the_cause() {
    let (dir, site) = (tempdir().unwrap(), site::start());
    for (call, cause) in [
        ("fetch SITE --delay -1", "--delay"),
        ("fetch SITE --attempts 0", "attempts"),
        ("fetch SITE --timeout 0", "timeout"),
        ("fetch SITE --concurrency 0", "concurrency"),
        ("fetch SITE --header nocolon", "--header"),
        ("fetch SITE --cacert none.pem", "none.pem"),
        ("fetch SITE --proxy socks5://127.0.0.1", "socks5"),
        ("fetch SITE SITE --output x", "--output-dir"),
        ("fetch --input none.txt", "none.txt"),
        ("robots SITE --path C:/x", "file-system"),
        ("robots - --paths-from -", "not both"),
        ("crawl SITE --dir c --include (", "unclosed group"),
        ("crawl SITE --dir c --redis nonsense", "redis://"),
        ("crawl --dir c", "give a URL"),
        ("status --dir c", "no crawl"),
    ] {
        let run = scrapekit(&dir, &call.replace("SITE", &site));
        assert!(
            run.code == 2 && run.out.is_empty() && run.err.contains(cause),
            "{call}: {}",
            run.err
        );
    }
    assert_eq!(fs::read_dir(&dir).unwrap().count(), 0);
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs script, of util-linux"]
fn a_terminal_shows_the_markdown_of_one_url() {
    let site = site::serve(|_| (200, "", "<h1>Tea</h1><p>Boil <em>fresh</em> water.</p>"));
    let shown = |urls: &str| {
        let call =
            format!("'{}' fetch {urls} --markdown --delay 0", env!("CARGO_BIN_EXE_scrapekit"));
        let mut script = std::process::Command::new("script");
        crate::Run::of(script.args(["-qec", &call, "/dev/null"])).ok().out
    };
    let one = shown(&site);
    assert!(one.contains("# Tea\r\n\r\nBoil *fresh* water.") && !one.contains("status"), "{one}");
    assert_eq!(shown(&format!("{site}/a {site}/b")).matches("\"markdown\"").count(), 2);
}

#[test]
fn a_host_that_speaks_only_http_is_told_as_that() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let host = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let _ = std::io::Write::write_all(&mut stream, b"HTTP/1.1 400 -\r\n\r\n");
            let _ = std::io::copy(&mut stream, &mut std::io::sink());
        }
    });
    let record = scrapekit(".", &format!("fetch {host}")).records().remove(0);
    let error = record["error"].as_str().unwrap();
    assert!(error.starts_with("TLS failed") && error.contains("use http://"), "{error}");
    assert_eq!(record["blocked_by_robots"], true);
}

#[test]
fn a_guessed_command_gets_the_real_one() {
    for (guess, real) in [
        ("https://a.test/", "scrapekit fetch 'https://a.test/'"),
        ("a.test", "scrapekit crawl a.test --dir"),
        ("export markdown", "scrapekit export content"),
        ("export csv --dir c", "scrapekit export pages --format csv"),
        ("fetsh", "'fetch'"),
    ] {
        let run = scrapekit(".", guess);
        assert!(run.code == 2 && run.err.contains(real), "{}", run.err);
    }
}

#[test]
#[ignore = "needs script, of util-linux"]
fn a_body_reaches_a_terminal_as_text() {
    let call =
        format!("'{}' fetch {}/last --output -", env!("CARGO_BIN_EXE_scrapekit"), site::start());
    let run =
        crate::Run::of(std::process::Command::new("script").args(["-qec", &call, "/dev/null"]));
    assert!(run.code == 0 && run.out.contains(r"\u001b[2J\u009b"), "{}", run.out);
}
