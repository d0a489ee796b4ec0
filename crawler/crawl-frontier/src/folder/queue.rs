//! Each host's queue, and its place in the schedule.

use super::database::damaged;
use super::handle::Folder;
use crate::{Result, host_of};

pub(super) const READY: u8 = 0;
pub(super) const LATER: u8 = 1;
pub(super) const ASIDE: u8 = 2;

/// A ready URL's place in its lane.
pub(super) fn rank(depth: u32, is_last: bool) -> u64 {
    u64::from(is_last) << 32 | u64::from(depth)
}

/// Where a URL stands in its host's queue: its lane, its rank and its number.
pub(super) type Spot = (u8, u64, i64);

/// The links of a page have numbers in a row, so that one statement can serve them all. Gives the
/// first of each such run, and the number of its last.
pub(super) fn runs(spots: &[Spot]) -> impl Iterator<Item = (Spot, i64)> {
    spots
        .chunk_by(|&(lane, rank, id), next| (lane, rank, id + 1) == *next)
        .filter_map(|run| Some((*run.first()?, run.last()?.2)))
}

impl Folder {
    pub(super) fn host_id(&mut self, name: &str) -> Result<i64> {
        if let Some(id) = self.host_ids.get(name) {
            return Ok(id);
        }
        let id = match self.database.value("SELECT id FROM hosts WHERE name = ?", [name])? {
            None => self.database.insert("INSERT INTO hosts (name) VALUES (?)", [name])?,
            known => known,
        };
        let id = id.ok_or_else(|| damaged(&"a host cannot be added"))?;
        self.host_ids.put(name, id);
        Ok(id)
    }

    pub(super) fn enqueue(&mut self, url: &str, id: i64, rank: u64) -> Result<()> {
        let name = host_of(url);
        let host = self.host_id(name)?;
        let row = [host as u64, READY.into(), rank, id as u64, 0];
        self.new_in_queue.push(&self.database, row.map(Some))?;
        self.grown.entry(host).or_insert_with(|| name.into());
        Ok(())
    }

    pub(super) fn dequeue(&mut self, host: i64, spots: &[Spot]) -> Result<()> {
        let sql =
            "DELETE FROM queue WHERE host = ? AND lane = ? AND rank = ? AND url BETWEEN ? AND ?";
        runs(spots).try_for_each(|((lane, rank, first), last)| {
            self.database.write(sql, (host, lane, rank, first, last)).map(drop)
        })
    }

    /// Moves a queued URL up to a lesser rank.
    pub(super) fn advance(&mut self, name: &str, id: i64, from: u64, to: u64) -> Result<()> {
        let host = self.host_id(name)?;
        self.new_in_queue.flush(&self.database)?;
        let sql = "UPDATE queue SET rank = ? WHERE host = ? AND lane = 0 AND rank = ? AND url = ?";
        if self.database.write(sql, (to, host, from, id))? > 0
            && let Some(place) = self.leases.get_mut(name).and_then(|held| held.out.get_mut(&id))
        {
            *place = (READY, to);
        }
        Ok(())
    }

    pub(super) fn schedule_grown(&mut self) -> Result<()> {
        for (host, name) in std::mem::take(&mut self.grown) {
            if !self.leases.contains_key(&name) {
                self.schedule(host)?;
            }
        }
        Ok(())
    }

    /// Works out from the front of its queue when a host that is not leased is due.
    pub(super) fn schedule(&mut self, host: i64) -> Result<()> {
        self.new_in_queue.flush(&self.database)?;
        let sql = "SELECT lane, rank FROM queue WHERE host = ? ORDER BY lane, rank LIMIT 1";
        let first: Option<(u8, u64)> = self.database.row(sql, [host], |row| row.try_into())?;
        let due = first.map(|(lane, rank)| if lane == READY { 0 } else { rank });
        let awaited = first.is_some_and(|(lane, _)| lane != ASIDE);
        let sql =
            "UPDATE hosts SET due = max(ready_at, ?), awaited = ? AND NOT parked WHERE id = ?";
        self.database.write(sql, (due, awaited, host)).map(drop)
    }
}
