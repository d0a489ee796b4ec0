//! Going back to URLs that have ended.

use super::edge::{self, Edge};
use super::entry::ENTRIES;
use super::handle::Folder;
use super::queue::rank;
use crate::{Entry, Link, Outcome, Result, host_of};

/// A host with URLs in the queue.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct WaitingHost {
    /// Its name.
    pub name: String,
    /// How many of its URLs are fetched or failed.
    pub pages: u64,
    /// That of its URL which is postponed furthest, if one is.
    pub reason: Option<String>,
}

impl Folder {
    /// Up to a thousand fetched or failed URLs, in the order in which they were found. To go on,
    /// give the last of them.
    ///
    /// # Errors
    /// If the folder cannot be read.
    pub fn pages(&self, after: Option<&Entry>) -> Result<Vec<Entry>> {
        let sql = format!("{ENTRIES} WHERE id > ? AND outcome >= 3 LIMIT 1000");
        self.database.rows(&sql, [after.map_or(0, |entry| entry.id)], Entry::read)
    }

    /// Likewise of the blocked URLs.
    ///
    /// # Errors
    /// If the folder cannot be read.
    pub fn blocked(&self, after: Option<&Entry>) -> Result<Vec<Entry>> {
        let sql = format!("{ENTRIES} WHERE id > ? AND outcome = 2 LIMIT 1000");
        self.database.rows(&sql, [after.map_or(0, |entry| entry.id)], Entry::read)
    }

    /// Likewise of the URLs that were [left](Link::is_last).
    ///
    /// # Errors
    /// If the folder cannot be read.
    pub fn left(&self, after: Option<&Entry>) -> Result<Vec<Entry>> {
        let sql = format!("{ENTRIES} WHERE id > ? AND last = 2 LIMIT 1000");
        self.database.rows(&sql, [after.map_or(0, |entry| entry.id)], Entry::read)
    }

    /// Likewise of the other URLs that were skipped when their turn had come.
    ///
    /// # Errors
    /// If the folder cannot be read.
    pub fn passed_over(&self, after: Option<&Entry>) -> Result<Vec<Entry>> {
        let sql = format!(
            "{ENTRIES} WHERE id > ? AND outcome = 1 AND settled AND at NOT NULL LIMIT 1000"
        );
        self.database.rows(&sql, [after.map_or(0, |entry| entry.id)], Entry::read)
    }

    /// Adds links that were found later in one of its pages.
    ///
    /// # Errors
    /// If the folder cannot be written.
    pub fn add_links_of(&mut self, page: &Entry, links: &[Link]) -> Result<()> {
        let mut edges = edge::edges(&self.database, page.id)?;
        let known: foldhash::HashSet<_> = edges.iter().map(|edge| edge.to).collect();
        for link in links {
            let to = self.link(link, Some(page.id))?;
            let Link { unfollowed, rel_nofollow, .. } = *link;
            let edge = Edge { to, same_depth: link.depth <= page.depth, unfollowed, rel_nofollow };
            edges.extend(Some(edge).filter(|_| !known.contains(&to)));
        }
        let sql = "UPDATE urls SET links = ? WHERE id = ?";
        self.database.write(sql, (edge::to_bytes(&edges), page.id))?;
        self.schedule_grown()
    }

    /// Replaces the answer that a queued URL has on record, and forgets that answer's links.
    ///
    /// # Errors
    /// If the folder cannot be written.
    pub fn replace_answer(&mut self, url: &str, status: Option<u16>, details: &[u8]) -> Result<()> {
        let sql =
            "UPDATE urls SET status = ?, details = ?, links = NULL WHERE url = ? AND outcome = 0";
        self.database.write(sql, (status, details, url)).map(drop)
    }

    /// Up to a thousand hosts that have URLs in the folder's own queue, by name. To go on, give the
    /// last of them.
    ///
    /// # Errors
    /// If the folder cannot be read.
    pub fn waiting_hosts(&self, after: &str) -> Result<Vec<WaitingHost>> {
        let sql = "SELECT name, pages, (SELECT reason FROM queue JOIN urls ON urls.id = queue.url
                       WHERE host = hosts.id ORDER BY lane DESC, rank DESC LIMIT 1)
                   FROM hosts WHERE name > ? AND EXISTS (SELECT 1 FROM queue WHERE host = hosts.id)
                   ORDER BY name LIMIT 1000";
        self.database.rows(sql, [after], |row| {
            Ok(WaitingHost { name: row.get(0)?, pages: row.get(1)?, reason: row.get(2)? })
        })
    }

    /// A folder that has not begun as a frontier only changes its record. It also takes blocked URLs.
    pub(super) fn reopen_pages(&mut self, pages: &[Entry]) -> Result<()> {
        for page in pages {
            let Some(known) = self.known(&page.url)?.filter(|it| {
                it.outcome.is_page()
                    || it.outcome == Outcome::Blocked
                    || it.is_left
                    || it.outcome == Outcome::Skipped && it.settled
            }) else {
                continue;
            };
            // An error page is nothing to compare the next answer with.
            let sql = "UPDATE urls SET outcome = 0, attempts = 0, reason = NULL, last = min(last, 1),
                       details = iif(status >= 400, NULL, details), status = iif(status >= 400, NULL, status)
                       WHERE id = ?";
            self.tally.uncount(&self.database, known.id)?;
            self.database.write(sql, [known.id])?;
            self.recount(known.outcome, Outcome::Queued);
            self.urls.remove(&page.url);
            if self.session.is_some() {
                let counted = u64::from(known.outcome.is_page());
                let sql = "UPDATE hosts SET pages = max(pages - ?, 0) WHERE name = ?";
                self.database.write(sql, (counted, host_of(&page.url)))?;
                self.pages_before = self.pages_before.saturating_sub(counted);
                self.enqueue(&page.url, known.id, rank(known.depth, known.is_last))?;
            }
        }
        self.schedule_grown()
    }
}
