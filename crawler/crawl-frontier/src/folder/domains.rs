//! A domain: its claim, and its hosts, which the index of URLs does not keep together.

use std::collections::BTreeSet;

use super::handle::Folder;
use crate::{Claim, Claimed, Result, host_of};

/// A temporary table is no part of the stored format, and spills to disk as it grows.
const TABLE: &str =
    "CREATE TEMP TABLE IF NOT EXISTS reversed_hosts (name TEXT PRIMARY KEY) WITHOUT ROWID";

/// Reversed, a domain and a dot are a prefix of each of its subdomains.
fn reversed(name: &str) -> String {
    name.chars().rev().collect()
}

impl Folder {
    /// The hosts of all known URLs, skipped ones included, that are `domain` or a subdomain of
    /// it. Each comes once, and is named as by [`host_of`], as `domain` must be.
    ///
    /// The first call reads every URL. Later calls read only those that were found since.
    ///
    /// # Errors
    /// If the folder cannot be read, or there is no room for a temporary file.
    pub fn hosts_under(&mut self, domain: &str) -> Result<Vec<String>> {
        self.index_new_hosts()?;
        // A slash is the character after the dot.
        let sql = "SELECT name FROM reversed_hosts
                   WHERE name = ?1 OR name >= ?1 || '.' AND name < ?1 || '/'";
        self.database.rows(sql, [reversed(domain)], |row| Ok(reversed(row.get_ref(0)?.as_str()?)))
    }

    /// A folder has one worker, so it grants every claim.
    pub(super) fn claim_domain(&mut self, name: &str, claim: &Claim) -> Result<Claimed> {
        let claimed = match claim {
            Claim::Take => {
                let sql = "SELECT state, held = 2 FROM domains WHERE name = ?";
                let read = |row: &rusqlite::Row<'_>| {
                    Ok(Claimed { state: row.get(0)?, lapsed: row.get(1)? })
                };
                self.database.row(sql, [name], read)?.unwrap_or_default()
            }
            Claim::Renew(state) | Claim::Release(state) => {
                Claimed { state: state.clone(), lapsed: false }
            }
        };
        let row = (name, !matches!(claim, Claim::Release(_)), &claimed.state);
        self.database.write("INSERT OR REPLACE INTO domains VALUES (?, ?, ?)", row)?;
        Ok(claimed)
    }

    /// No URL is ever deleted, so those with a higher number are exactly the new ones.
    fn index_new_hosts(&mut self) -> Result<()> {
        if self.last_indexed == 0 {
            self.database.script(TABLE)?;
        }
        let sql = "SELECT id, url FROM urls WHERE id > ? ORDER BY id LIMIT 1000";
        loop {
            let rows = self.database.rows(sql, [self.last_indexed], |row| {
                Ok((row.get(0)?, reversed(host_of(row.get_ref(1)?.as_str()?))))
            })?;
            let Some(&(last, _)) = rows.last() else { return Ok(()) };
            for name in rows.iter().map(|(_, name)| name).collect::<BTreeSet<_>>() {
                self.database.write("INSERT OR IGNORE INTO reversed_hosts VALUES (?)", [name])?;
            }
            self.last_indexed = last;
        }
    }
}
