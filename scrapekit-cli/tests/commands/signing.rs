//! Keys, and signed crawls.

use std::fs;
use std::io::Read;
use std::path::Path;

use flate2::read::MultiGzDecoder;
use tempfile::tempdir;

use crate::{scrapekit, site};

const SIGN: &str = "--sign-key key.pem --sign-agent https://bot.test";

/// The text of every file in a folder, unpacked.
fn contents(path: &Path) -> String {
    if path.is_dir() {
        return fs::read_dir(path).unwrap().map(|entry| contents(&entry.unwrap().path())).collect();
    }
    let mut bytes = fs::read(path).unwrap();
    if path.extension().is_some_and(|extension| extension == "gz") {
        MultiGzDecoder::new(&*bytes.clone()).read_to_end(&mut bytes).unwrap();
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

#[test]
fn a_key_set_can_be_printed_again_and_signed() {
    let dir = tempdir().unwrap();
    let made = scrapekit(&dir, "keygen key.pem").ok();
    assert_eq!(scrapekit(&dir, "keygen key.pem").code, 2);
    assert_eq!(scrapekit(&dir, "keyset key.pem").ok().out, made.out);
    scrapekit(&dir, "keygen new.pem").ok();
    let both = scrapekit(&dir, "keyset key.pem new.pem").ok().records();
    assert_eq!(both[0]["keys"][0], made.records()[0]["keys"][0]);
    let headers = scrapekit(&dir, "keyset key.pem new.pem --headers https://bot.test").ok().out;
    assert!(headers.contains(both[0]["keys"][1]["kid"].as_str().unwrap()));
    assert!(headers.lines().count() == 4 && headers.contains(", sig2=:"));
}

#[cfg(unix)]
#[test]
fn a_new_key_is_private_and_follows_no_link() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let dir = tempdir().unwrap();
    symlink("key.pem", dir.path().join("link")).unwrap();
    assert_eq!(scrapekit(&dir, "keygen link").code, 2);
    scrapekit(&dir, "keygen key.pem").ok();
    assert_eq!(fs::metadata(dir.path().join("key.pem")).unwrap().permissions().mode() & 0o77, 0);
}

#[test]
fn wrong_calls_name_their_cause() {
    let (dir, site) = (tempdir().unwrap(), site::start());
    fs::write(dir.path().join("keys.json"), scrapekit(&dir, "keygen key.pem").ok().out).unwrap();
    for (flags, cause) in [
        ("--sign-key key.pem", "--sign-agent"),
        ("--sign-agent https://bot.test", "--sign-key"),
        ("--sign-key key.pem --sign-agent bot.test", "https URL"),
        ("--sign-key none.pem --sign-agent https://bot.test", "none.pem"),
        ("--sign-key keys.json --sign-agent https://bot.test", "key set"),
        (&format!("{SIGN} -H Signature:own"), "set by signing"),
    ] {
        let run = scrapekit(&dir, &format!("fetch {site} {flags}"));
        assert!(run.code == 2 && run.out.is_empty() && run.err.contains(cause), "{}", run.err);
    }
}

#[test]
fn a_crawl_keeps_no_key_and_warns_without_it() {
    let (dir, site) = (tempdir().unwrap(), site::start());
    scrapekit(&dir, "keygen key.pem").ok();
    let crawl = |flags: &str| scrapekit(&dir, &format!("crawl --dir c {flags}")).ok().err;
    let log = crawl(&format!("{site} --delay 0 --max-pages 1 -v {SIGN}"));
    assert!(crawl("--max-pages 2").contains("warning: earlier runs signed their requests"));
    assert!(!crawl(&format!("--max-pages 3 {SIGN}")).contains("signed their"));

    let pem = contents(&dir.path().join("key.pem"));
    let kept = contents(&dir.path().join("c")) + &log;
    assert!(kept.contains("GET / HTTP"));
    for secret in [pem.lines().nth(1).unwrap(), "key.pem", "sig1"] {
        assert!(!kept.contains(secret), "{secret}");
    }
}
