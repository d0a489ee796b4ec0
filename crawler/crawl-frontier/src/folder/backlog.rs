//! Rows that wait to be inserted together, since a statement costs more than a row.

use rusqlite::params_from_iter;

use super::database::Database;
use crate::Result;

const AT_ONCE: usize = 16;

/// For a table of `N` numbers. It must be flushed before that table is read or committed.
pub(super) struct Backlog<const N: usize> {
    insert_one: String,
    insert_many: String,
    rows: Vec<[Option<u64>; N]>,
}

impl<const N: usize> Backlog<N> {
    pub(super) fn new(table: &str) -> Self {
        let row = format!("({})", ["?"; N].join(","));
        // With the default of ABORT, SQLite would keep a journal to undo half a statement.
        let insert = |rows| {
            format!("INSERT OR FAIL INTO {table} VALUES {}", vec![row.as_str(); rows].join(","))
        };
        Self { insert_one: insert(1), insert_many: insert(AT_ONCE), rows: Vec::new() }
    }

    pub(super) fn push(&mut self, database: &Database, row: [Option<u64>; N]) -> Result<()> {
        self.rows.push(row);
        if self.rows.len() == AT_ONCE {
            database.write(&self.insert_many, params_from_iter(self.rows.drain(..).flatten()))?;
        }
        Ok(())
    }

    pub(super) fn flush(&mut self, database: &Database) -> Result<()> {
        let insert = |row| database.write(&self.insert_one, params_from_iter(row)).map(drop);
        self.rows.drain(..).try_for_each(insert)
    }
}
