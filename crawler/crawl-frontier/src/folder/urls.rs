//! The seen set, the link graph, and what became of each URL.

use std::borrow::Cow;

use rusqlite::Row;

use super::database::{damaged, outcome};
use super::edge::{self, Edge, edges};
use super::handle::{Folder, Known};
use crate::time::to_micros;
use crate::{Link, Outcome, Postponed, Queued, Result, Visit};

/// Reads a URL, its depth, its tag and whether it goes last, from the column `first` on.
fn read_link(row: &Row<'_>, first: usize) -> rusqlite::Result<Link> {
    let link = Link::new(row.get::<_, String>(first)?, row.get(first + 1)?);
    Ok(Link { tag: row.get(first + 2)?, is_last: row.get(first + 3)?, ..link })
}

impl Folder {
    /// Records a visit that another frontier handed out. [`Frontier::add`](crate::Frontier::add)
    /// records URLs in the same way, if the folder has not begun as a frontier itself.
    ///
    /// # Errors
    /// If the folder cannot be written.
    pub fn record(&mut self, visit: &Visit) -> Result<()> {
        let known = self.adopt(&visit.queued)?;
        self.finish(known.id, known.outcome, visit)
    }

    /// Records why a URL that another frontier handed out stays queued.
    ///
    /// # Errors
    /// If the folder cannot be written.
    pub fn record_postponed(&mut self, postponed: &Postponed) -> Result<()> {
        let id = self.adopt(&postponed.queued)?.id;
        self.explain(id, postponed)
    }

    /// What became of a URL, and the least depth at which it was found.
    ///
    /// # Errors
    /// If the folder cannot be read.
    pub fn find(&mut self, url: &str) -> Result<Option<(Outcome, u32)>> {
        Ok(self.known(url)?.map(|known| (known.outcome, known.depth)))
    }

    /// Takes a [notice](crate::Notice::Nearer) of a shorter path to `url`. Returns those of its links
    /// that come nearer too, for the caller to check and add.
    ///
    /// # Errors
    /// If the folder cannot be written.
    pub fn shorten(&mut self, url: &str, depth: u32) -> Result<Vec<Link>> {
        let noticed = self.nearer.len();
        let is_last = self.known(url)?.is_some_and(|known| known.is_last);
        let id = self.link(&Link { is_last, ..Link::new(url, depth) }, None)?;
        self.nearer.truncate(noticed);
        let mut links = Vec::new();
        for edge in edges(&self.database, id)?.into_iter().filter(|edge| !edge.unfollowed) {
            let depth = depth.saturating_add(u32::from(!edge.same_depth));
            let sql = "SELECT url, ?2, tag, last FROM urls WHERE id = ?1 AND depth > ?2";
            links.extend(self.database.row(sql, (edge.to, depth), |row| read_link(row, 0))?);
        }
        Ok(links)
    }

    /// Up to a thousand skipped URLs that a wider scope could admit, in order, from those that
    /// start with `prefix` and come after `after`.
    ///
    /// # Errors
    /// If the folder cannot be read.
    pub fn skipped(&mut self, prefix: &str, after: &str) -> Result<Vec<Link>> {
        let sql = "SELECT url, depth, tag, last FROM urls WHERE url >= max(?1, ?2) AND url < ?1 || x'7F' AND url != ?2
                         AND outcome = 1 AND NOT settled AND last < 2 ORDER BY url LIMIT 1000";
        self.database.rows(sql, [prefix, after], |row| read_link(row, 0))
    }

    /// Skips each queued URL for which `reason` gives one, as after a narrowing of the scope.
    /// Call it while nothing is leased.
    ///
    /// # Errors
    /// If the folder cannot be written.
    pub fn narrow(
        &mut self,
        mut reason: impl FnMut(&Link) -> Option<Cow<'static, str>>,
    ) -> Result<()> {
        type Place = (i64, u8, u64, i64);
        let sql = "SELECT host, lane, rank, urls.id, urls.url, depth, tag, last FROM queue JOIN urls ON urls.id = queue.url
                         WHERE (host, lane, rank, queue.url) > (?, ?, ?, ?) ORDER BY 1, 2, 3, queue.url LIMIT 1000";
        let mut after: Place = (0, 0, 0, 0);
        self.new_in_queue.flush(&self.database)?;
        loop {
            let rows =
                self.database.rows(sql, after, |row| Ok((row.try_into()?, read_link(row, 4)?)))?;
            let Some((last, _)) = rows.last() else { return Ok(()) };
            after = *last;
            for ((host, lane, rank, id), link) in rows {
                let Some(reason) = reason(&link) else { continue };
                self.dequeue(host, &[(lane, rank, id)])?;
                let sql = "UPDATE urls SET outcome = 1, settled = 0, reason = ? WHERE id = ?";
                self.database.write(sql, (reason, id))?;
                self.recount(Outcome::Queued, Outcome::Skipped);
                self.urls.remove(&link.url);
            }
        }
    }

