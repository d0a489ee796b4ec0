//! Leasing hosts, and taking their reports.

use std::time::UNIX_EPOCH;

use foldhash::HashMap;

use super::database::damaged;
use super::handle::{Folder, Held};
use super::queue::{ASIDE, LATER, READY, Spot, rank, runs};
use super::sample;
use crate::time::{from_micros, span, to_micros};
use crate::{Lease, Outcome, Postponed, Queued, Release, Renewal, Report, Result};

/// The hosts that are due, earliest first. The index keeps the awaited apart from the others, so
/// it takes a union for SQLite to merge the two ranges instead of sorting them.
const DUE: &str = "
    SELECT id, name, held, paused_until, pages, state, due
    FROM hosts LEFT JOIN host_states ON host = id WHERE awaited = 1 AND due <= ?1
    UNION ALL
    SELECT id, name, held, paused_until, pages, state, due
    FROM hosts LEFT JOIN host_states ON host = id WHERE awaited = 0 AND due <= ?1
    ORDER BY due LIMIT ?2";

/// A host's number, and its lease without a token or URLs.
fn read_host(row: &rusqlite::Row<'_>) -> rusqlite::Result<(i64, Lease)> {
    let lease = Lease {
        lapsed: row.get(2)?,
        paused_until: from_micros(row.get(3)?),
        pages: row.get(4)?,
        state: row.get::<_, Option<Vec<u8>>>(5)?.unwrap_or_default(),
        ..Lease::new(row.get::<_, String>(1)?, 0)
    };
    Ok((row.get(0)?, lease))
}

fn url_id(queued: &Queued) -> i64 {
    queued.key.first_chunk().copied().map_or(0, i64::from_le_bytes)
}

impl Folder {
    /// Hosts that still wait become due too, since this run may owe them a shorter delay.
    pub(super) fn wake(&mut self) -> Result<()> {
        self.leases.clear();
        self.database.write("UPDATE domains SET held = 2 WHERE held = 1", ())?;
        let hosts = "UPDATE hosts SET parked = 0, ready_at = 0, due = 0, awaited = 1
                           WHERE held OR parked OR ready_at > ? OR id IN (SELECT host FROM queue WHERE lane = 2)";
        self.database.write(hosts, [self.micros()])?;
        let urls = "UPDATE queue SET lane = 0, rank = (SELECT depth + (last << 32) FROM urls WHERE id = queue.url) WHERE lane = 2";
        self.database.write(urls, ()).map(drop)
    }

    /// Ends the leases whose term has passed. Their hosts stay marked as held.
    pub(super) fn lapse(&mut self) -> Result<()> {
        let now = self.micros();
        let lapsed: Vec<_> = self.leases.extract_if(|_, held| held.expires <= now).collect();
        lapsed.into_iter().try_for_each(|(_, held)| self.schedule(held.host))
    }

    fn expiry(&self) -> u64 {
        self.micros() + self.session.as_ref().map_or(0, |session| span(session.term))
    }

    pub(super) fn lease_due(&mut self, hosts: usize, urls: usize) -> Result<Vec<Lease>> {
        self.lapse()?;
        let due = self.database.rows(DUE, (self.micros(), hosts.min(1 << 20)), read_host)?;
        due.into_iter().map(|(host, lease)| self.grant(host, lease, urls)).collect()
    }

    pub(super) fn lease_named(&mut self, name: &str) -> Result<Option<Lease>> {
        self.lapse()?;
        if self.leases.contains_key(name) {
            return Ok(None);
        }
        let id = self.host_id(name)?;
        let sql = "SELECT id, name, held, paused_until, pages, state FROM hosts LEFT JOIN host_states ON host = id WHERE id = ?";
        let found = self.database.row(sql, [id], read_host)?;
        found.map(|(host, lease)| self.grant(host, lease, 0)).transpose()
    }

