//! A crawl in one folder. One transaction holds the pages, their links and the queue.

use std::time::SystemTime;

use crawl_frontier::{Entry, Frontier, Link, Renewal, Report, Visit, WaitingHost};

use super::files::Files;
use super::interface::{Objection, Store};
use crate::Result;
use crate::page::Output;

pub(super) struct Local {
    pub(super) files: Files,
    /// The folder records and acknowledges a report in one call. These are its answers.
    pub(super) renewals: Vec<Option<Renewal>>,
}

impl Store for Local {
    fn files(&mut self) -> &mut Files {
        &mut self.files
    }

    fn frontier(&mut self) -> &mut dyn Frontier {
        &mut self.files.folder
    }

    fn own_time(&mut self) -> Result<Option<SystemTime>> {
        Ok(None)
    }

    fn keep(&mut self, output: Output) -> Result<Visit> {
        self.files.write(output)
    }

    fn record(&mut self, reports: &[Report]) -> Result<()> {
        self.renewals = self.files.folder.report(reports)?;
        Ok(())
    }

    fn acknowledge(&mut self, _: &[Report]) -> Result<Vec<Option<Renewal>>> {
        Ok(std::mem::take(&mut self.renewals))
    }

    fn add(&mut self, links: &[Link]) -> Result<()> {
        Ok(self.files.folder.add(links)?)
    }

    fn reopen(&mut self, pages: &[Entry]) -> Result<()> {
        Ok(self.files.folder.reopen(pages)?)
    }

    fn waiting_hosts(&mut self, after: &str) -> Result<Option<Vec<WaitingHost>>> {
        Ok(Some(self.files.folder.waiting_hosts(after)?))
    }

    fn tell_workers(&mut self, _: &[String]) -> Result<()> {
        Ok(())
    }

    fn narrow(&mut self, objection: Objection<'_>) -> Result<()> {
        Ok(self.files.folder.narrow(objection)?)
    }

    fn commit_frontier(&mut self) -> Result<()> {
        self.files.commit()
    }

    fn commit(&mut self) -> Result<()> {
        self.files.commit()
    }
}
