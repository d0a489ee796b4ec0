//! The commands in the README and the manual.

#![cfg(unix)]

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::tempdir;

use crate::{Run, scrapekit, site};

fn read(page: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(page)).unwrap()
}

fn examples(page: &str) -> Vec<String> {
    let text = read(page).replace("\\\n", "");
    let code = text.split("```").skip(1).step_by(2).flat_map(str::lines);
    code.filter(|line| line.starts_with("scrapekit ")).map(String::from).collect()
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
                fs::create_dir(dir.path().join("public")).unwrap();
                fs::write(dir.path().join("public/index.html"), "<a href=/>Home</a>").unwrap();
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
        "docs/cookies.md",
        "docs/crawling.md",
        "docs/extracting.md",
        "docs/fleet.md",
        "docs/purposes.md",
        "docs/signing.md",
        "docs/watching.md",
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

/// The words of a text, where a flag such as `--max-pages` is one word.
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-')
}

/// The long and short flags that a help text lists.
fn flags(help: &str) -> impl Iterator<Item = &str> {
    let lines = help.lines().filter(|line| line.starts_with("  -") || line.starts_with("      --"));
    lines.flat_map(|line| {
        let names = line.split_whitespace().take_while(|word| word.starts_with('-'));
        names.filter_map(|name| name.split([',', '[']).next())
    })
}

/// A flag counts only in a section whose heading or first paragraph names its command, or in the
/// page's opening.
#[test]
fn the_manual_has_every_flag_of_every_command() {
    let manual = read("docs/command.md");
    let sections: Vec<_> = manual.split("\n## ").collect();
    let help = scrapekit(".", "--help").ok().out;
    assert!(flags(&help).all(|flag| words(sections[0]).any(|word| word == flag)));

    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let listed = listed.take_while(|line| !line.is_empty()).filter(|line| !line.starts_with("   "));
    let commands = listed.filter_map(|line| line.split_whitespace().next());
    let mut checked = 0;
    for command in commands.filter(|command| *command != "help") {
        let is_about = |section: &&str| {
            section.split("\n\n").take(2).flat_map(words).any(|word| word == command)
        };
        let own: Vec<_> = sections[1..].iter().copied().filter(is_about).collect();
        assert!(!own.is_empty(), "no section is about {command}");
        let known: Vec<_> = own.into_iter().chain([sections[0]]).flat_map(words).collect();
        for flag in flags(&scrapekit(".", &format!("{command} --help")).ok().out) {
            assert!(known.contains(&flag), "the manual lacks {command} {flag}");
            checked += 1;
        }
    }
    assert!(checked > 100, "only {checked} flags were found");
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

#[test]
#[ignore = "needs Node.js"]
fn the_example_for_node_runs() {
    let (dir, page) = (tempdir().unwrap(), read("docs/agents.md"));
    let script = page.split("```js\n").nth(1).unwrap().split("```").next().unwrap();
    assert!(script.lines().count() <= 10 && script.matches("://").count() == 1);
    let script = script.replace("https://example.com/", &format!("{}/small", site::start()));
    let program = serde_json::to_string(env!("CARGO_BIN_EXE_scrapekit")).unwrap();
    fs::write(dir.path().join("example.mjs"), script.replace("\"scrapekit\"", &program)).unwrap();
    let run = Run::of(Command::new("node").arg("example.mjs").current_dir(&dir)).ok();
    assert_eq!(run.out, "Back soon\n\n\"not a URL\" is not a URL\n");
}
