//! The fetched URLs, counted by their kind of answer.

use super::database::Database;
use crate::Result;

const COUNT: &str = "SELECT ifnull(status, 0), ifnull(substr(details, 1, 3), x''),
                     ifnull(substr(reason, 1, 20), ''), count(*)
                     FROM urls WHERE outcome = 4 GROUP BY 1, 2, 3";

/// How many fetched URLs had one kind of answer.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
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

fn is_kept(database: &Database) -> Result<bool> {
    Ok(database.value::<u8>("SELECT 1 FROM sqlite_schema WHERE name = 'answers'", ())?.is_some())
}

/// Starts to keep the counts, in the open transaction, unless the folder does already.
pub(super) fn keep(database: &Database) -> Result<()> {
    if is_kept(database)? {
        return Ok(());
    }
    database.script(&format!("{} INSERT INTO answers {COUNT}", include_str!("tally.sql")))
}

pub(super) fn read(database: &Database) -> Result<Vec<AnswerCount>> {
    let sql = if is_kept(database)? { "SELECT * FROM answers WHERE urls > 0" } else { COUNT };
    database.rows(sql, (), |row| {
        Ok(AnswerCount {
            status: Some(row.get(0)?).filter(|status| *status != 0),
            head: row.get(1)?,
            reason: row.get(2)?,
            urls: row.get(3)?,
        })
    })
}
