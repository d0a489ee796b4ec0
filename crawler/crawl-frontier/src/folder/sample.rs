//! Finding a URL some way into a host's queue, without a walk over all of it.

use super::database::Database;
use super::handle::Held;
use super::queue::{READY, Spot};
use crate::Result;

/// Up to this many ready URLs are counted. In a longer queue the place is estimated.
const COUNTED: u64 = 10_000;
/// How many depths an estimate looks at, beside the least.
const DEPTHS: u64 = 32;

/// The rank and the number of a ready URL.
type Key = (u64, i64);

/// The ready URL nearest to `fraction` of the queue that the lease does not hold, with the time
/// that it was last postponed to.
pub(super) fn find(database: &Database, held: &Held, fraction: f64) -> Result<Option<(Spot, u64)>> {
    let Some((rank, id)) = locate(database, held.host, fraction)? else { return Ok(None) };
    let forwards = "SELECT rank, url, not_before FROM queue WHERE host = ? AND lane = 0
                    AND (rank, url) >= (?, ?) ORDER BY rank, url LIMIT ?";
    let backwards = "SELECT rank, url, not_before FROM queue WHERE host = ? AND lane = 0
                     AND (rank, url) <= (?, ?) ORDER BY rank DESC, url DESC LIMIT ?";
    let mut free = Vec::new();
    for sql in [forwards, backwards] {
        let rows: Vec<(Spot, u64)> =
            database.rows(sql, (held.host, rank, id, held.out.len() + 1), |row| {
                Ok(((READY, row.get(0)?, row.get(1)?), row.get(2)?))
            })?;
        let mut rows = rows.into_iter().enumerate();
        free.extend(rows.find(|(_, ((.., id), _))| !held.out.contains_key(id)));
    }
    Ok(free.into_iter().min_by_key(|(distance, _)| *distance).map(|(_, found)| found))
}

fn locate(database: &Database, host: i64, fraction: f64) -> Result<Option<Key>> {
    let sql = "SELECT count(*) FROM (SELECT 1 FROM queue WHERE host = ? AND lane = 0 LIMIT ?)";
    let count = database.value(sql, (host, COUNTED + 1))?.unwrap_or(0);
    if count > COUNTED {
        return estimate(database, host, fraction);
    }
    let sql = "SELECT rank, url FROM queue WHERE host = ? AND lane = 0 ORDER BY rank, url LIMIT 1 OFFSET ?";
    database.row(sql, (host, index(count, fraction)), |row| row.try_into())
}

/// URLs are numbered as they are found, so the range of the numbers at one depth stands for how
/// many are queued there.
fn estimate(database: &Database, host: i64, fraction: f64) -> Result<Option<Key>> {
    let first_from = |rank: u64| -> Result<Option<Key>> {
        let sql = "SELECT rank, url FROM queue WHERE host = ? AND lane = 0 AND rank >= ? ORDER BY rank, url LIMIT 1";
        database.row(sql, (host, rank), |row| row.try_into())
    };
    let last_until = |rank: u64| -> Result<Key> {
        let sql = "SELECT rank, url FROM queue WHERE host = ? AND lane = 0 AND rank <= ? ORDER BY rank DESC, url DESC LIMIT 1";
        Ok(database.row(sql, (host, rank), |row| row.try_into())?.unwrap_or_default())
    };
    let (least, _) = first_from(0)?.unwrap_or_default();
    let (greatest, _) = last_until(u32::MAX.into())?;

    let mut ranges = Vec::new();
    for step in 0..=DEPTHS {
        let depth = least + greatest.saturating_sub(least) * step / DEPTHS;
        if let Some(first @ (rank, id)) = first_from(depth)? {
            ranges.push((first, last_until(rank)?.1.abs_diff(id).saturating_add(1)));
        }
    }
    ranges.dedup();
    let total = ranges.iter().map(|(_, length)| *length).fold(0, u64::saturating_add);
    let mut left = index(total, fraction);
    for ((rank, id), length) in ranges {
        if left < length {
            return Ok(Some((rank, id.saturating_add_unsigned(left))));
        }
        left -= length;
    }
    Ok(None)
}

fn index(count: u64, fraction: f64) -> u64 {
    (count.saturating_sub(1) as f64 * fraction).round() as u64
}
