//! `export files` and `export wacz`.

use std::fs;

use serde_json::json;

use crate::{scrapekit, site};

#[test]
fn a_crawl_is_saved_as_files_and_as_a_wacz() {
    let dir = tempfile::tempdir().unwrap();
    let origin = site::start();
    let run = |line: &str| scrapekit(&dir, line);
    run(&format!("crawl {origin}/ --dir c --delay 0")).ok();

    let files = run("export files --dir c --output-dir out --exclude last").ok().records();
    let file = format!("out/{}/index.html", origin.trim_start_matches("http://"));
    assert_eq!(files, [json!({"url": format!("{origin}/"), "file": file})]);
    assert!(fs::read_to_string(dir.path().join(file)).unwrap().starts_with("<title>=1+1"));

    let packed = run("export wacz --dir c --output a.wacz").ok().records();
    assert_eq!(packed, [json!({"file": "a.wacz", "pages": 2})]);
    assert!(fs::read(dir.path().join("a.wacz")).unwrap().starts_with(b"PK"));

    run(&format!("crawl {origin}/ --dir bare --delay 0 --no-archive")).ok();
    for (line, code, words) in [
        ("files --dir c", 2, "--output-dir"),
        ("wacz --dir c", 2, "--output"),
        ("pages --dir c --output x", 2, "for wacz"),
        ("wacz --dir c --output out", 1, "not a regular file"),
        ("wacz --dir bare --output x", 1, "--no-archive"),
        ("files --dir bare --output-dir x", 1, "--no-archive"),
    ] {
        let failed = run(&format!("export {line}"));
        assert!(failed.code == code && failed.err.contains(words), "{line}: {}", failed.err);
    }
    assert!(!dir.path().join("x").exists());
}
