//! What a run asks of its store, whichever it has.

use std::borrow::Cow;
use std::time::SystemTime;

use crawl_frontier::{Entry, Folder, Frontier, Link, Renewal, Report, Visit, WaitingHost};

use super::files::Files;
use crate::Result;
use crate::page::Output;

/// Says why a link is not wanted, if it is not.
pub(super) type Objection<'a> = &'a mut dyn FnMut(&Link) -> Option<Cow<'static, str>>;

/// A page is kept, recorded and acknowledged, in that order. That order loses nothing: its output
/// is durable before its links are queued, and those before its URL leaves the queue.
pub(crate) trait Store {
    /// What this worker writes for itself.
    fn files(&mut self) -> &mut Files;

    /// The record of what this worker has done.
    fn folder(&mut self) -> &mut Folder {
        &mut self.files().folder
    }

    /// The queue and the hosts.
    fn frontier(&mut self) -> &mut dyn Frontier;

    /// The frontier's time, if it has a clock of its own.
    fn own_time(&mut self) -> Result<Option<SystemTime>>;

    /// Archives a page and gives it to the sink. Returns the visit for its report.
    fn keep(&mut self, output: Output) -> Result<Visit>;

    /// Enters the reports in the folder.
    fn record(&mut self, reports: &[Report]) -> Result<()>;

    /// Takes the URLs of the reports that were just recorded off the queue, and renews the leases.
    fn acknowledge(&mut self, reports: &[Report]) -> Result<Vec<Option<Renewal>>>;

    /// Queues URLs that are no page's links.
    fn add(&mut self, links: &[Link]) -> Result<()>;

    /// Queues pages of the folder again.
    fn reopen(&mut self, pages: &[Entry]) -> Result<()>;

    /// As [`Folder::waiting_hosts`], if the queue is this worker's alone.
    fn waiting_hosts(&mut self, after: &str) -> Result<Option<Vec<WaitingHost>>>;

    /// Announces seeds to the other workers, if there can be any.
    fn tell_workers(&mut self, seeds: &[String]) -> Result<()>;

    /// Skips the queued URLs that are no longer wanted, if the queue is this worker's alone.
    fn narrow(&mut self, objection: Objection<'_>) -> Result<()>;

    /// Makes at least what the frontier was told durable.
    fn commit_frontier(&mut self) -> Result<()>;

    /// Makes everything durable.
    fn commit(&mut self) -> Result<()>;
}
