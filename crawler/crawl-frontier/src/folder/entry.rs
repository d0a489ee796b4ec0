//! Reading the record of one URL.

use rusqlite::Row;

use super::database::{Database, outcome};
use crate::time::from_micros;
use crate::{Entry, Result};

pub(super) const ENTRIES: &str =
    "SELECT id, url, outcome, depth, tag, (SELECT url FROM urls WHERE id = page.referrer),
                       reason, attempts, at, status, details, class, last = 2 FROM urls AS page";

impl Entry {
    pub(super) fn find(database: &Database, url: &str) -> Result<Option<Self>> {
        database.row(&format!("{ENTRIES} WHERE url = ?"), [url], Self::read)
    }

    pub(super) fn read(row: &Row<'_>) -> rusqlite::Result<Self> {
        Ok(Self {
            id: row.get(0)?,
            url: row.get(1)?,
            outcome: outcome(row, 2)?,
            depth: row.get(3)?,
            tag: row.get(4)?,
            referrer: row.get(5)?,
            reason: row.get(6)?,
            attempts: row.get(7)?,
            at: row.get::<_, Option<u64>>(8)?.map(from_micros),
            status: row.get(9)?,
            details: row.get::<_, Option<Vec<u8>>>(10)?.unwrap_or_default(),
            class: row.get(11)?,
            is_left: row.get(12)?,
        })
    }
}
