//! Keeping the stored waits true when the clock has been set back.

use std::ops::RangeInclusive;

use super::handle::Folder;
use crate::Result;
use crate::time::MAX;

/// The note that holds the time of a session's last commit.
const WRITTEN: &str = "clock:last";

impl Folder {
    /// If the clock is behind the last write, moves the stored times back by the difference. So
    /// what was owed then is owed now. Nothing may be leased.
    pub(super) fn follow_clock(&mut self) -> Result<()> {
        let now = self.micros();
        self.new_requests.flush(&self.database)?;
        match self.database.note(WRITTEN)?.and_then(|note| note.parse::<u64>().ok()) {
            Some(written) if written > now => {
                self.move_back(0..=i64::MAX, written.min(MAX) - now)?
            }
            Some(_) => {}
            // Without the note only the log tells, and each host may have been asked by another clock.
            None => {
                let sql = "SELECT host, max(started + took) FROM requests WHERE started + took > ? GROUP BY host";
                let hosts = self.database.rows(sql, [now], |row| <(i64, u64)>::try_from(row))?;
                for (host, asked) in hosts {
                    self.move_back(host..=host, asked - now)?;
                }
            }
        }
        self.note_time(now)
    }

    /// The note is in the same transaction as the times, so they are moved only once.
    pub(super) fn note_time(&mut self, now: u64) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO notes VALUES (?, ?)";
        self.database.write(sql, (WRITTEN, now.to_string())).map(drop)
    }

    /// The latest time stands for "never", and stays.
    fn move_back(&mut self, hosts: RangeInclusive<i64>, by: u64) -> Result<()> {
        let moved =
            |column| format!("{column} = iif({column} >= {MAX}, {column}, max({column} - ?3, 0))");
        let [ready_at, paused_until, due, rank, not_before] =
            ["ready_at", "paused_until", "due", "rank", "not_before"].map(moved);
        let in_range = "BETWEEN ?1 AND ?2";
        let statements = [
            format!("UPDATE hosts SET {ready_at}, {paused_until}, {due} WHERE id {in_range}"),
            format!("UPDATE queue SET {rank} WHERE host {in_range} AND lane > 0"),
            format!("UPDATE queue SET {not_before} WHERE host {in_range} AND not_before > 0"),
        ];
        statements.iter().try_for_each(|sql| {
            self.database.write(sql, (hosts.start(), hosts.end(), by)).map(drop)
        })
    }
}
