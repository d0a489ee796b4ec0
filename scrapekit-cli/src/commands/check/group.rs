//! The findings about one target, so that a bad link in a footer is shown once.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use polite_crawl::{LinkFinding, Verdict};

/// How many of a target's places are shown to people.
const SHOWN_PLACES: usize = 3;

pub(super) struct Group<'a> {
    pub(super) verdict: Verdict,
    pub(super) to: &'a str,
    pub(super) reason: &'a str,
    pub(super) findings: Vec<&'a LinkFinding>,
}

impl<'a> Group<'a> {
    /// The broken targets come first, and among them those with the most links.
    pub(super) fn all(findings: &'a [LinkFinding]) -> Vec<Self> {
        let mut groups = BTreeMap::new();
        for finding in findings {
            let LinkFinding { verdict, to, reason, .. } = finding;
            let new = || Self { verdict: *verdict, to, reason, findings: Vec::new() };
            let key = (to, reason, *verdict == Verdict::Broken);
            groups.entry(key).or_insert_with(new).findings.push(finding);
        }
        let mut groups: Vec<_> = groups.into_values().collect();
        groups
            .sort_by_key(|group| (group.verdict != Verdict::Broken, Reverse(group.findings.len())));
        groups
    }

    /// The first few findings, and how many more there are.
    pub(super) fn sample(&self) -> (&[&'a LinkFinding], usize) {
        let (shown, others) = self.findings.split_at(self.findings.len().min(SHOWN_PLACES));
        (shown, others.len())
    }
}

/// The page and line that hold a link. A seed has none.
pub(super) fn place(finding: &LinkFinding) -> Option<String> {
    let from = finding.from.as_ref()?;
    Some(match finding.line {
        // Editors open `file:line`, but after a URL a terminal takes it for a part of the link.
        Some(line) if from.contains("://") => format!("{from} line {line}"),
        Some(line) => format!("{from}:{line}"),
        None => from.clone(),
    })
}

/// A link's text, if it has any.
pub(super) fn label(finding: &LinkFinding) -> Option<&str> {
    finding.text.as_deref().filter(|text| !text.is_empty())
}

/// At most `limit` characters, and an ellipsis for the rest.
pub(super) fn shortened(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}