    fn grant(&mut self, host: i64, lease: Lease, urls: usize) -> Result<Lease> {
        self.database.write("UPDATE hosts SET due = NULL, held = 1 WHERE id = ?", [host])?;
        self.tokens += 1;
        let token = self.tokens;
        let held = Held { host, token, expires: self.expiry(), out: HashMap::default() };
        self.leases.insert(lease.host.clone(), held);
        Ok(Lease { token, urls: self.hand_out(&lease.host, urls)?, ..lease })
    }

    fn hand_out(&mut self, name: &str, want: usize) -> Result<Vec<Queued>> {
        let now = self.micros();
        let Some(held) = self.leases.get(name) else { return Ok(Vec::new()) };
        self.new_in_queue.flush(&self.database)?;
        let sql = "SELECT url, rank, not_before FROM queue WHERE host = ? AND lane = ? AND rank <= ? ORDER BY rank, url LIMIT ?";
        let mut found = Vec::new();
        for lane in [LATER, ASIDE, READY] {
            let room = want.min(1 << 20) - found.len();
            if room == 0 {
                break;
            }
            let last = if lane == READY { rank(u32::MAX, true) } else { now };
            let front: Vec<(Spot, u64)> =
                self.database.rows(sql, (held.host, lane, last, room + held.out.len()), |row| {
                    Ok(((lane, row.get(1)?, row.get(0)?), row.get(2)?))
                })?;
            let free = front.into_iter().filter(|((.., id), _)| !held.out.contains_key(id));
            found.extend(free.take(room));
        }
        self.hold(name, found)
    }

    fn hand_out_sample(&mut self, name: &str, fraction: f64) -> Result<Option<Queued>> {
        let Some(held) = self.leases.get(name) else { return Ok(None) };
        self.new_in_queue.flush(&self.database)?;
        let mut urls = match sample::find(&self.database, held, fraction)? {
            Some(found) => self.hold(name, vec![found])?,
            None => self.hand_out(name, 1)?,
        };
        Ok(urls.pop())
    }

    /// Gives a lease the URLs at these spots, each with the time that it was last postponed to.
    fn hold(&mut self, name: &str, found: Vec<(Spot, u64)>) -> Result<Vec<Queued>> {
        let Some(held) = self.leases.get_mut(name) else { return Ok(Vec::new()) };
        let (spots, times): (Vec<Spot>, Vec<u64>) = found.into_iter().unzip();
        held.out.extend(spots.iter().map(|&(lane, rank, id)| (id, (lane, rank))));

        let sql = "SELECT url, depth, tag, (SELECT url FROM urls WHERE id = page.referrer), attempts, details, id, last
                         FROM urls AS page WHERE id BETWEEN ? AND ? ORDER BY id";
        let mut urls = Vec::with_capacity(spots.len());
        for ((.., first), last) in runs(&spots) {
            urls.extend(self.database.rows(sql, [first, last], |row| {
                Ok(Queued {
                    tag: row.get(2)?,
                    is_last: row.get(7)?,
                    referrer: row.get(3)?,
                    attempts: row.get(4)?,
                    previous: row.get::<_, Option<Vec<u8>>>(5)?.unwrap_or_default(),
                    key: row.get::<_, i64>(6)?.to_le_bytes().into(),
                    ..Queued::new(row.get::<_, String>(0)?, row.get(1)?)
                })
            })?);
        }
        if urls.len() < spots.len() {
            return Err(damaged(&"a URL is in the queue alone"));
        }
        urls.iter_mut().zip(times).for_each(|(url, time)| url.not_before = from_micros(time));
        Ok(urls)
    }

    pub(super) fn pause_host(&mut self, host: i64, until: u64) -> Result<u64> {
        let sql = "SELECT paused_until FROM hosts WHERE id = ?";
        let standing = self.database.value(sql, [host])?.unwrap_or(0);
        if until > standing {
            self.database.write("UPDATE hosts SET paused_until = ? WHERE id = ?", (until, host))?;
        }
        Ok(standing.max(until))
    }

    /// Takes a URL from the lease that holds it, and returns its spot.
    fn take_back(&mut self, report: &Report, queued: &Queued) -> Option<Spot> {
        let held = self.leases.get_mut(&report.host).filter(|held| held.token == report.token)?;
        held.out.remove_entry(&url_id(queued)).map(|(id, (lane, rank))| (lane, rank, id))
    }

