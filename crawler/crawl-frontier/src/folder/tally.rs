//! The fetched URLs, counted by their kind of answer, so that a status needs no scan.

use super::database::Database;
use crate::{Outcome, Result, Visit};

/// A folder gets this table with its first commit. A status of 0 stands for none.
const TABLE: &str =
    "CREATE TABLE IF NOT EXISTS tally (status INTEGER, head BLOB, reason TEXT, urls INTEGER,
                     PRIMARY KEY (status, head, reason)) WITHOUT ROWID";
/// A URL's kind of answer, as [`Tally::count`] works it out too.
const KIND: &str =
    "ifnull(status, 0), ifnull(substr(details, 1, 3), x''), ifnull(substr(reason, 1, 20), '')";

/// How many fetched URLs had one kind of answer.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[doc(hidden)]
pub struct AnswerCount {
    /// Their status.
    pub status: Option<u16>,
    /// The first three bytes of their [details](crate::Visit::details).
    pub head: Vec<u8>,
    /// The first twenty characters of their [reason](crate::Visit::reason), if they have one.
    pub reason: String,
    /// How many they are.
    pub urls: u64,
}

/// What has changed since the last commit.
#[derive(Debug, Default)]
pub(super) struct Tally {
    /// Each kind of answer, with the URLs that it has gained. There are only a few.
    changes: Vec<(u16, Vec<u8>, String, i64)>,
    /// The table is known to be there, and right as of the last commit.
    is_kept: bool,
}

impl Tally {
    pub(super) fn open(database: &Database) -> Result<Self> {
        Ok(Self { changes: Vec::new(), is_kept: is_kept(database)? })
    }

    pub(super) fn count(&mut self, visit: &Visit) {
        if visit.outcome == Outcome::Fetched {
            let reason = visit.reason.as_deref().unwrap_or_default();
            let end = reason.char_indices().nth(20).map_or(reason.len(), |(at, _)| at);
            let head = &visit.details[..visit.details.len().min(3)];
            self.add(visit.status.unwrap_or(0), head, &reason[..end], 1);
        }
    }

    /// To be called before the row of a URL is changed, if it may have been fetched.
    pub(super) fn uncount(&mut self, database: &Database, id: i64) -> Result<()> {
        let sql = format!("SELECT {KIND} FROM urls WHERE id = ? AND outcome = 4");
        let kind: Option<(u16, Vec<u8>, String)> =
            database.row(&sql, [id], |row| row.try_into())?;
        kind.into_iter().for_each(|(status, head, reason)| self.add(status, &head, &reason, -1));
        Ok(())
    }

    fn add(&mut self, status: u16, head: &[u8], reason: &str, urls: i64) {
        match self
            .changes
            .iter_mut()
            .find(|kind| (kind.0, &*kind.1, &*kind.2) == (status, head, reason))
        {
            Some((.., gain)) => *gain += urls,
            None => self.changes.push((status, head.into(), reason.into(), urls)),
        }
    }

    /// Brings the table up to date, in the open transaction.
    pub(super) fn write(&mut self, database: &Database) -> Result<()> {
        let changes = std::mem::take(&mut self.changes);
        if !std::mem::replace(&mut self.is_kept, true) {
            return database
                .script(&format!("{TABLE}; DELETE FROM tally; INSERT INTO tally {}", scan()));
        }
        let sql = "INSERT INTO tally VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET urls = urls + excluded.urls";
        changes.into_iter().try_for_each(|change| database.write(sql, change).map(drop))
    }
}

fn scan() -> String {
    format!("SELECT {KIND}, count(*) FROM urls WHERE outcome = 4 GROUP BY 1, 2, 3")
}

/// The first release knows no such table, so the sum is off if it has gone on with the crawl.
fn is_kept(database: &Database) -> Result<bool> {
    Ok(database.value::<u8>("SELECT 1 FROM sqlite_schema WHERE name = 'tally'", ())?.is_some()
        && database.value("SELECT ifnull(sum(urls), 0) FROM tally", ())?
            == Some(database.counts()?.fetched))
}

pub(super) fn read(database: &Database) -> Result<Vec<AnswerCount>> {
    let sql = if is_kept(database)? { "SELECT * FROM tally WHERE urls > 0".into() } else { scan() };
    database.rows(&sql, (), |row| {
        Ok(AnswerCount {
            status: Some(row.get(0)?).filter(|status| *status != 0),
            head: row.get(1)?,
            reason: row.get(2)?,
            urls: row.get(3)?,
        })
    })
}
