//! Noticing that pages differ only in a date or a time.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use polite_crawl::Change;
use regex::Regex;

use super::difference::Report;
use super::lens::mask;
use crate::output::{counted, quoted};

/// They are shown to the user, so each is short, and holds for tomorrow's date too.
const FORMS: [&str; 8] = [
    r"\d\d?:\d\d(:\d\d([.,]\d+)?)?( ?[aApP]\.?[mM]\b\.?)?",
    r"\d{4}[-/]\d\d?[-/]\d\d?",
    r"\b\d\d?[-/.]\d\d?[-/.]20\d\d\b",
    r"\b\d\d?/\d\d?/\d\d\b",
    r"\b\d\d?(\.|st|nd|rd|th)? \pL{3,}\.?,? 20\d\d\b",
    r"\b\pL{3,}\.? \d\d?(st|nd|rd|th)?,? 20\d\d\b",
    r"\b(Mon|Tues?|Wed(nes)?|Thu(rs)?|Fri|Sat(ur)?|Sun)(day)?\b",
    r"\b((\d+|an?)\s(second|minute|hour|day|week|month|year)s?,?\s)+ago\b",
];

static PATTERNS: LazyLock<Vec<Regex>> =
    LazyLock::new(|| FORMS.iter().filter_map(|form| form.parse().ok()).collect());

#[derive(Default)]
pub(super) struct Dates {
    changed: u64,
    only_dated: u64,
    /// The forms in the lines by which those pages differ.
    forms: BTreeSet<&'static str>,
}

impl Dates {
    pub(super) fn count(&mut self, report: &Report) {
        if report.change != Change::Changed {
            return;
        }
        self.changed += 1;
        let (old, new) = (report.removed.join("\n"), report.added.join("\n"));
        if old != new && mask(&old, &PATTERNS) == mask(&new, &PATTERNS) {
            self.only_dated += 1;
            let used = PATTERNS.iter().filter(|form| form.is_match(&old) || form.is_match(&new));
            self.forms.extend(used.map(Regex::as_str));
        }
    }

    pub(super) fn advice(&self) -> Option<String> {
        let flags: String =
            self.forms.iter().map(|it| format!(" --ignore {}", quoted(it))).collect();
        let (dated, all) = (self.only_dated, counted(self.changed, "changed page"));
        (2 * dated > self.changed).then(|| {
            format!(
                "note: in {dated} of {all}, only a date or a time differs. To hide that, add{flags}"
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_and_times_are_masked_and_prices_are_not() {
        assert_eq!(PATTERNS.len(), FORMS.len());
        let masked = |text| mask(&format!("At {text}!"), &PATTERNS);
        for (old, new) in [
            ("2026-12-31T23:59:01Z", "2027-01-01T00:00:00Z"),
            ("Dec. 31, 2026, 9:05 p.m.", "March 1, 2027, 10:05 a.m."),
            ("Thursday, 31 December 2026", "Friday, 1 January 2027"),
            ("31. März 2026 um 9:30", "1. April 2026 um 10:30"),
            ("31.12.2026", "1.1.2027"),
            ("12/31/26", "1/1/27"),
            ("2 hours, 5\u{a0}minutes ago", "a day ago"),
        ] {
            assert_eq!(masked(old), masked(new));
        }
        for (old, new) in [("£20.99", "£21.99"), ("1.2.10", "1.2.11"), ("3 days", "5 days")] {
            assert_ne!(masked(old), masked(new));
        }
    }
}
