//! The indexed matcher against the naive one.
//!
//! Each line of the input is a rule (`+pattern` allows, `-pattern` disallows) or else a path.

#![no_main]

#[path = "../../robots-rfc9309/tests/oracle/mod.rs"]
mod oracle;

use libfuzzer_sys::fuzz_target;
use robots_rfc9309::{Code, Robots};

fuzz_target!(|input: &[u8]| {
    // The oracle knows nothing of comments, line ends or the space around a value.
    let input = String::from_utf8_lossy(input).replace(['#', '\r'], "");
    let mut rules = Vec::new();
    let mut paths = Vec::new();
    for line in input.lines() {
        match line.strip_prefix(['+', '-']) {
            Some(pattern) => rules.push((line.starts_with('+'), pattern.trim().to_owned())),
            None => paths.push(format!("/{line}")),
        }
    }

    let file = oracle::file(&rules);
    let robots = Robots::parse(&file);
    let compiled = robots.for_agent("bot");
    let findings = robots.lint();
    for path in &paths {
        let wanted = oracle::decide(&rules, path);
        let found = compiled.verdict(path).rule().map(|rule| (rule.line(), rule.is_allow()));
        assert_eq!(found, wanted, "{path:?} in {file:?}");
        let url = format!("https://example.com{path}#part");
        assert_eq!(compiled.allows(&url), wanted.is_none_or(|(_, allow)| allow));

        let deciding = findings.iter().filter(|f| wanted.is_some_and(|(line, _)| line == f.line()));
        for finding in deciding {
            assert!(!matches!(finding.code(), Code::ShadowedRule | Code::DuplicateRule), "{file}");
        }
    }
});
