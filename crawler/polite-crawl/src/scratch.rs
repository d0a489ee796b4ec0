//! Temporary tables and files for the exports.

use std::fs::File;
use std::io;
use std::path::Path;

use rusqlite::Connection;
use tempfile::NamedTempFile;

/// A database that moves to the disk when it outgrows its cache, and is gone when it is dropped.
pub(crate) fn database(schema: &str) -> io::Result<Connection> {
    let database = Connection::open("").map_err(failed)?;
    let setup = format!("PRAGMA journal_mode = OFF; PRAGMA cache_size = -8192; {schema}; BEGIN");
    database.execute_batch(&setup).map_err(failed)?;
    Ok(database)
}

pub(crate) fn failed(cause: rusqlite::Error) -> io::Error {
    io::Error::other(format!("a table in the folder for temporary files failed: {cause}"))
}

/// A file to be renamed once it is whole. Unlike other temporary files, it has the usual permissions.
pub(crate) fn draft(folder: &Path) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().prefix(".part-").make_in(folder, |path| File::create_new(path))
}

/// Adds the path to an error's message.
pub(crate) fn at(path: &Path, cause: &io::Error) -> io::Error {
    io::Error::new(cause.kind(), format!("{}: {cause}", path.display()))
}
