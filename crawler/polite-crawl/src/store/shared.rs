//! A worker's folder beside a shared frontier. The folder is committed first, and the frontier is
//! told after.

use std::time::SystemTime;

use crawl_frontier::{Entry, Frontier, Link, Outcome, Renewal, Report, Visit, WaitingHost};

use super::files::Files;
use super::interface::{Objection, Store};
use crate::Result;
use crate::page::Output;

pub(super) struct Shared {
    pub(super) files: Files,
    pub(super) frontier: Box<dyn Frontier>,
}

impl Store for Shared {
    fn files(&mut self) -> &mut Files {
        &mut self.files
    }

    fn frontier(&mut self) -> &mut dyn Frontier {
        &mut *self.frontier
    }

    fn own_time(&mut self) -> Result<Option<SystemTime>> {
        Ok(Some(self.frontier.now()?))
    }

    fn keep(&mut self, output: Output) -> Result<Visit> {
        // A worker that died between its own commit and the frontier's can get a page again.
        if let Some((Outcome::Fetched, _)) = self.files.folder.find(&output.visit.queued.url)? {
            return Ok(output.visit);
        }
        let visit = self.files.write(output)?;
        self.files.folder.record(&visit)?;
        Ok(visit)
    }

    fn record(&mut self, reports: &[Report]) -> Result<()> {
        let mut postponed = reports.iter().flat_map(|report| &report.postponed);
        Ok(postponed.try_for_each(|url| self.files.folder.record_postponed(url))?)
    }

    fn acknowledge(&mut self, reports: &[Report]) -> Result<Vec<Option<Renewal>>> {
        if reports.iter().any(|report| !report.visits.is_empty()) {
            self.files.commit()?;
        }
        Ok(self.frontier.report(reports)?)
    }

    fn add(&mut self, links: &[Link]) -> Result<()> {
        self.frontier.add(links)?;
        Ok(self.files.folder.add(links)?)
    }

    fn reopen(&mut self, pages: &[Entry]) -> Result<()> {
        self.frontier.reopen(pages)?;
        self.files.folder.reopen(pages)?;
        self.files.commit()
    }

    fn waiting_hosts(&mut self, _: &str) -> Result<Option<Vec<WaitingHost>>> {
        Ok(None)
    }

    fn tell_workers(&mut self, seeds: &[String]) -> Result<()> {
        if seeds.is_empty() { Ok(()) } else { Ok(self.frontier.announce(seeds)?) }
    }

    /// The sessions apply the patterns to each URL as it comes.
    fn narrow(&mut self, _: Objection<'_>) -> Result<()> {
        Ok(())
    }

    fn commit_frontier(&mut self) -> Result<()> {
        Ok(self.frontier.commit()?)
    }

    fn commit(&mut self) -> Result<()> {
        self.frontier.commit()?;
        self.files.commit()
    }
}
