//! Taking in the URLs that were found.

use std::sync::LazyLock;

use rusqlite::ToSql;
use rusqlite::params_from_iter;

use super::database::damaged;
use super::handle::{Folder, Known};
use super::queue::rank;
use crate::{Link, Notice, Outcome, Result, host_of};

/// A statement costs more than a row, so this many go into one.
const AT_ONCE: usize = 8;

/// The referrer and the time come first, and then the values of each row.
fn insert(rows: usize) -> String {
    let row = |first: usize| {
        let [url, outcome, depth, tag, settled, reason, last] =
            std::array::from_fn(|at| first + at);
        format!(
            "(?1, iif(?{outcome} = 2, ?2, NULL), ?{url}, ?{outcome}, ?{depth}, ?{tag}, ?{settled}, ?{reason}, ?{last})"
        )
    };
    let rows: Vec<_> = (0..rows).map(|number| row(3 + 7 * number)).collect();
    format!(
        "INSERT OR IGNORE INTO urls (referrer, at, url, outcome, depth, tag, settled, reason, last) VALUES {}",
        rows.join(",")
    )
}

static INSERTS: LazyLock<Vec<String>> = LazyLock::new(|| (0..=AT_ONCE).map(insert).collect());

impl Folder {
    /// Takes in a link, and returns the number of its URL.
    pub(super) fn link(&mut self, link: &Link, referrer: Option<i64>) -> Result<i64> {
        Ok(self.links(std::slice::from_ref(link), referrer)?[0])
    }

    /// Takes in links, and returns the numbers of their URLs.
    pub(super) fn links(&mut self, links: &[Link], referrer: Option<i64>) -> Result<Vec<i64>> {
        let (mut ids, mut unknown) = (Vec::with_capacity(links.len()), Vec::new());
        for (place, link) in links.iter().enumerate() {
            let cached = self.urls.get(&link.url).filter(|known| !known.is_changed_by(link));
            unknown.extend(cached.is_none().then_some((place, link)));
            ids.push(cached.unwrap_or_default().id);
        }
        // Most links that the cache does not know are new, so inserting is tried first.
        for some in unknown.chunks(AT_ONCE) {
            let inserted = self.insert(some, referrer)? as i64;
            let last = self.database.last_id();
            let mut next = last - inserted + 1;
            for &(place, link) in some {
                let known = match inserted == some.len() as i64 {
                    true => Known { id: next, ..self.as_new(link) },
                    false => self
                        .known(&link.url)?
                        .ok_or_else(|| damaged(&"a URL is in the index alone"))?,
                };
                ids[place] = known.id;
                if known.id == next && next <= last {
                    next += 1;
                    self.take_new(link, known)?;
                } else {
                    self.take_again(link, known, referrer)?;
                }
            }
        }
        Ok(ids)
    }

    /// What a link makes of a URL that was not known, but for its number.
    fn as_new(&self, link: &Link) -> Known {
        let outcome = match link {
            Link { skip: Some(_), .. } => Outcome::Skipped,
            // Another frontier will hand it out all the same.
            Link { forbidden: Some(_), .. } if self.session.is_some() => Outcome::Blocked,
            _ => Outcome::Queued,
        };
        let is_blocked = outcome == Outcome::Blocked;
        let (settled, is_last) = (link.unfollowed || is_blocked, link.is_last && !is_blocked);
        Known { id: 0, outcome, depth: link.depth, settled, is_last, is_left: false }
    }

    /// Returns how many of them were new. Those have the last numbers, in order.
    fn insert(&self, links: &[(usize, &Link)], referrer: Option<i64>) -> Result<usize> {
        let row = |(_, link): &(usize, &'_ Link)| {
            let Known { outcome, settled, is_last, .. } = self.as_new(link);
            (outcome as u8, settled, is_last)
        };
        let rows: Vec<_> = links.iter().map(row).collect();
        let reasons: Vec<_> = links
            .iter()
            .zip(&rows)
            .map(|((_, link), (outcome, ..))| {
                link.skip
                    .as_deref()
                    .or(link.forbidden.as_deref().filter(|_| *outcome == Outcome::Blocked as u8))
            })
            .collect();
        let now = self.micros();
        let mut values: Vec<&dyn ToSql> = vec![&referrer, &now];
        for (((_, link), (outcome, settled, is_last)), reason) in
            links.iter().zip(&rows).zip(&reasons)
        {
            values.extend::<[&dyn ToSql; 7]>([
                &link.url,
                outcome,
                &link.depth,
                &link.tag,
                settled,
                reason,
                is_last,
            ]);
        }
        self.database.write(&INSERTS[links.len()], params_from_iter(values))
    }

    fn take_new(&mut self, link: &Link, known: Known) -> Result<()> {
        *self.counts.of(known.outcome) += 1;
        // Most URLs come up again soon, and finding one in the table takes two statements.
        self.urls.put_if_room(&link.url, known);
        self.queue_if_wanted(link, known.id, known.outcome)
    }

    fn take_again(&mut self, link: &Link, known: Known, referrer: Option<i64>) -> Result<()> {
        let Link { url, depth, tag, unfollowed, skip, is_last, .. } = link;
        if !known.is_changed_by(link) {
            self.urls.put(url, known);
            return Ok(());
        }
        self.urls.remove(url);
        if known.outcome != Outcome::Skipped {
            return self.bring_nearer(known, link, referrer);
        }
        let wanted = if skip.is_some() { Outcome::Skipped } else { Outcome::Queued };
        // A URL that was skipped after its turn came stays so.
        let sql = "UPDATE urls SET outcome = ?2, depth = ?3, tag = ?4, referrer = coalesce(?5, referrer), settled = ?6,
                         reason = ?7, last = ?8 WHERE id = ?1 AND NOT (settled AND at NOT NULL)";
        let row = (known.id, wanted as u8, depth, tag, referrer, unfollowed, skip, is_last);
        if self.database.write(sql, row)? == 0 {
            return Ok(());
        }
        self.recount(Outcome::Skipped, wanted);
        self.queue_if_wanted(link, known.id, wanted)
    }

    fn queue_if_wanted(&mut self, link: &Link, id: i64, outcome: Outcome) -> Result<()> {
        match outcome == Outcome::Queued && self.session.is_some() {
            true => self.enqueue(&link.url, id, rank(link.depth, link.is_last)),
            false => Ok(()),
        }
    }

    /// Takes in a link that is a shorter path to a URL, or that keeps it from going last.
    fn bring_nearer(&mut self, known: Known, link: &Link, referrer: Option<i64>) -> Result<()> {
        if link.depth < known.depth {
            let sql = "UPDATE urls SET depth = ?1, tag = ?2, referrer = iif(?1 = 0, ?3, coalesce(?3, referrer)) WHERE id = ?4";
            self.database.write(sql, (link.depth, link.tag, referrer, known.id))?;
            if self.session.as_ref().is_some_and(|session| session.watches_depth) {
                self.nearer.push(Notice::Nearer(link.url.clone(), link.depth));
            }
        }
        let is_last = known.is_last && link.is_last;
        if is_last != known.is_last {
            self.database.write("UPDATE urls SET last = 0 WHERE id = ?", [known.id])?;
        }
        if known.outcome == Outcome::Queued && self.session.is_some() {
            let (from, to) =
                (rank(known.depth, known.is_last), rank(known.depth.min(link.depth), is_last));
            self.advance(host_of(&link.url), known.id, from, to)?;
        }
        Ok(())
    }
}
