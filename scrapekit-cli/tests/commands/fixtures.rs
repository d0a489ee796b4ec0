//! What a format version stored must open in every later version. Never make these files anew.
//!
//! `folder` and `worker` are crawls of `site.rs`, as `http://site.test/` with `--delay 0 --max-pages 2`.
//! `rendered` is one with `--render --trap-limit 3` of a shell, an endless calendar and a page with two URLs.

use std::fs;
use std::path::Path;

use tempfile::{TempDir, tempdir};

use crate::server::Redis;
use crate::{scrapekit, site};

pub(crate) fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        match entry.path().is_dir() {
            true => copy(&entry.path(), &to.join(entry.file_name())),
            false => drop(fs::copy(entry.path(), to.join(entry.file_name())).unwrap()),
        }
    }
}

fn samples() -> TempDir {
    copy_of("v1")
}

pub(crate) fn copy_of(fixture: &str) -> TempDir {
    let dir = tempdir().unwrap();
    copy(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(fixture), dir.path());
    dir
}

/// Reads the folder, goes on with the crawl, and reads it again.
fn opens_and_goes_on(dir: &TempDir, folder: &str, flags: &str) {
    let run = |line: &str| scrapekit(dir, &format!("{line} --dir {folder}")).ok();
    assert_eq!(run("status").records()[0]["fetched"], 2);
    assert_eq!(run("status").records()[0]["changes"]["new"], 2);
    assert_eq!(run("export pages").records()[0]["title"], "=1+1");
    assert_eq!(run("export links").records().len(), 4);
    assert_eq!(run("audit").records()[0]["requests"], 3);

    run(&format!("crawl --max-pages 100 --proxy {} {flags}", site::start()));
    let status = run("status").records().remove(0);
    let released = ["fetched", "failed", "blocked", "skipped", "queued"].map(|name| &status[name]);
    assert_eq!(released, [4, 0, 2, 1, 0]);
    assert_eq!([&status["client_errors"], &status["changes"]["new"]], [1, 4]);
    assert!(run("cat http://site.test/").out.starts_with("<title>=1+1"));
    assert_eq!(run("cat http://site.test/gone").out, "not found");
}

#[test]
fn a_folder_of_version_1() {
    opens_and_goes_on(&samples(), "folder", "");
}

#[test]
fn a_folder_of_version_2() {
    opens_and_goes_on(&copy_of("v2"), "folder", "");
}

#[test]
fn a_rendered_folder_of_version_2_with_a_trap() {
    let dir = copy_of("v2");
    let records = |line: &str| scrapekit(&dir, &format!("{line} --dir rendered")).ok().records();
    assert_eq!(records("export content")[1]["markdown"], "# From a script\n");
    assert_eq!(records("export pages")[1]["rendered"], true);
    let days = records("status --patterns").remove(0);
    assert_eq!([&days["fetched"], &days["new"], &days["left"]], [6, 1, 1]);
    for (path, cause) in [("day/7", "trap"), ("small", "same-page"), ("private", "disallowed")] {
        assert_eq!(records(&format!("why http://site.test/{path}"))[0]["cause"], cause);
    }
}

#[test]
#[ignore = "needs redis-server"]
fn a_redis_state_of_each_version() {
    for version in ["v1", "v2"] {
        let redis = Redis::start_in(copy_of(version), "");
        let flags = format!("--redis {} --delay 0", redis.url());
        let status = scrapekit(".", &format!("status --redis {}", redis.url())).ok();
        assert_eq!(status.records()[0]["queued"], 3);
        opens_and_goes_on(&copy_of(version), "worker", &flags);
    }
}

#[test]
fn a_folder_of_version_1_gains_versions() {
    let dir = samples();
    let run = |line: &str| scrapekit(&dir, &format!("{line} --dir folder")).ok();
    run(&format!("crawl --refresh --proxy {}", site::start()));
    let history = run("history http://site.test/").records();
    assert_eq!([&history[0]["change"], &history[1]["change"]], ["new", "unchanged"]);
    assert!(run("cat http://site.test/ --version 2").out.starts_with("<title>=1+1"));
    assert_eq!(run("diff").out, "");

    let file = fs::File::open(dir.path().join("folder/archive/00001.warc.gz")).unwrap();
    let warc = std::io::read_to_string(flate2::read::MultiGzDecoder::new(file)).unwrap();
    let id = warc.split("WARC-Refers-To: ").nth(1).unwrap().lines().next().unwrap();
    assert!(warc.contains(&format!("WARC-Type: response\r\nWARC-Record-ID: {id}")));
}
