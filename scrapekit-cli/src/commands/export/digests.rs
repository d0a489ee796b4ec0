//! A set of digests that may be larger than memory.

use rusqlite::Connection;

use crate::failure::Failure;

/// SQLite keeps a database without a name in its cache, here of 16 MiB, and the rest in a temporary
/// file that nobody else can see. Nothing is ever committed.
const SETUP: &str = "
    PRAGMA cache_size = -16384;
    PRAGMA journal_mode = OFF;
    CREATE TABLE digests (digest BLOB PRIMARY KEY) WITHOUT ROWID;
    BEGIN";

pub(super) struct Digests(Connection);

impl Digests {
    pub(super) fn new() -> Result<Self, Failure> {
        let connection = Connection::open("").map_err(failure)?;
        connection.execute_batch(SETUP).map_err(failure)?;
        Ok(Self(connection))
    }

    /// Returns whether it is new.
    pub(super) fn insert(&mut self, digest: impl AsRef<[u8]>) -> Result<bool, Failure> {
        let insert = self.0.prepare_cached("INSERT OR IGNORE INTO digests VALUES (?)");
        Ok(insert.and_then(|mut insert| insert.execute([digest.as_ref()])).map_err(failure)? == 1)
    }
}

fn failure(cause: rusqlite::Error) -> Failure {
    Failure::Fatal(format!("cannot keep a temporary file (see TMPDIR): {cause}"))
}
