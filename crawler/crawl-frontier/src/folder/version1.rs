//! A folder of format version 1. A writer rewrites it, and a reader sees it through views.

use std::collections::BTreeMap;
use std::sync::Arc;

use rusqlite::functions::Context;

use super::database::{Database, VERSION};
use crate::{Outcome, Result, host_of};

/// A note that stands while the tables are today's, and the crawler's data in them is not. So a
/// program that opens a folder without that crawler's [`Upgrade`] spoils nothing.
const PENDING: &str = "format:not upgraded";

const REASON: &str = "new_reason(outcome, reason, details)";
const DETAILS: &str = "iif(length(details), new_details(url, outcome, details, (SELECT state
    FROM host_states JOIN hosts ON hosts.id = host WHERE name = host_of(url))), details)";
const CLASS: &str = "iif(outcome = 4, new_class(reason, details), 0)";
const TALLY: &str = "SELECT ifnull(status, 0) AS status, class, count(*) AS urls FROM urls WHERE outcome = 4 GROUP BY 1, 2";

/// Turns what a crawler stored in a folder of format version 1 into what it stores today. Each method
/// is given the old values.
#[allow(clippy::missing_errors_doc)]
pub trait Upgrade: Send + Sync {
    /// Rewrites all the notes. It is called first.
    fn notes(&self, notes: &mut BTreeMap<String, String>);

    /// A URL's new reason.
    fn reason(&self, outcome: Outcome, reason: &str, details: &[u8]) -> String;

    /// A URL's new details. `host` is the bytes of its host.
    fn details(&self, url: &str, outcome: Outcome, details: &[u8], host: &[u8]) -> Result<Vec<u8>>;

    /// A fetched URL's class.
    fn class(&self, reason: &str, details: &[u8]) -> u8;
}

/// Rewrites the folder in the transaction that its first commit ends.
pub(super) fn migrate(database: &Database, upgrade: Option<Arc<dyn Upgrade>>) -> Result<()> {
    let is_old = database.version()? == 1;
    if is_old {
        database.write("INSERT INTO notes VALUES (?, '')", [PENDING])?;
        // The first release had no tally.
        database.script(&format!(
            "PRAGMA user_version = {VERSION}; DROP TABLE IF EXISTS tally;
             ALTER TABLE urls ADD COLUMN class INTEGER NOT NULL DEFAULT 0;
             ALTER TABLE urls ADD COLUMN last INTEGER NOT NULL DEFAULT 0;
             CREATE TABLE firsts (key TEXT PRIMARY KEY, url TEXT NOT NULL) WITHOUT ROWID;
             CREATE TABLE marks (host INTEGER, content INTEGER, page INTEGER NOT NULL, PRIMARY KEY (host, content)) WITHOUT ROWID;
             CREATE TABLE domains (name TEXT PRIMARY KEY, held INTEGER NOT NULL, state BLOB NOT NULL) WITHOUT ROWID;
             CREATE TABLE tally (status INTEGER, class INTEGER, urls INTEGER, PRIMARY KEY (status, class)) WITHOUT ROWID"
        ))?;
    }
    if let Some((upgrade, _)) = upgrade.zip(database.note(PENDING)?) {
        let notes = install(database, upgrade)?;
        database.write("DELETE FROM notes", ())?;
        write_notes(database, notes)?;
        database.script(&format!(
            "UPDATE urls SET reason = {REASON}, details = {DETAILS}, class = {CLASS}
             WHERE reason NOT NULL OR details NOT NULL"
        ))?;
    } else if !is_old {
        return Ok(());
    }
    database.script(&format!("DELETE FROM tally; INSERT INTO tally {TALLY}"))
}

/// Hides the old tables behind temporary ones of the same names, in the reader's own memory.
pub(super) fn disguise(database: &Database, upgrade: Option<Arc<dyn Upgrade>>) -> Result<()> {
    let is_old = database.version()? == 1;
    let columns = match upgrade {
        Some(upgrade) if is_old || database.note(PENDING)?.is_some() => {
            let notes = install(database, upgrade)?;
            database.script("CREATE TEMP TABLE notes (name TEXT PRIMARY KEY, value TEXT)")?;
            write_notes(database, notes)?;
            format!("{REASON} AS reason, {DETAILS} AS details, {CLASS} AS class")
        }
        None if is_old => "reason, details, 0 AS class".into(),
        _ => return Ok(()),
    };
    database.script(&format!(
        "CREATE TEMP VIEW urls AS SELECT id, url, outcome, depth, tag, referrer, attempts, at, status,
         links, 0 AS last, {columns} FROM main.urls; CREATE TEMP VIEW tally AS {TALLY}"
    ))
}

/// Gives SQL the crawler's functions, and returns the new notes.
fn install(database: &Database, upgrade: Arc<dyn Upgrade>) -> Result<BTreeMap<String, String>> {
    let sql = "SELECT name, value FROM notes WHERE name != ?";
    let mut notes = database.rows(sql, [PENDING], |row| row.try_into())?.into_iter().collect();
    upgrade.notes(&mut notes);

    let [reasons, details, classes] = [(); 3].map(|()| Arc::clone(&upgrade));
    database.function("host_of", |call| Ok(host_of(text(call, 0)).to_owned()))?;
    database.function("new_class", move |call| Ok(classes.class(text(call, 0), bytes(call, 1))))?;
    database.function("new_reason", move |call| {
        let (outcome, old) = (outcome(call, 0)?, Some(text(call, 1)).filter(|old| !old.is_empty()));
        Ok(old.map(|old| reasons.reason(outcome, old, bytes(call, 2))))
    })?;
    database.function("new_details", move |call| {
        let new = details.details(text(call, 0), outcome(call, 1)?, bytes(call, 2), bytes(call, 3));
        new.map_err(|error| rusqlite::Error::UserFunctionError(error.into()))
    })?;
    Ok(notes)
}

fn write_notes(database: &Database, notes: BTreeMap<String, String>) -> Result<()> {
    let write = |note| database.write("INSERT INTO notes VALUES (?, ?)", note).map(drop);
    notes.into_iter().try_for_each(write)
}

fn text<'a>(call: &'a Context<'_>, place: usize) -> &'a str {
    call.get_raw(place).as_str().unwrap_or_default()
}

fn bytes<'a>(call: &'a Context<'_>, place: usize) -> &'a [u8] {
    call.get_raw(place).as_bytes().unwrap_or_default()
}

fn outcome(call: &Context<'_>, place: usize) -> rusqlite::Result<Outcome> {
    Ok(Outcome::ALL.get(call.get::<usize>(place)?).copied().unwrap_or_default())
}
