//! The database file: making it, and knowing it for ours before anything is changed.

use std::cell::Cell;
use std::fs::{self, File, TryLockError};
use std::path::Path;
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::functions::{Context, FunctionFlags, SqlFnOutput};
use rusqlite::types::FromSql;
use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension, Params, Row};

use super::access::{Log, ReadLock, Readers, uri};
use crate::{Counts, Error, ErrorKind, Outcome, Result};

const NAME: &str = "crawl.db";
const LOCK: &str = "crawl.lock";
/// "SKIT".
const APPLICATION: u32 = 0x534B_4954;
pub(super) const VERSION: u32 = 2;
/// Up to this size, reading the whole file for damage takes a fraction of a second.
const CHECKED_SIZE: u64 = 32 << 20;

/// A connection, whose errors are the crate's.
#[derive(Debug)]
pub(super) struct Database {
    connection: Connection,
    /// It comes second, so that its lock outlasts the connection.
    role: Role,
}

#[derive(Debug)]
enum Role {
    /// SQLite's own locks are enough.
    Plain,
    /// It reads files that SQLite does not guard.
    Reader(ReadLock),
    /// It makes no checkpoint until the readers that came before it are gone.
    Writer { readers: Readers, makes_checkpoints: Cell<bool> },
}

fn translate(error: rusqlite::Error) -> Error {
    match error.sqlite_error_code() {
        Some(ErrorCode::DiskFull) => Error::full(),
        Some(ErrorCode::SystemIoFailure | ErrorCode::CannotOpen) => {
            let message = format!("{NAME}: {error}; is the disk full, or read-only?");
            Error::new(ErrorKind::Other, message)
        }
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) | None => damaged(&error),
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
        let readers = Readers::of(&path.canonicalize()?);
        let role = Role::Writer { readers, makes_checkpoints: Cell::new(false) };
        let database = Self::connect(&uri(&path, ""), OpenFlags::SQLITE_OPEN_READ_WRITE, role)?;
        database.check_version()?;
        if fs::metadata(&path)?.len() <= CHECKED_SIZE {
            let verdict = database.value("PRAGMA quick_check(1)", ())?;
            if let Some(fault) = verdict.filter(|verdict: &String| verdict != "ok") {
                return Err(damaged(&fault));
            }
        }
        database.script(
            "PRAGMA synchronous = NORMAL; PRAGMA cache_size = -12000;
             PRAGMA wal_autocheckpoint = 0; PRAGMA journal_size_limit = 33554432;",
        )?;
        Ok((database, lock))
    }

    pub(super) fn open_to_read(dir: &Path) -> Result<Self> {
        let path = dir.join(NAME);
        if dir.is_file() || !path.try_exists()? {
            return Err(Error::new(ErrorKind::NotACrawl, "there is no crawl in this folder"));
        }
        check_header(&path)?;
        let lock = ReadLock::take(&path.canonicalize()?)?;
        let log = lock.log;
        let uri = uri(&lock.path, log.query());
        let mut database =
            Self::connect(&uri, OpenFlags::SQLITE_OPEN_READ_ONLY, Role::Reader(lock))?;
        database.turn_on(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE)?;
        if log == Log::Unindexed {
            // SQLite then builds the index in memory.
            database.script("PRAGMA locking_mode = EXCLUSIVE")?;
        }
        // From the first read on, SQLite itself guards an indexed log, and the lock can go.
        let _lock =
            (log == Log::Indexed).then(|| std::mem::replace(&mut database.role, Role::Plain));
        database.check_version()?;
        Ok(database)
    }

    fn connect(uri: &str, mode: OpenFlags, role: Role) -> Result<Self> {
        let flags = mode | OpenFlags::SQLITE_OPEN_NO_MUTEX | OpenFlags::SQLITE_OPEN_URI;
        // The error would show the URI, in which nobody knows the path again.
        let connection = Connection::open_with_flags(uri, flags).map_err(|error| match error {
            rusqlite::Error::SqliteFailure(code, _) if code.code == ErrorCode::CannotOpen => {
                let message = format!("{NAME} cannot be opened; check its permissions");
                Error::new(ErrorKind::Other, message)
            }
            other => translate(other),
        })?;
        connection.busy_timeout(Duration::from_secs(30)).map_err(translate)?;
        connection.set_prepared_statement_cache_capacity(64);
        let database = Self { connection, role };
        // Otherwise SQLite plans a statement anew for each value that is bound to its LIMIT.
        database.turn_on(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG)?;
        Ok(database)
    }

    fn turn_on(&self, setting: DbConfig) -> Result<()> {
        self.connection.set_db_config(setting, true).map(drop).map_err(translate)
    }

    /// Each connection asks again: a later version's change may still be in the log, where the
    /// header does not show it.
    fn check_version(&self) -> Result<()> {
        match self.version()? {
            1..=VERSION => Ok(()),
            0 => Err(damaged(&"it has no format version")),
            later => Err(Error::newer("the crawl", later, VERSION)),
        }
    }

    pub(super) fn version(&self) -> Result<u32> {
        Ok(self.value("PRAGMA user_version", ())?.unwrap_or_default())
    }

    /// Lets this connection's SQL call `body`.
    pub(super) fn function<T: SqlFnOutput>(
        &self,
        name: &str,
        body: impl Fn(&Context<'_>) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<()> {
        let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC;
        self.connection
            .create_scalar_function(name, -1, flags, move |call| body(call))
            .map_err(translate)
    }

    /// Passes on what was read, unless the file has changed under the reader.
    fn checked<T>(&self, read: rusqlite::Result<T>) -> Result<T> {
        if matches!(&self.role, Role::Reader(lock) if lock.is_broken()) {
            let message = format!("{NAME} was changed while it was read; read it again");
            return Err(Error::new(ErrorKind::Busy, message));
        }
        read.map_err(translate)
    }

    fn begin(&self) -> Result<()> {
        // The log exists by now, so any later reader goes through it.
        if let Role::Writer { readers, makes_checkpoints } = &self.role
            && !makes_checkpoints.get()
            && readers.are_gone()
        {
            self.script("PRAGMA wal_autocheckpoint = 4000")?;
            makes_checkpoints.set(true);
        }
        self.script("BEGIN IMMEDIATE")
    }

    pub(super) fn script(&self, sql: &str) -> Result<()> {
        self.connection.execute_batch(sql).map_err(translate)
    }

    /// Runs a statement in the open transaction, which it starts if need be. Returns the number
    /// of rows changed.
    pub(super) fn write(&self, sql: &str, params: impl Params) -> Result<usize> {
        if !self.in_transaction() {
            self.begin()?;
        }
        let mut statement = self.connection.prepare_cached(sql).map_err(translate)?;
        statement.execute(params).map_err(translate)
    }

    /// The number of the new row, unless it was ignored.
    pub(super) fn insert(&self, sql: &str, params: impl Params) -> Result<Option<i64>> {
        Ok((self.write(sql, params)? > 0).then(|| self.last_id()))
    }

    /// The number of the last row that was inserted.
    pub(super) fn last_id(&self) -> i64 {
        self.connection.last_insert_rowid()
    }

    pub(super) fn in_transaction(&self) -> bool {
        !self.connection.is_autocommit()
    }

    pub(super) fn row<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnOnce(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        let statement = self.connection.prepare_cached(sql);
        let row = statement.and_then(|mut statement| statement.query_row(params, read));
        self.checked(row.optional())
    }

    /// The first column of the first row, unless that is null.
    pub(super) fn value<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<Option<T>> {
        Ok(self.row(sql, params, |row| row.get::<_, Option<T>>(0))?.flatten())
    }

    pub(super) fn rows<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let statement = self.connection.prepare_cached(sql);
        let rows = statement.and_then(|mut statement| statement.query_map(params, read)?.collect());
        self.checked(rows)
    }

    pub(super) fn note(&self, name: &str) -> Result<Option<String>> {
        self.value("SELECT value FROM notes WHERE name = ?", [name])
    }

    pub(super) fn counts(&self) -> Result<Counts> {
        let mut counts = Counts::default();
        let sql = "SELECT outcome, urls FROM counts";
        for (kind, urls) in self.rows(sql, (), |row| Ok((outcome(row, 0)?, row.get(1)?)))? {
            *counts.of(kind) = urls;
        }
        Ok(counts)
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        match &self.role {
            Role::Writer { readers, .. } if !readers.exclude() => {
                let _ = self.turn_on(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE);
            }
            // A crawl has begun, perhaps in this process. A connection that takes no locks would
            // drop that crawl's as it closed, so it is left open.
            Role::Reader(lock)
                if lock.log == Log::Unindexed && Log::of(&lock.path) == Log::Indexed =>
            {
                if let Ok(empty) = Connection::open_in_memory() {
                    std::mem::forget(std::mem::replace(&mut self.connection, empty));
                }
            }
            _ => {}
        }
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
    let database =
        Database::connect(&uri(&draft, ""), OpenFlags::SQLITE_OPEN_READ_WRITE, Role::Plain)?;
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

/// Reads the file as immutable, since SQLite may otherwise write even while it opens one.
fn check_header(path: &Path) -> Result<()> {
    // SQLite takes an empty file for a new database.
    if fs::metadata(path)?.len() < 100 {
        return Err(damaged(&"it is not an SQLite database"));
    }
    let uri = uri(path, Log::None.query());
    let file = Database::connect(&uri, OpenFlags::SQLITE_OPEN_READ_ONLY, Role::Plain)?;
    // In the middle of a checkpoint, the header counts pages that the file does not have yet.
    file.turn_on(DbConfig::SQLITE_DBCONFIG_WRITABLE_SCHEMA)?;
    if file.value("PRAGMA application_id", ())? != Some(i64::from(APPLICATION)) {
        return Err(Error::new(ErrorKind::NotACrawl, format!("{NAME} belongs to another program")));
    }
    file.check_version()
}
