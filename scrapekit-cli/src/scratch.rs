//! A database for what may be larger than memory.

use rusqlite::Connection;

use crate::failure::Failure;

/// SQLite keeps a database without a name in its cache, here of 16 MiB, and the rest in a temporary
/// file that nobody else can see. Nothing is ever committed.
pub(crate) fn database(schema: &str) -> Result<Connection, Failure> {
    let connection = Connection::open("")?;
    let setup = format!("PRAGMA cache_size = -16384; PRAGMA journal_mode = OFF; {schema}; BEGIN");
    connection.execute_batch(&setup)?;
    Ok(connection)
}

impl From<rusqlite::Error> for Failure {
    fn from(cause: rusqlite::Error) -> Self {
        Self::Fatal(failed(&cause))
    }
}

pub(crate) fn failed(cause: &rusqlite::Error) -> String {
    format!("cannot keep a temporary file (see TMPDIR): {cause}")
}
