//! Many commands at once, and one as the child of a program.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::tempdir;

use crate::{command, scrapekit, site};

fn start(dir: &Path, line: &str) -> Child {
    command(dir, line).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap()
}

#[test]
fn commands_take_turns() {
    let (dir, times) = (tempdir().unwrap(), Arc::new(Mutex::new(Vec::new())));
    let log = Arc::clone(&times);
    let site = site::serve_by_head(move |path, _| {
        log.lock().unwrap().extend((path == "/robots.txt").then(Instant::now));
        (200, "", "User-agent: *\nCrawl-delay: 0.3\n")
    });
    let children = ["fetch", "fetch", "robots --path /", "lint", "fetch"]
        .map(|name| start(dir.path(), &format!("{name} {site} --delay 0 --pace-dir shared")));
    assert!(children.into_iter().all(|child| child.wait_with_output().unwrap().status.success()));
    let times = times.lock().unwrap();
    let gaps: Vec<_> = times.windows(2).map(|pair| pair[1] - pair[0]).collect();
    assert!(gaps.len() == 4 && gaps.iter().all(|gap| gap.as_millis() >= 300), "{gaps:?}");
}

#[test]
fn a_record_names_the_wait_of_another_command() {
    let dir = tempdir().unwrap();
    let site =
        site::serve(
            |path| if path == "/" { (429, "Retry-After: 900\r\n", "") } else { (404, "", "") },
        );
    let shared_wait = |pace_dir| {
        let run = scrapekit(&dir, &format!("fetch {site} --pace-dir {pace_dir}"));
        run.records()[0]["shared_wait"].clone()
    };
    assert_eq!(["one", "one", "two"].map(shared_wait), [false, true, false]);

    std::fs::write(dir.path().join("file"), "").unwrap();
    let run = scrapekit(&dir, &format!("fetch {site}/other --pace-dir file"));
    assert!(run.records()[0]["status"] == 404 && run.err.contains("own pace"), "{}", run.err);
}

#[test]
fn a_killed_command_frees_its_host() {
    let (dir, (asked, is_asked)) = (tempdir().unwrap(), mpsc::channel());
    let slow = site::serve_by_head(move |_, _| {
        asked.send(()).unwrap();
        std::thread::sleep(Duration::from_secs(600));
        (404, "", "")
    });
    let mut holder = start(dir.path(), &format!("fetch {slow} --timeout 1h --pace-dir shared"));
    is_asked.recv().unwrap();
    let line = format!("fetch {} -v --delay 0 --pace-dir shared", site::start());
    let mut next =
        command(dir.path(), &line).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut said = BufReader::new(next.stderr.take().unwrap()).lines();
    assert!(said.next().unwrap().unwrap().contains("waiting for another command"));
    holder.kill().and_then(|()| holder.wait()).unwrap();
    assert!(next.wait().unwrap().success());
}

#[test]
fn each_line_gets_its_record_before_the_next_is_sent() {
    let (dir, site) = (tempdir().unwrap(), site::start());
    let mut child = start(dir.path(), "fetch --input - --delay 0 --markdown");
    let mut input = child.stdin.take().unwrap();
    let mut output = BufReader::new(child.stdout.take().unwrap()).lines();
    for (line, number, outcome, cause) in [
        ("not a url".to_owned(), 1, "failed", json!("invalid-url")),
        (format!("{site}/small#top"), 2, "answered", json!(null)),
        ("\nftp://me:hunter2@a.test".to_owned(), 4, "failed", json!("invalid-url")),
        (format!("{site}/private"), 5, "blocked", json!("disallowed")),
        (format!("{site}/small"), 6, "answered", json!(null)),
    ] {
        writeln!(input, "{line}").unwrap();
        let text = output.next().unwrap().unwrap();
        let record: Value = serde_json::from_str(&text).unwrap();
        assert_eq!(
            (&record["line"], &record["outcome"], &record["cause"]),
            (&json!(number), &json!(outcome), &cause)
        );
        assert!(!text.contains("hunter2"));
    }
    drop(input);
    assert!(output.next().is_none() && child.wait().unwrap().code() == Some(1));
}
