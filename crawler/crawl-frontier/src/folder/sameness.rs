//! What came first: of the URLs that are one page, and of the pages that show one content.

use super::handle::Folder;
use crate::{Mark, Outcome, Result};

impl Folder {
    pub(super) fn first_url(&mut self, key: &str, url: &str) -> Result<Option<String>> {
        let is_plain = key == url;
        let is_queued = |known: super::handle::Known| known.outcome != Outcome::Skipped;
        if is_plain && (!self.has_firsts || self.urls.get(url).is_some_and(is_queued)) {
            return Ok(None);
        }
        let sql = "SELECT url FROM firsts WHERE key = ?1
                   UNION ALL SELECT url FROM urls WHERE url = ?1 AND (outcome != 1 OR last = 2)";
        let first: Option<String> = self.database.value(sql, [key])?;
        if first.is_none() && !is_plain {
            self.database.write("INSERT INTO firsts VALUES (?, ?)", [key, url])?;
            self.has_firsts = true;
        }
        Ok(first.filter(|first| first != url))
    }

    pub(super) fn keep_hosts_marks(
        &mut self,
        host: &str,
        marks: &[Mark],
        mut most: usize,
    ) -> Result<Vec<u32>> {
        let host = self.host_id(host)?;
        let mut pages = Vec::new();
        for mark in marks {
            if most == 0 {
                break;
            }
            let content = mark.content.cast_signed();
            let sql = "SELECT page FROM marks WHERE host = ? AND content = ?";
            let standing = self.database.value(sql, (host, content))?;
            if standing.is_none() {
                self.database
                    .write("INSERT INTO marks VALUES (?, ?, ?)", (host, content, mark.page))?;
            }
            let page = standing.unwrap_or(mark.page);
            most -= usize::from(page == mark.page);
            pages.push(page);
        }
        Ok(pages)
    }
}
