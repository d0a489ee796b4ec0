//! The database file: making it, and knowing it for ours before anything is changed.

use std::fs::{self, File, TryLockError};
use std::io::Read;
use std::path::Path;
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension, Params, Row};

use crate::{Counts, Error, ErrorKind, Outcome, Result};

const NAME: &str = "crawl.db";
const LOCK: &str = "crawl.lock";
/// "SKIT".
const APPLICATION: u32 = 0x534B_4954;
const VERSION: u32 = 1;
/// Up to this size, reading the whole file for damage takes a fraction of a second.
const CHECKED_SIZE: u64 = 32 << 20;

/// A connection, whose errors are the crate's.
#[derive(Debug)]
pub(super) struct Database(Connection);

fn translate(error: rusqlite::Error) -> Error {
    match (error.sqlite_error_code(), &error) {
        (Some(ErrorCode::DiskFull), _) => Error::full(),
        (Some(ErrorCode::SystemIoFailure | ErrorCode::CannotOpen), _) => Error::new(
            ErrorKind::Other,
            format!("{NAME}: {error}; is the disk full, or read-only?"),
        ),
        (Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase), _) | (None, _) => {
            damaged(&error)
        }
        _ => Error::new(ErrorKind::Other, format!("{NAME}: {error}")),
    }
}

pub(super) fn damaged(cause: &dyn std::fmt::Display) -> Error {
    Error::new(ErrorKind::Damaged, format!("{NAME} is damaged: {cause}"))
}

impl Database {
    /// Opens or creates the crawl in `dir`, for one writer, who keeps the returned lock.
    pub(super) fn open(dir: &Path) -> Result<(Self, File)> {
        let path = dir.join(NAME);
        if dir.is_file() {
            return Err(Error::new(ErrorKind::NotACrawl, "it is a file; a crawl needs a folder"));
        }
        fs::create_dir_all(dir)?;
        if path.exists() { check_header(&path) } else { check_unused(dir) }?;
        // Windows locks no file that is opened only to append.
        let lock = File::options().create(true).write(true).truncate(false).open(dir.join(LOCK))?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => {
                Error::new(ErrorKind::Busy, "another crawl is running in this folder")
            }
            TryLockError::Error(error) => error.into(),
        })?;
        if !path.exists() {
            create(&path)?;
        }
        let database = Self::connect(&path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        if fs::metadata(&path)?.len() <= CHECKED_SIZE {
            let verdict = database.value("PRAGMA quick_check(1)", ())?;
            if let Some(fault) = verdict.filter(|verdict: &String| verdict != "ok") {
                return Err(damaged(&fault));
            }
        }
        database.script(
            "PRAGMA synchronous = NORMAL; PRAGMA cache_size = -12000;
             PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 33554432;",
        )?;
        Ok((database, lock))
    }

    pub(super) fn open_to_read(dir: &Path) -> Result<Self> {
        let path = dir.join(NAME);
        if !path.exists() {
            return Err(Error::new(ErrorKind::NotACrawl, "there is no crawl in this folder"));
        }
        check_header(&path)?;
        Self::connect(&path, OpenFlags::SQLITE_OPEN_READ_ONLY)
    }

    fn connect(path: &Path, mode: OpenFlags) -> Result<Self> {
        let connection = Connection::open_with_flags(path, mode | OpenFlags::SQLITE_OPEN_NO_MUTEX)
            .map_err(translate)?;
        connection.busy_timeout(Duration::from_secs(30)).map_err(translate)?;
        connection.set_prepared_statement_cache_capacity(64);
        // Otherwise SQLite plans a statement anew for each value that is bound to its LIMIT.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true).map_err(translate)?;
        let database = Self(connection);
        // A later version's change may still be in the log, where the header does not show it.
        check_version(database.value("PRAGMA user_version", ())?.unwrap_or_default())?;
        Ok(database)
    }

    pub(super) fn script(&self, sql: &str) -> Result<()> {
        self.0.execute_batch(sql).map_err(translate)
    }

    /// Runs a statement in the open transaction, which it starts if need be. Returns the number
    /// of rows changed.
    pub(super) fn write(&self, sql: &str, params: impl Params) -> Result<usize> {
        if !self.in_transaction() {
            self.script("BEGIN IMMEDIATE")?;
        }
        self.0
            .prepare_cached(sql)
            .and_then(|mut statement| statement.execute(params))
            .map_err(translate)
    }

    /// The number of the new row, unless it was ignored.
    pub(super) fn insert(&self, sql: &str, params: impl Params) -> Result<Option<i64>> {
        Ok((self.write(sql, params)? > 0).then(|| self.0.last_insert_rowid()))
    }

    pub(super) fn in_transaction(&self) -> bool {
        !self.0.is_autocommit()
    }

    pub(super) fn row<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnOnce(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        self.0
            .prepare_cached(sql)
            .and_then(|mut statement| statement.query_row(params, read))
            .optional()
            .map_err(translate)
    }

    /// The first column of the first row, unless that is null.
    pub(super) fn value<T: rusqlite::types::FromSql>(
        &self,
        sql: &str,
        params: impl Params,
    ) -> Result<Option<T>> {
        Ok(self.row(sql, params, |row| row.get::<_, Option<T>>(0))?.flatten())
    }

    pub(super) fn rows<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let rows = self
            .0
            .prepare_cached(sql)
            .and_then(|mut statement| statement.query_map(params, read)?.collect());
        rows.map_err(translate)
    }

    pub(super) fn note(&self, name: &str) -> Result<Option<String>> {
        self.value("SELECT value FROM notes WHERE name = ?", [name])
    }

    pub(super) fn counts(&self) -> Result<Counts> {
        let mut counts = Counts::default();
        for (kind, urls) in self.rows("SELECT outcome, urls FROM counts", (), |row| {
            Ok((outcome(row, 0)?, row.get(1)?))
        })? {
            *counts.of(kind) = urls;
        }
        Ok(counts)
    }
}

