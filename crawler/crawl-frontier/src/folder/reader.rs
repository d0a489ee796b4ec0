//! Reading a folder, also while a crawl writes to it.

use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use super::database::Database;
use super::edge::{Edge, edges};
use super::entry::ENTRIES;
use super::requests::LoggedRequest;
use super::tally::AnswerCount;
use super::version1::{self, Upgrade};
use crate::time::from_micros;
use crate::{Counts, Entry, Result};

/// What a folder's own frontier knows of a host's waits.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HostSummary {
    /// How many of its URLs are fetched or failed.
    pub pages: u64,
    /// Until when it is paused.
    pub paused_until: SystemTime,
    /// Until when it is parked, if it is.
    pub parked_until: Option<SystemTime>,
}

/// A link in a folder's link graph.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LinkEntry {
    /// Where it leads.
    pub to: String,
    /// As in its [`Link`](crate::Link).
    pub unfollowed: bool,
    /// As in its [`Link`](crate::Link).
    pub rel_nofollow: bool,
}

/// A crawl's folder, open for reading. It sees the crawl as it was when it was opened.
///
/// It creates no file, and needs no right to write. While it is open, the log of a running crawl
/// can only grow, so drop it before a long wait.
#[derive(Debug)]
pub struct FolderReader {
    database: Database,
    counts: Counts,
}

/// Each method fails if the folder cannot be read.
#[allow(clippy::missing_errors_doc)]
impl FolderReader {
    /// Opens the crawl in `dir`.
    pub fn open(dir: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(dir, None)
    }

    /// The same, for a crawler whose own data has changed its form. A folder of an earlier format
    /// version is converted as it is read.
    pub fn open_with(dir: impl AsRef<Path>, upgrade: Option<Arc<dyn Upgrade>>) -> Result<Self> {
        let database = Database::open_to_read(dir.as_ref())?;
        database.script("PRAGMA temp_store = MEMORY; BEGIN")?;
        version1::disguise(&database, upgrade)?;
        Ok(Self { counts: database.counts()?, database })
    }

    /// How many of its URLs have each outcome.
    pub fn counts(&self) -> Counts {
        self.counts
    }

    /// Its fetched URLs, counted by their kind of answer.
    pub fn answers(&self) -> Result<Vec<AnswerCount>> {
        let sql = "SELECT nullif(status, 0), class, urls FROM tally WHERE urls > 0";
        self.database.rows(sql, (), |row| {
            Ok(AnswerCount { status: row.get(0)?, class: row.get(1)?, urls: row.get(2)? })
        })
    }

    /// The queued and skipped entries among about `urls` URLs, which are spread evenly over the
    /// folder. If it has no more than that, they are all there.
    pub fn sample_left_out(&self, urls: u32) -> Result<Vec<Entry>> {
        // Neighbours share a page of the database, so they are read in runs.
        let last: u64 = self.database.value("SELECT max(id) FROM urls", ())?.unwrap_or_default();
        let run = if last <= urls.into() { last.max(1) } else { 50 };
        let step = (last.saturating_mul(run) / u64::from(urls.max(1))).max(run);
        let sql = format!("{ENTRIES} WHERE id > ?1 AND id <= ?1 + {run} AND outcome <= 1");
        let mut entries = Vec::new();
        for after in (0..last).step_by(step as usize) {
            entries.extend(self.database.rows(&sql, [after], Entry::read)?);
        }
        Ok(entries)
    }

    /// The entries at depth 0, among the first `urls` URLs that it saw.
    pub fn roots(&self, urls: u32) -> Result<Vec<Entry>> {
        self.database.rows(&format!("{ENTRIES} WHERE id <= ? AND depth = 0"), [urls], Entry::read)
    }

    /// The entries that one of this folder's entries links to, each read when it is asked for.
    pub fn link_targets(&self, entry: &Entry) -> Result<impl Iterator<Item = Result<Entry>>> {
        let sql = format!("{ENTRIES} WHERE id = ?");
        let target = move |edge: Edge| self.database.row(&sql, [edge.to], Entry::read).transpose();
        Ok(edges(&self.database, entry.id)?.into_iter().filter_map(target))
    }

    /// A note that the crawl keeps.
    pub fn note(&self, name: &str) -> Result<Option<String>> {
        self.database.note(name)
    }

    /// The entry for a URL.
    pub fn entry(&self, url: &str) -> Result<Option<Entry>> {
        Entry::find(&self.database, url)
    }

    /// Every entry, in the order in which the URLs were found, in constant memory.
    pub fn entries(&self) -> impl Iterator<Item = Result<Entry>> {
        let sql = format!("{ENTRIES} WHERE id > ? LIMIT 1000");
        paged(move |after| {
            self.database.rows(&sql, [after], |row| Entry::read(row).map(|entry| (entry.id, entry)))
        })
    }

    /// Every entry that is skipped for this reason, in constant memory.
    pub fn skipped_for(&self, reason: String) -> impl Iterator<Item = Result<Entry>> {
        let sql = format!("{ENTRIES} WHERE id > ? AND outcome = 1 AND reason = ? LIMIT 1000");
        paged(move |after| {
            self.database
                .rows(&sql, (after, &reason), |row| Entry::read(row).map(|entry| (entry.id, entry)))
        })
    }

    /// The links of one of this folder's entries.
    pub fn links(&self, entry: &Entry) -> Result<Vec<LinkEntry>> {
        let mut links = Vec::new();
        for Edge { to, unfollowed, rel_nofollow, .. } in edges(&self.database, entry.id)? {
            let url = self.database.value("SELECT url FROM urls WHERE id = ?", [to])?;
            links.extend(url.map(|to| LinkEntry { to, unfollowed, rel_nofollow }));
        }
        Ok(links)
    }

    /// What is known of a host's waits.
    pub fn host(&self, name: &str) -> Result<Option<HostSummary>> {
        let sql =
            "SELECT pages, paused_until, iif(parked, ready_at, NULL) FROM hosts WHERE name = ?";
        self.database.row(sql, [name], |row| {
            let paused_until = from_micros(row.get(1)?);
            let parked_until = row.get::<_, Option<u64>>(2)?.map(from_micros);
            Ok(HostSummary { pages: row.get(0)?, paused_until, parked_until })
        })
    }

    /// Every logged request, with its host, in constant memory.
    pub fn requests(&self) -> impl Iterator<Item = Result<(String, LoggedRequest)>> {
        let sql = "SELECT requests.rowid, name, requests.* FROM requests JOIN hosts ON id = host
                         WHERE requests.rowid > ? ORDER BY requests.rowid LIMIT 1000";
        paged(|after| {
            self.database.rows(sql, [after], |row| {
                Ok((row.get(0)?, (row.get(1)?, LoggedRequest::read(row)?)))
            })
        })
    }
}

/// Calls `page` with the number of the last row so far, until it is empty or fails.
fn paged<T>(mut page: impl FnMut(i64) -> Result<Vec<(i64, T)>>) -> impl Iterator<Item = Result<T>> {
    let mut after = Some(0);
    let pages = std::iter::from_fn(move || -> Option<Vec<Result<T>>> {
        Some(match page(after.take()?) {
            Ok(rows) => {
                after = rows.last().map(|(id, _)| *id);
                rows.into_iter().map(|(_, row)| Ok(row)).collect()
            }
            Err(error) => vec![Err(error)],
        })
    });
    pages.flatten()
}
