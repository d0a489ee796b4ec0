//! How two versions of a page differ, and the forms in which that is printed.

use std::io;
use std::time::{Duration, Instant};

use polite_crawl::{Change, Revision, Version};
use serde::Serialize;
use similar::ChangeTag;
use similar::algorithms::{Capture, Compact, Replace, myers};
use similar::udiff::UnifiedHunkHeader;

use super::lens::Lens;
use crate::output::Records;

/// After so long on one page, the diff is still right but may not be the shortest.
const PATIENCE: Duration = Duration::from_secs(2);
/// The unchanged lines around a change.
const CONTEXT: usize = 3;

#[derive(Clone, Copy, Debug, Default, clap::ValueEnum)]
pub(super) enum Format {
    /// A unified diff
    #[default]
    Text,
    /// A record for each page, for scripts
    #[value(alias = "json")]
    Jsonl,
}

pub(super) struct Difference {
    /// `None` if what is compared is the same.
    pub(super) report: Option<Report>,
    /// For each selector, whether it matches in either version.
    pub(super) matched: Vec<bool>,
    /// The selectors that match only in the version before, of a page that is still there.
    pub(super) lost: Vec<String>,
}

#[derive(Default, Serialize)]
pub(super) struct Report {
    url: String,
    pub(super) change: Change,
    before: Option<String>,
    after: String,
    pub(super) added: Vec<String>,
    pub(super) removed: Vec<String>,
    #[serde(skip)]
    unified: String,
}

impl Difference {
    /// `None` if the archive lacks a version.
    pub(super) fn of(revision: &Revision, lens: &Lens) -> Option<Self> {
        let Revision { url, change, versions, .. } = revision;
        let (before, after) = versions.as_ref()?;
        // The words with which a site says "not found" are not the page's.
        let is_there = |version: &&Version| !matches!(version.status, 404 | 410);
        let versions = [before.as_ref(), Some(after)].map(|version| version.filter(is_there));
        let [old, new] = versions.map(|version| lens.view(version));
        let both = || old.matched.iter().zip(&new.matched);
        let matched: Vec<_> = both().map(|(old, new)| old | new).collect();
        let lost = lens
            .selectors()
            .zip(both())
            .filter(|(_, (old, new))| **old && !**new && *change != Change::Gone);
        let lost: Vec<_> = lost.map(|(selector, _)| selector.into()).collect();

        let label = |Version { version, status, time, .. }: &Version| {
            let time = humantime::format_rfc3339_seconds(*time);
            format!("{url} (version {version}, status {status}, {time})")
        };
        let labels = (before.as_ref().map_or("/dev/null".into(), label), label(after));
        let time = |version: &Version| humantime::format_rfc3339_millis(version.time).to_string();
        let mut report = Report {
            url: url.clone(),
            change: *change,
            before: before.as_ref().map(time),
            after: time(after),
            added: Vec::new(),
            removed: Vec::new(),
            unified: format!("--- {}\n+++ {}\n", labels.0, labels.1),
        };
        let is_watched = matched.is_empty() || matched.contains(&true);
        let mut differs = is_watched && *change != Change::Changed || !lost.is_empty();
        match (&old.text, &new.text) {
            (Some(old), Some(new)) => differs |= report.compare(old, new),
            _ => {
                report.unified = format!("Binary files {} and {} differ", labels.0, labels.1);
                differs |= versions[0].map(|it| &it.body) != versions[1].map(|it| &it.body);
            }
        }
        Some(Self { report: differs.then_some(report), matched, lost })
    }
}

impl Report {
    /// Returns whether the texts differ.
    fn compare(&mut self, old: &str, new: &str) -> bool {
        if old == new {
            return false;
        }
        // `TextDiff` would compile each of the library's algorithms, and that takes long.
        let [old, new] = &[old, new].map(|text| Vec::from_iter(text.split_terminator('\n')));
        let mut steps = Compact::new(Replace::new(Capture::new()), old, new);
        let deadline = Some(Instant::now() + PATIENCE);
        let Ok(()) =
            myers::diff_deadline(&mut steps, old, 0..old.len(), new, 0..new.len(), deadline);
        for hunk in steps.into_inner().into_inner().into_grouped_ops(CONTEXT) {
            self.unified += &format!("{}\n", UnifiedHunkHeader::new(&hunk));
            for change in hunk.iter().flat_map(|step| step.iter_changes(old, new)) {
                let line = change.value();
                self.unified += &format!("{}{line}\n", change.tag());
                match change.tag() {
                    ChangeTag::Insert => self.added.push(line.into()),
                    ChangeTag::Delete => self.removed.push(line.into()),
                    ChangeTag::Equal => {}
                }
            }
        }
        true
    }

    pub(super) fn print(&self, out: &mut Records, format: Format) -> io::Result<()> {
        match format {
            Format::Text => out.body(self.unified.as_bytes()),
            Format::Jsonl => out.record(self),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unified(old: &str, new: &str) -> String {
        let mut report = Report::default();
        assert!(report.compare(old, new));
        report.unified
    }

    #[test]
    fn distant_changes_get_a_hunk_each() {
        assert_eq!(
            unified("a\nb\nc\nd\ne\nf\ng\nh\ni\n", "A\nb\nc\nd\ne\nf\ng\nh\n"),
            "@@ -1,4 +1,4 @@\n-a\n+A\n b\n c\n d\n@@ -6,4 +6,3 @@\n f\n g\n h\n-i\n"
        );
    }

    #[test]
    fn either_side_may_be_empty() {
        assert_eq!(unified("", "a\n\nb\n"), "@@ -0,0 +1,3 @@\n+a\n+\n+b\n");
        assert_eq!(unified("a\n", ""), "@@ -1 +0,0 @@\n-a\n");
    }
}
