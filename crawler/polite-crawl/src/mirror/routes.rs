//! From any URL to the file of a copy at which it ends.

use std::io;

use polite_fetch::protocol::MAX_REDIRECTS;
use rusqlite::{Connection, OptionalExtension};

use super::layout::{database, failed};

#[derive(Debug)]
pub(super) struct Routes(Connection);

/// Where a link ends.
pub(super) struct End {
    pub(super) place: String,
    /// That of the last redirect which has one.
    pub(super) fragment: Option<String>,
}

impl Routes {
    pub(super) fn new() -> io::Result<Self> {
        database("CREATE TABLE routes (url TEXT PRIMARY KEY, next TEXT, fragment TEXT, is_file)")
            .map(Self)
    }

    pub(super) fn add_file(&self, url: &str, place: &str) -> io::Result<()> {
        self.add((url, place, None, true))
    }

    pub(super) fn add_alias(
        &self,
        url: &str,
        target: &str,
        fragment: Option<&str>,
    ) -> io::Result<()> {
        self.add((url, target, fragment, false))
    }

    /// Of two rows for one URL, the first stands.
    fn add(&self, row: (&str, &str, Option<&str>, bool)) -> io::Result<()> {
        let insert = self.0.prepare_cached("INSERT OR IGNORE INTO routes VALUES (?, ?, ?, ?)");
        insert.and_then(|mut insert| insert.execute(row)).map(drop).map_err(failed)
    }

    /// `None` if it ends at no file.
    pub(super) fn follow(&self, url: &str) -> io::Result<Option<End>> {
        let query = "SELECT next, fragment, is_file FROM routes WHERE url = ?";
        let mut query = self.0.prepare_cached(query).map_err(failed)?;
        let (mut url, mut fragment) = (url.to_owned(), None);
        // Each URL on the way may be stood for by another.
        for _ in 0..2 * (MAX_REDIRECTS + 1) {
            let row =
                query.query_row([&url], |row| <(String, Option<String>, bool)>::try_from(row));
            match row.optional().map_err(failed)? {
                Some((place, _, true)) => return Ok(Some(End { place, fragment })),
                Some((next, own, false)) => (url, fragment) = (next, own.or(fragment)),
                None => break,
            }
        }
        Ok(None)
    }
}
