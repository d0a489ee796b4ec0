//! The calls of the frontier, on a folder.

use std::time::{Duration, SystemTime};

use super::handle::Folder;
use crate::time::{from_micros, to_micros};
use crate::{
    Claim, Claimed, Entry, Frontier, Lease, Link, Mark, Notice, Outcome, Outlook, Renewal, Report,
    Result, Session,
};

impl Frontier for Folder {
    fn begin(&mut self, session: &Session) -> Result<()> {
        self.session = Some(session.clone());
        self.pages_before = self.counts.fetched + self.counts.failed;
        self.follow_clock()?;
        self.wake()
    }

    fn now(&mut self) -> Result<SystemTime> {
        Ok((self.clock)())
    }

    fn note(&mut self, name: &str) -> Result<Option<String>> {
        self.database.note(name)
    }

    fn keep_note(&mut self, name: &str, value: &str, replace: bool) -> Result<String> {
        if !replace && let Some(standing) = self.note(name)? {
            return Ok(standing);
        }
        self.database.write("INSERT OR REPLACE INTO notes VALUES (?, ?)", [name, value])?;
        Ok(value.into())
    }

    fn announce(&mut self, seeds: &[String]) -> Result<()> {
        seeds.iter().try_for_each(|seed| {
            self.database.write("INSERT OR IGNORE INTO seeds (seed) VALUES (?)", [seed]).map(drop)
        })
    }

    fn notices(&mut self) -> Result<Vec<Notice>> {
        let sql = "SELECT id, seed FROM seeds WHERE id > ? ORDER BY id";
        let seeds = self.database.rows(sql, [self.seeds_noticed], |row| row.try_into())?;
        self.seeds_noticed = seeds.last().map_or(self.seeds_noticed, |(id, _)| *id);
        let seeds = seeds.into_iter().map(|(_, seed)| Notice::Seed(seed));
        Ok(seeds.chain(self.nearer.drain(..)).collect())
    }

    fn add(&mut self, links: &[Link]) -> Result<()> {
        self.links(links, None)?;
        self.schedule_grown()
    }

    fn first_urls(&mut self, urls: &[(&str, &str)]) -> Result<Vec<Option<String>>> {
        urls.iter().map(|(key, url)| self.first_url(key, url)).collect()
    }

    fn keep_marks(&mut self, marks: &[(&str, Vec<Mark>)], most: usize) -> Result<Vec<Vec<u32>>> {
        marks.iter().map(|(host, marks)| self.keep_hosts_marks(host, marks, most)).collect()
    }

    fn reopen(&mut self, pages: &[Entry]) -> Result<()> {
        self.reopen_pages(pages)
    }

    fn lease(&mut self, hosts: usize, urls: usize) -> Result<Vec<Lease>> {
        self.lease_due(hosts, urls)
    }

    fn lease_host(&mut self, host: &str) -> Result<Option<Lease>> {
        self.lease_named(host)
    }

    fn report(&mut self, reports: &[Report]) -> Result<Vec<Option<Renewal>>> {
        self.lapse()?;
        // All links are in before any URL is handed out, so that an empty renewal means it.
        let valid: Vec<bool> =
            reports.iter().map(|report| self.take_report(report)).collect::<Result<_>>()?;
        let answer = |(report, valid)| if valid { self.answer_report(report) } else { Ok(None) };
        let renewals = reports.iter().zip(valid).map(answer).collect::<Result<_>>()?;
        self.schedule_grown()?;
        Ok(renewals)
    }

    fn claim(&mut self, claims: &[(&str, Claim)]) -> Result<Vec<Option<Claimed>>> {
        claims.iter().map(|(name, claim)| self.claim_domain(name, claim).map(Some)).collect()
    }

    fn pause(&mut self, host: &str, until: SystemTime) -> Result<SystemTime> {
        if self.session.is_none() {
            // Otherwise `begin` would move this pause with those of the earlier clock.
            self.follow_clock()?;
        }
        let id = self.host_id(host)?;
        self.pause_host(id, to_micros(until)).map(from_micros)
    }

    fn reserve(&mut self, total: u64, limit: Option<u64>) -> Result<u64> {
        Ok(limit.map_or(total, |limit| total.min(limit.saturating_sub(self.pages_before))))
    }

    fn outlook(&mut self) -> Result<Outlook> {
        self.lapse()?;
        let first = |awaited| -> Result<Option<(String, SystemTime)>> {
            let sql = "SELECT name, due FROM hosts WHERE awaited = ? AND due IS NOT NULL ORDER BY due LIMIT 1";
            self.database.row(sql, [awaited], |row| Ok((row.get(0)?, from_micros(row.get(1)?))))
        };
        let awaited = first(true)?;
        let parked = first(false)?;
        let next_due = awaited.iter().chain(&parked).map(|(_, due)| *due).min();
        Ok(Outlook { counts: self.counts, leased: self.leases.len() as u64, next_due, awaited })
    }

    /// A folder has one worker.
    fn idle_workers(&mut self, _: Duration) -> Result<u64> {
        Ok(0)
    }

    fn commit(&mut self) -> Result<()> {
        self.new_in_queue.flush(&self.database)?;
        self.new_requests.flush(&self.database)?;
        if !self.database.in_transaction() {
            return Ok(());
        }
        if self.session.is_some() {
            self.note_time(self.micros())?;
        }
        self.tally.write(&self.database)?;
        let sql = "INSERT OR REPLACE INTO counts VALUES (?, ?)";
        for outcome in Outcome::ALL {
            self.database.write(sql, (outcome as u8, *self.counts.of(outcome)))?;
        }
        self.database.script("COMMIT")
    }
}
