//! A set of digests that may be larger than memory.

use rusqlite::Connection;

use crate::failure::Failure;
use crate::scratch;

pub(super) struct Digests(Connection);

impl Digests {
    pub(super) fn new() -> Result<Self, Failure> {
        scratch::database("CREATE TABLE digests (digest BLOB PRIMARY KEY) WITHOUT ROWID").map(Self)
    }

    /// Returns whether it is new.
    pub(super) fn insert(&mut self, digest: impl AsRef<[u8]>) -> Result<bool, Failure> {
        let mut insert = self.0.prepare_cached("INSERT OR IGNORE INTO digests VALUES (?)")?;
        Ok(insert.execute([digest.as_ref()])? == 1)
    }
}
