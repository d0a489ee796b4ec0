//! The folder, the archive, the sink and the frontier, written in the order that loses nothing:
//! the output durable, then the links queued, then the URL acknowledged.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, PoisonError};
use std::time::{Duration, Instant};

use crawl_frontier::{ErrorKind, Folder, Frontier, Link, Outcome, Renewal, Report, Visit};

use crate::archive::Archive;
use crate::error::store;
use crate::inbox::Inbox;
use crate::visit::Finished;
use crate::{Error, Result, Sink};

/// The name of the folder's note on how long the archive is.
pub(super) const ARCHIVE_END: &str = "archive";

const RETRY: Duration = Duration::from_millis(100);
/// How long a worker that is told to stop still waits for its frontier.
const LAST_WAIT: Duration = Duration::from_secs(3);

pub(super) struct Stores {
    pub(super) folder: Folder,
    /// Without it, the folder is the frontier, and one transaction holds everything.
    pub(super) shared: Option<Box<dyn Frontier>>,
    pub(super) archive: Archive,
    pub(super) sink: Option<Box<dyn Sink>>,
    pub(super) inbox: Arc<Inbox>,
    pub(super) committed: Instant,
}

impl Stores {
    /// Calls the frontier, again and again while it is unavailable. Meanwhile no request is sent.
    pub(super) fn frontier<T>(
        &mut self,
        mut call: impl FnMut(&mut dyn Frontier) -> crawl_frontier::Result<T>,
    ) -> Result<T> {
        let Some(shared) = &mut self.shared else { return Ok(call(&mut self.folder)?) };
        let mut give_up = None;
        loop {
            let result = call(&mut **shared);
            let outage =
                result.as_ref().err().filter(|error| error.kind() == ErrorKind::Unavailable);
            if self.inbox.offline.swap(outage.is_some(), Relaxed) != outage.is_some() {
                self.inbox.progress.lock().unwrap_or_else(PoisonError::into_inner).outage =
                    outage.map(ToString::to_string);
                outage.inspect(|error| tracing::warn!("waiting for the frontier: {error}"));
            }
            if outage.is_none()
                || self.inbox.is_stopping()
                    && *give_up.get_or_insert(Instant::now() + LAST_WAIT) < Instant::now()
            {
                return Ok(result?);
            }
            std::thread::sleep(RETRY);
        }
    }

    /// Archives a page, and gives it to the sink. Returns the visit that acknowledges it.
    pub(super) fn keep(&mut self, finished: Finished) -> Result<Visit> {
        let Finished { mut visit, records, page, .. } = finished;
        // A worker that died between its own commit and the frontier's can get a page again.
        let again = self.shared.is_some()
            && matches!(self.folder.find(&visit.queued.url)?, Some((Outcome::Fetched, _)));
        if again {
            return Ok(visit);
        }
        if let Some((records, mut details)) = records.map(|boxed| *boxed) {
            let location = self.archive.append(&records.bytes).map_err(store)?;
            details.location = if records.holds_body { Some(location) } else { details.location };
            visit.details = details.to_bytes();
        }
        if let (Some(sink), Some(page)) = (&mut self.sink, page) {
            guarded(|| sink.write(&page))?;
        }
        if self.shared.is_some() {
            self.folder.record(&visit)?;
        }
        Ok(visit)
    }

    pub(super) fn report(&mut self, reports: &[Report]) -> Result<Vec<Option<Renewal>>> {
        if self.shared.is_some() {
            reports
                .iter()
                .flat_map(|report| &report.postponed)
                .try_for_each(|url| self.folder.record_postponed(url))?;
            if reports.iter().any(|report| !report.visits.is_empty()) {
                self.commit_folder()?;
            }
        }
        self.frontier(|frontier| frontier.report(reports))
    }

    pub(super) fn add(&mut self, links: &[Link]) -> Result<()> {
        self.frontier(|frontier| frontier.add(links))?;
        if self.shared.is_some() {
            self.folder.add(links)?;
        }
        Ok(())
    }

    pub(super) fn commit(&mut self) -> Result<()> {
        if self.shared.is_some() {
            self.frontier(|frontier| frontier.commit())?;
        }
        self.commit_folder()
    }

    fn commit_folder(&mut self) -> Result<()> {
        self.sink.as_mut().map_or(Ok(()), |sink| guarded(|| sink.flush()))?;
        if let Some(end) = self.archive.sync().map_err(store)? {
            self.folder.keep_note(
                ARCHIVE_END,
                &serde_json::to_string(&end).unwrap_or_default(),
                true,
            )?;
        }
        self.committed = Instant::now();
        Ok(self.folder.commit()?)
    }
}

/// A sink that panics has failed.
fn guarded(call: impl FnOnce() -> io::Result<()>) -> Result<()> {
    catch_unwind(AssertUnwindSafe(call))
        .unwrap_or_else(|_| Err(io::Error::other("the sink panicked")))
        .map_err(Error::Output)
}