    /// Takes in what a report says, and returns whether its lease stands.
    pub(super) fn take_report(&mut self, report: &Report) -> Result<bool> {
        let host = self.host_id(&report.host)?;
        if report.paused_until > UNIX_EPOCH {
            self.pause_host(host, to_micros(report.paused_until))?;
        }
        let mut pages = 0;
        let spots: Vec<Option<Spot>> =
            report.visits.iter().map(|visit| self.take_back(report, &visit.queued)).collect();
        self.dequeue(host, &spots.iter().flatten().copied().collect::<Vec<Spot>>())?;
        for (visit, spot) in report.visits.iter().zip(spots) {
            if let Some((.., id)) = spot {
                if visit.is_left()
                    && let Some(known) = self.known(&visit.queued.url)?.filter(|it| !it.is_last)
                {
                    // A link has promoted it since it was handed out.
                    self.enqueue(&visit.queued.url, id, known.depth.into())?;
                    continue;
                }
                self.finish(id, Outcome::Queued, visit)?;
                pages += u64::from(visit.outcome.is_page());
            } else {
                self.links(&visit.links, Some(url_id(&visit.queued)))?;
            }
        }
        for postponed @ Postponed { queued, awaited, .. } in &report.postponed {
            if let Some(spot @ (.., id)) = self.take_back(report, queued) {
                self.dequeue(host, &[spot])?;
                let lane = if *awaited { LATER } else { ASIDE };
                let due = to_micros(queued.not_before);
                let sql = "INSERT INTO queue VALUES (?1, ?2, ?3, ?4, ?3)";
                self.database.write(sql, (host, lane, due, id))?;
                self.explain(id, postponed)?;
            }
        }
        if pages > 0 {
            self.database
                .write("UPDATE hosts SET pages = pages + ? WHERE id = ?", (pages, host))?;
        }
        let valid = self.leases.get(&report.host).is_some_and(|held| held.token == report.token);
        if let Some(state) = report.state.as_ref().filter(|_| valid) {
            self.database
                .write("INSERT OR REPLACE INTO host_states VALUES (?, ?)", (host, state))?;
        }
        Ok(valid)
    }

    pub(super) fn answer_report(&mut self, report: &Report) -> Result<Option<Renewal>> {
        let host = self.host_id(&report.host)?;
        let expires = self.expiry();
        let Some(release) = report.release else {
            self.leases.get_mut(&report.host).into_iter().for_each(|held| held.expires = expires);
            let sample = match report.sample_fraction() {
                Some(fraction) => self.hand_out_sample(&report.host, fraction)?,
                None => None,
            };
            let urls = self.hand_out(&report.host, report.want)?;
            let paused_until = from_micros(self.pause_host(host, 0)?);
            return Ok(Some(Renewal { urls, sample, paused_until }));
        };
        let (Release::ReadyAt(ready_at) | Release::ParkedUntil(ready_at)) = release;
        let parked = matches!(release, Release::ParkedUntil(_));
        // A host that is ready at once goes behind those that have waited.
        let ready_at = to_micros(ready_at).max(self.micros());
        self.leases.remove(&report.host);
        let sql = "UPDATE hosts SET held = 0, ready_at = ?, parked = ? WHERE id = ?";
        self.database.write(sql, (ready_at, parked, host))?;
        self.schedule(host).map(|()| None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn due_hosts_are_found_without_a_scan_or_a_sort() -> Result<()> {
        let dir = tempfile::tempdir()?;
        let explain = format!("EXPLAIN QUERY PLAN {DUE}");
        let steps =
            Folder::open(&dir)?.database.rows(&explain, [0, 1], |row| row.get::<_, String>(3))?;
        let plan = steps.join("\n");
        assert_eq!(plan.matches("USING INDEX schedule (awaited=? AND due").count(), 2, "{plan}");
        assert!(!plan.contains("SCAN") && !plan.contains("B-TREE"), "{plan}");
        Ok(())
    }
}
