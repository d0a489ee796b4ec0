//! The fetched URLs, counted by their kind of answer, so that a status needs no scan.

use std::collections::BTreeMap;

use super::database::Database;
use crate::{Outcome, Result, Visit};

/// How many fetched URLs had one kind of answer.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AnswerCount {
    /// Their status.
    pub status: Option<u16>,
    /// Their [class](crate::Visit::class).
    pub class: u8,
    /// How many they are.
    pub urls: u64,
}

/// The URLs that each status and class has gained since the last commit.
#[derive(Debug, Default)]
pub(super) struct Tally(BTreeMap<(u16, u8), i64>);

impl Tally {
    pub(super) fn count(&mut self, visit: &Visit) {
        if visit.outcome == Outcome::Fetched {
            *self.0.entry((visit.status.unwrap_or(0), visit.class)).or_default() += 1;
        }
    }

    /// To be called before the row of a URL is changed, if it may have been fetched.
    pub(super) fn uncount(&mut self, database: &Database, id: i64) -> Result<()> {
        let sql = "SELECT ifnull(status, 0), class FROM urls WHERE id = ? AND outcome = 4";
        if let Some(kind) = database.row(sql, [id], |row| row.try_into())? {
            *self.0.entry(kind).or_default() -= 1;
        }
        Ok(())
    }

    /// Brings the table up to date, in the open transaction.
    pub(super) fn write(&mut self, database: &Database) -> Result<()> {
        let sql = "INSERT INTO tally VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET urls = urls + excluded.urls";
        std::mem::take(&mut self.0).into_iter().try_for_each(|((status, class), gain)| {
            database.write(sql, (status, class, gain)).map(drop)
        })
    }
}