    /// Queues again every URL that was fetched, failed or blocked. Each keeps its details, and
    /// page limits count anew. Call it before [`begin`](crate::Frontier::begin).
    ///
    /// # Errors
    /// If the folder cannot be written.
    pub fn queue_again(&mut self) -> Result<()> {
        let sql = "SELECT id, url, depth FROM urls WHERE id > ? AND (outcome >= 2 OR outcome = 1 AND settled AND at NOT NULL) LIMIT 1000";
        let mut after = 0;
        loop {
            let rows: Vec<(i64, String, u32)> =
                self.database.rows(sql, [after], |row| row.try_into())?;
            let Some((last, ..)) = rows.last() else { break };
            after = *last;
            for (id, url, depth) in rows {
                let before = self.known(&url)?.map(|known| known.outcome);
                self.recount(before.unwrap_or(Outcome::Queued), Outcome::Queued);
                self.tally.uncount(&self.database, id)?;
                let sql = "UPDATE urls SET outcome = 0, attempts = 0, reason = NULL WHERE id = ?";
                self.database.write(sql, [id])?;
                self.enqueue(&url, id, depth.into())?;
            }
        }
        self.database.write("UPDATE hosts SET pages = 0", ())?;
        self.schedule_grown()
    }

    /// Queues one fetched URL again, as if for the first time. It does nothing for any other URL, or
    /// if the folder has not begun as a frontier.
    ///
    /// # Errors
    /// If the folder cannot be written.
    pub fn queue_url_again(&mut self, url: &str) -> Result<()> {
        let known = self.known(url)?.filter(|known| known.outcome == Outcome::Fetched);
        let Some(known) = known.filter(|_| self.session.is_some()) else { return Ok(()) };
        let sql =
            "UPDATE urls SET outcome = 0, attempts = 0, reason = NULL, details = x'' WHERE id = ?";
        self.tally.uncount(&self.database, known.id)?;
        self.database.write(sql, [known.id])?;
        self.recount(Outcome::Fetched, Outcome::Queued);
        self.urls.remove(url);
        self.enqueue(url, known.id, known.depth.into())?;
        self.schedule_grown()
    }

    pub(super) fn known(&self, url: &str) -> Result<Option<Known>> {
        let sql = "SELECT id, outcome, depth, settled, last, last = 2 FROM urls WHERE url = ?";
        self.database.row(sql, [url], |row| {
            let outcome = outcome(row, 1)?;
            Ok(Known {
                id: row.get(0)?,
                outcome,
                depth: row.get(2)?,
                settled: row.get(3)?,
                is_last: row.get(4)?,
                is_left: row.get(5)?,
            })
        })
    }

    /// Finds or makes the row of a URL that another frontier handed out.
    fn adopt(&mut self, queued: &Queued) -> Result<Known> {
        let referrer = match &queued.referrer {
            Some(url) => Some(self.link(&Link::new(url, queued.depth), None)?),
            None => None,
        };
        self.link(
            &Link {
                tag: queued.tag,
                is_last: queued.is_last,
                ..Link::new(&queued.url, queued.depth)
            },
            referrer,
        )?;
        self.known(&queued.url)?.ok_or_else(|| damaged(&"a URL has vanished"))
    }

    /// Queues a visit's links, and then records its end.
    pub(super) fn finish(&mut self, id: i64, before: Outcome, visit: &Visit) -> Result<()> {
        let edge = |(to, link): (i64, &Link)| Edge {
            to,
            same_depth: link.depth <= visit.queued.depth,
            unfollowed: link.unfollowed,
            rel_nofollow: link.rel_nofollow,
        };
        let found: Vec<_> =
            self.links(&visit.links, Some(id))?.into_iter().zip(&visit.links).map(edge).collect();
        let links = edge::to_bytes(&found);
        let Visit { queued, outcome, status, reason, details, class, keeps_links, .. } = visit;
        let sql = "UPDATE urls SET settled = NOT ?1, last = 2 * ?1, outcome = ?, attempts = ?, at = ?, status = ?, reason = ?, details = ?, class = ?,
                         links = iif(?, links, ?) WHERE id = ?";
        let at = to_micros(visit.at);
        if before == Outcome::Fetched {
            self.tally.uncount(&self.database, id)?;
        }
        self.tally.count(visit);
        let (after, attempts) = (*outcome as u8, queued.attempts);
        let row = (
            visit.is_left(),
            after,
            attempts,
            at,
            status,
            reason,
            details,
            class,
            keeps_links,
            links,
            id,
        );
        self.database.write(sql, row)?;
        self.recount(before, *outcome);
        Ok(())
    }

    pub(super) fn explain(&mut self, id: i64, postponed: &Postponed) -> Result<()> {
        let sql = "UPDATE urls SET attempts = ?, reason = ? WHERE id = ? AND outcome = 0";
        self.database.write(sql, (postponed.queued.attempts, &postponed.reason, id)).map(drop)
    }

    pub(super) fn recount(&mut self, from: Outcome, to: Outcome) {
        *self.counts.of(from) = self.counts.of(from).saturating_sub(1);
        *self.counts.of(to) += 1;
    }
}
