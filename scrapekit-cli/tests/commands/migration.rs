//! A folder on its way from format version 1 to 2.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crawl_frontier::{Error, ErrorKind, Folder, Frontier, Outcome, Upgrade};
use serde_json::{Value, json};

use crate::fixtures::{copy, copy_of};
use crate::scrapekit;

fn version(folder: &Path) -> u8 {
    fs::read(folder.join("crawl.db")).unwrap()[63]
}

fn contents(folder: &Path) -> [String; 4] {
    ["export pages", "export links", "audit", "cat http://site.test/header"]
        .map(|line| scrapekit(folder, &format!("{line} --dir .")).ok().out)
}

/// The crawl has reached its limit, so this asks for nothing. The proxy is there in case it does.
fn migrate(folder: &Path) {
    let proxy = crate::site::serve(|path| panic!("{path} was asked for"));
    scrapekit(folder, &format!("crawl --dir . -H Authorization:sample --proxy {proxy}")).ok();
    assert_eq!(version(folder), 2);
}

#[test]
fn a_reader_changes_nothing_and_sees_what_a_migration_makes() {
    let dir = copy_of("v1-grown");
    let folder = dir.path().join("folder");
    let bytes = fs::read(folder.join("crawl.db")).unwrap();
    let before = contents(&folder);
    assert!(fs::read(folder.join("crawl.db")).unwrap() == bytes);
    migrate(&folder);
    assert_eq!(contents(&folder), before);

    let pages = scrapekit(&folder, "export pages --dir .").ok().records();
    let cause = |path: &str| -> Value {
        let url = format!("http://site.test{path}");
        pages.iter().find(|page| page["url"] == *url).unwrap()["cause"].clone()
    };
    assert_eq!(
        json!(["/", "/private", "/news", "/map.xml"].map(cause)),
        json!([null, "disallowed", "reserved", "bad-sitemap"])
    );
}

#[test]
fn a_program_that_knows_no_crawler_spoils_nothing() {
    let dir = copy_of("v1-grown");
    let folder = dir.path().join("folder");
    let before = contents(&folder);
    Folder::open(&folder).unwrap().commit().unwrap();
    assert_eq!((version(&folder), contents(&folder)), (2, before.clone()));
    migrate(&folder);
    assert_eq!(contents(&folder), before);
}

/// Garbles some pages, copies the folder as a kill would leave it, and fails.
struct Interrupted {
    folder: PathBuf,
    killed: PathBuf,
}

impl Upgrade for Interrupted {
    fn notes(&self, notes: &mut BTreeMap<String, String>) {
        notes.clear();
    }

    fn reason(&self, _: Outcome, _: &str, _: &[u8]) -> String {
        "garbled".into()
    }

    fn details(&self, url: &str, _: Outcome, _: &[u8], _: &[u8]) -> Result<Vec<u8>, Error> {
        if url.ends_with("/header") {
            copy(&self.folder, &self.killed);
            return Err(Error::new(ErrorKind::Damaged, "interrupted"));
        }
        // More than SQLite's cache holds, so that it reaches the disk.
        Ok(vec![0xFF; 24 << 20])
    }

    fn class(&self, _: &str, _: &[u8]) -> u8 {
        9
    }
}

#[test]
fn a_kill_or_an_error_in_the_middle_loses_nothing() {
    let dir = copy_of("v1-grown");
    let (folder, killed) = (dir.path().join("folder"), dir.path().join("killed"));
    let before = contents(&folder);
    let upgrade = Interrupted { folder: folder.clone(), killed: killed.clone() };
    Folder::open_with(&folder, Some(Arc::new(upgrade))).unwrap_err();
    assert!(fs::metadata(killed.join("crawl.db-wal")).unwrap().len() > 1 << 20);
    for folder in [folder, killed] {
        assert_eq!((contents(&folder), version(&folder)), (before.clone(), 1));
        migrate(&folder);
        assert_eq!(contents(&folder), before);
    }
}
