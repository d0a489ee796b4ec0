//! The commands in the README and the manual.

#![cfg(unix)]

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::tempdir;

use crate::{Run, scrapekit, site};

fn examples(page: &str) -> Vec<String> {
    let text =
        fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(page)).unwrap();
    let lines = text.replace("\\\n", "");
    let lines = lines.replace("cargo run --release -- ", "scrapekit ");
    lines.lines().filter(|line| line.starts_with("scrapekit ")).map(String::from).collect()
}

#[test]
fn the_examples_run() {
    std::thread::scope(|scope| {
        for page in ["README.md", "docs/command.md"] {
            scope.spawn(move || {
                let (dir, site) = (tempdir().unwrap(), site::start());
                fs::write(dir.path().join("urls.csv"), format!("url\n{site}/last\n")).unwrap();
                fs::write(dir.path().join("robots.txt"), "User-agent: *\nDisallow: /a\n").unwrap();
                fs::write(dir.path().join("paths.txt"), "/b\n").unwrap();
                assert!(examples(page).len() >= 5);
                for line in examples(page) {
                    assert!(
                        !line.replace("https://example.com", "").contains("://"),
                        "{line} would leave loopback"
                    );
                    let line = line.replace("https://example.com", &site).replacen(
                        "scrapekit",
                        "\"$0\"",
                        1,
                    );
                    Run::of(
                        Command::new("sh")
                            .args(["-c", &line, env!("CARGO_BIN_EXE_scrapekit")])
                            .current_dir(&dir),
                    )
                    .ok();
                }
            });
        }
    });
}

/// These need Redis or a large site, so only their flags are tried: `--help` is read last.
#[test]
fn the_other_examples_have_known_flags() {
    let lines = [
        "docs/checking.md",
        "docs/crawling.md",
        "docs/extracting.md",
        "docs/fleet.md",
        "docs/signing.md",
    ]
    .map(examples)
    .concat();
    assert!(!lines.is_empty());
    for line in lines {
        let words =
            line.split_whitespace().skip(1).take_while(|word| !["#", ">", "|", "&"].contains(word));
        scrapekit(".", &format!("{} --help", words.collect::<Vec<_>>().join(" "))).ok();
    }
}

#[test]
fn completions_and_man_pages_cover_the_flags() {
    let dir = tempdir().unwrap();
    assert!(scrapekit(&dir, "completions bash").ok().out.contains("--max-pages-per-host"));
    scrapekit(&dir, "man --dir .").ok();
    assert!(
        fs::read_to_string(dir.path().join("scrapekit-crawl.1")).unwrap().contains(r"\-\-sitemaps")
    );
}
