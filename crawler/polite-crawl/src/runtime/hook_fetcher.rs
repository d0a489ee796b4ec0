//! How a hook fetches another URL.

use std::cell::Cell;

use polite_fetch::{Fetched, Job};

use super::inbox::Inbox;
use crate::{Error, Result};

/// Fetches for a [hook](crate::CrawlBuilder::on_page_fetching), within the crawl's own robots.txt,
/// pacing and audit. What it fetches is no page: it is not counted or searched for links, and
/// is archived only if its job [keeps the raw body](Job::keep_raw_body).
#[derive(derive_more::Debug)]
#[debug("HookFetcher")]
pub struct HookFetcher<'a> {
    inbox: &'a Inbox,
    was_cut_off: Cell<bool>,
}

impl<'a> HookFetcher<'a> {
    pub(crate) fn new(inbox: &'a Inbox) -> Self {
        Self { inbox, was_cut_off: Cell::new(false) }
    }

    pub(crate) fn was_cut_off(&self) -> bool {
        self.was_cut_off.get()
    }

    /// Blocks until the job has ended. Its URL may be on any host. The crawl's credentials go only
    /// to a seed's origin, so give any others as [headers](Job::header) of the job.
    ///
    /// # Errors
    /// [`Error::CutOff`] if the crawl is stopping. The hook's page then stays queued, and the next
    /// run fetches it again. [`Error::HostTaken`] if another worker keeps the host for too long.
    pub fn fetch(&self, job: Job) -> Result<Fetched> {
        let result = self.inbox.fetch(job, false);
        self.was_cut_off.update(|was| was || matches!(result, Err(Error::CutOff)));
        result
    }
}
