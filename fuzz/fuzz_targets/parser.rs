//! Any bytes as a file: nothing panics, and rules, records and findings agree on the lines.

#![no_main]

use libfuzzer_sys::fuzz_target;
use robots_rfc9309::{Finding, Record, Robots};

fuzz_target!(|file: &[u8]| {
    let robots = Robots::parse(file);
    let findings = robots.lint();
    assert!(findings.is_sorted_by_key(Finding::line));
    assert!(findings.iter().all(|finding: &Finding| finding.line() > 0));

    let records: Vec<Record<'_>> = robots.records().collect();
    assert!(records.is_sorted_by(|a, b| a.line() < b.line()));
    assert!(records.iter().all(|record: &Record<'_>| !record.key().is_empty()));
    assert!(robots.sitemaps().all(|sitemap| !sitemap.as_str().is_empty()));
    std::hint::black_box((robots.host(), robots.clean_params().any(|c| c.applies_to("/a?b"))));

    for agent in robots.agents().iter().map(String::as_str).take(2).chain(["bot"]) {
        rules_follow_records(&robots, agent);
        let preferences = [robots.content_signals(agent), robots.content_usage(agent)].concat();
        std::hint::black_box((
            preferences.iter().any(|preference| preference.applies_to("/a?b")),
            robots.visit_times(agent).iter().any(|time| time.contains(12, 0)),
            robots.licenses(agent),
        ));
    }
});

/// `for_agent` and `records_for` each find the crawler's groups in their own way.
fn rules_follow_records(robots: &Robots<'_>, agent: &str) {
    let rules = robots.for_agent(agent);
    let wanted = robots.records_for(agent).filter(|record| {
        matches!(record.key(), "Allow" | "Disallow") && record.value().starts_with(['/', '*'])
    });
    let wanted = wanted.map(|record| (record.line(), record.key() == "Allow"));
    assert!(rules.iter().map(|rule| (rule.line(), rule.is_allow())).eq(wanted));
    for rule in rules.iter() {
        assert!(!rule.pattern().is_empty());
        std::hint::black_box((rules.verdict(&rule.text()), rules.allows(rule.pattern())));
    }
    std::hint::black_box(rules.interval());
}
