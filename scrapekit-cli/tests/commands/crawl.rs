//! `crawl`, and the commands that read one.

use serde_json::json;
use tempfile::tempdir;

use crate::{scrapekit, site};

#[test]
fn a_crawl_goes_on_with_the_settings_it_remembers() {
    let (dir, site) = (tempdir().unwrap(), site::start());
    scrapekit(&dir, &format!("crawl {site} --dir c --delay 0.01 --max-pages 1 --exclude gone"))
        .ok();
    let why = scrapekit(&dir, &format!("why {site}/last --dir c")).records().remove(0);
    assert!(why["reason"].as_str().unwrap().contains("max-pages"), "{why}");
    assert_eq!(why["via"], json!([format!("{site}/")]));

    scrapekit(&dir, "crawl --dir c --max-pages 100").ok();
    let status = json!({"host": "127.0.0.1", "fetched": 3, "failed": 0, "blocked": 2, "skipped": 1, "queued": 0,
        "client_errors": 0, "server_errors": 0, "changes": {"new": 3, "changed": 0, "unchanged": 0, "gone": 0}});
    assert_eq!(scrapekit(&dir, "status --dir c --hosts").records(), [status]);
    assert_eq!(scrapekit(&dir, "audit --dir c").ok().records()[0]["delay"], 0.01);
}

#[test]
fn exports_keep_a_sites_text_as_text() {
    let (dir, site) = (tempdir().unwrap(), site::start());
    scrapekit(&dir, &format!("crawl {site} --dir c --delay 0")).ok();
    for format in ["jsonl", "csv"] {
        let out = scrapekit(&dir, &format!("export pages --dir c --format {format}")).ok().out;
        assert!(
            out.contains(r"\u001b[2J\u009b") && out.contains(",'=1+1,") == (format == "csv"),
            "{out}"
        );
    }
    let broken = scrapekit(&dir, "export broken --dir c").records();
    assert_eq!(
        broken.iter().map(|link| &link["to"]).collect::<Vec<_>>(),
        [&format!("{site}/old"), &format!("{site}/gone")]
    );
    assert!(
        scrapekit(&dir, &format!("cat {site}/private --dir c")).err.contains("Disallow: /private")
    );
}