pub(super) fn outcome(row: &Row<'_>, column: usize) -> rusqlite::Result<Outcome> {
    let number: u8 = row.get(column)?;
    let known = Outcome::ALL.get(usize::from(number)).copied();
    known.ok_or(rusqlite::Error::IntegralValueOutOfRange(column, number.into()))
}

/// Builds it under another name, so that a kill leaves no half-made crawl.
fn create(path: &Path) -> Result<()> {
    let draft = path.with_extension("db.new");
    File::create(&draft)?;
    let database = Database(Connection::open(&draft).map_err(translate)?);
    database.script(&format!(
        "PRAGMA journal_mode = OFF; PRAGMA application_id = {APPLICATION}; PRAGMA user_version = {VERSION};
         BEGIN; {} COMMIT; PRAGMA journal_mode = WAL;",
        include_str!("schema.sql")
    ))?;
    drop(database);
    Ok(fs::rename(draft, path)?)
}

fn check_unused(dir: &Path) -> Result<()> {
    for entry in fs::read_dir(dir)? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        // The database itself may appear at this moment, if another crawl is starting.
        if !(name.starts_with('.')
            || name.starts_with("crawl.db.new")
            || [NAME, LOCK, "lost+found"].contains(&&*name))
        {
            let message =
                format!("the folder holds {name:?} but no {NAME}; choose an empty or a new one");
            return Err(Error::new(ErrorKind::NotACrawl, message));
        }
    }
    Ok(())
}

/// Reads the header as bytes, since SQLite may write even while it opens a file.
fn check_header(path: &Path) -> Result<()> {
    let mut header = Vec::new();
    File::open(path)?.take(100).read_to_end(&mut header)?;
    let word = |at| header.get(at..).and_then(<[u8]>::first_chunk).copied().map(u32::from_be_bytes);
    match (header.starts_with(b"SQLite format 3\0"), word(68), word(60)) {
        (true, Some(APPLICATION), Some(version)) => check_version(version),
        (true, Some(_), _) => {
            Err(Error::new(ErrorKind::NotACrawl, format!("{NAME} belongs to another program")))
        }
        _ => Err(damaged(&"it is not an SQLite database")),
    }
}

fn check_version(version: u32) -> Result<()> {
    match version {
        VERSION => Ok(()),
        0 => Err(damaged(&"it has no format version")),
        _ => Err(Error::new(
            ErrorKind::Newer,
            format!(
                "the crawl has format version {version}, and this program reads version {VERSION}; upgrade it"
            ),
        )),
    }
}
