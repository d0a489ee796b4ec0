//! A crawl's URLs, grouped by their shape.

use std::cmp::Reverse;

use crawl_frontier::{Entry, FolderReader, Outcome};
use foldhash::HashMap;
use serde::Serialize;

use super::reader::Reader;
use crate::page::Class;
use crate::scope::pattern_parts;
use crate::store::notes;
use crate::{Reason, Result};

/// Beyond this many patterns, the rarer half is forgotten.
const MAX_PATTERNS: usize = 100_000;

/// The URLs of one shape.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct UrlPattern {
    /// Such as `https://example.com/calendar?*`. A `*` stands for one step of the path or for a
    /// query, and `**` for several steps.
    pub pattern: String,
    /// How many were fetched.
    pub fetched: u64,
    /// How many of those showed something new.
    pub new: u64,
    /// How many are queued.
    pub queued: u64,
    /// How many were left, as part of a trap.
    pub left: u64,
    /// The regular expression that [excludes](crate::CrawlBuilder::exclude) them.
    pub exclude: String,
}

impl UrlPattern {
    fn urls(&self) -> u64 {
        self.fetched + self.queued + self.left
    }
}

fn group(entries: impl Iterator<Item = Result<Entry>>) -> Result<Vec<UrlPattern>> {
    let ranked = |patterns: HashMap<String, UrlPattern>| {
        let mut list: Vec<_> = patterns.into_values().collect();
        list.sort_by_cached_key(|it| (Reverse(it.urls()), it.pattern.clone()));
        list
    };
    let trap = Some(Reason::Trap.stored());
    let mut patterns = HashMap::default();
    for entry in entries {
        let Entry { url, outcome, reason, class, .. } = entry?;
        let is_left = outcome == Outcome::Skipped && reason == trap;
        if !is_left && !matches!(outcome, Outcome::Fetched | Outcome::Queued) {
            continue;
        }
        if patterns.len() >= MAX_PATTERNS {
            let kept = ranked(patterns).into_iter().take(MAX_PATTERNS / 2);
            patterns = kept.map(|it| (it.pattern.clone(), it)).collect();
        }
        let parts = pattern_parts(&url);
        let counts = patterns
            .entry(parts.iter().map(|(shown, _)| *shown).collect())
            .or_insert_with_key(|pattern: &String| {
                let regex = parts
                    .iter()
                    .map(|(text, regex)| regex.map_or_else(|| regex::escape(text), Into::into));
                let exclude = format!("^{}", regex.collect::<String>());
                UrlPattern { pattern: pattern.clone(), exclude, ..UrlPattern::default() }
            });
        counts.fetched += u64::from(outcome == Outcome::Fetched);
        counts.new += u64::from(outcome == Outcome::Fetched && !Class::from(class).is_repetition);
        counts.queued += u64::from(outcome == Outcome::Queued);
        counts.left += u64::from(is_left);
    }
    Ok(ranked(patterns))
}

/// The patterns of the URLs that were left. Only those are counted.
pub(crate) fn traps(folder: &FolderReader) -> Result<Vec<UrlPattern>> {
    match folder.note(notes::LEFT_UNDER)? {
        Some(_) => group(folder.skipped_for(Reason::Trap.stored()).map(|entry| Ok(entry?))),
        None => Ok(Vec::new()),
    }
}

impl Reader {
    /// The patterns of the URLs that are fetched, queued or left as a trap, the commonest first.
    ///
    /// # Errors
    /// If a folder cannot be read.
    pub fn patterns(&self) -> Result<Vec<UrlPattern>> {
        group(self.entries().map(|entry| Ok(entry?.1)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_pattern_excludes_its_own_urls_and_no_others() {
        let cases = [
            ("/", "/*"),
            ("/?p=1", "/?*"),
            ("/cal.php?month=1", "/cal.php?*"),
            ("/wiki/Tea", "/wiki/*"),
            ("/info/9f3a?diff", "/info/*?*"),
            ("/2026/12/post", "/*/*/*"),
            ("/shop/a+b/red/large", "/shop/a+b/**"),
        ];
        let url = |path| format!("http://a.test{path}");
        for (path, pattern) in cases {
            let mut entry = Entry::default();
            entry.url = url(path);
            let found = group([Ok(entry)].into_iter()).unwrap().remove(0);
            let regex = regex::Regex::new(&found.exclude).unwrap();
            assert_eq!(found.pattern, url(pattern));
            assert!(
                cases.iter().all(|(other, _)| regex.is_match(&url(other)) == (*other == path)),
                "{regex}"
            );
        }
    }
}
