//! What every worker writes for itself: the folder, the archive, and the user's sink.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crawl_frontier::{Folder, Frontier, Visit};
use polite_fetch::Timestamp;
use warc_archive::{Archive, Location};

use super::notes;
use crate::error::store;
use crate::page::{Output, Records};
use crate::{Error, Result, Sink};

pub(crate) struct Files {
    pub(super) folder: Folder,
    pub(super) archive: Archive,
    pub(super) sink: Option<Box<dyn Sink>>,
}

impl Files {
    pub(super) fn write(&mut self, output: Output) -> Result<Visit> {
        let Output { mut visit, records, page, .. } = output;
        if let Some(Records { bytes, dom_length, holds_body, mut details }) =
            records.map(|boxed| *boxed)
        {
            let location = self.append(&bytes, visit.at.into())?;
            if holds_body {
                details.location = Some(location.after(dom_length));
            }
            if let Some(dom) = details.dom.as_mut().filter(|_| dom_length > 0) {
                dom.location = Some(location);
            }
            visit.details = details.to_bytes();
        }
        if let (Some(sink), Some(page)) = (&mut self.sink, page) {
            guarded(|| sink.write(&page))?;
        }
        Ok(visit)
    }

    pub(crate) fn append(&mut self, records: &[u8], at: Timestamp) -> Result<Location> {
        self.archive.append(records, at.into()).map_err(store)
    }

    /// The folder comes last, since it says how much of the rest counts.
    pub(super) fn commit(&mut self) -> Result<()> {
        if let Some(sink) = &mut self.sink {
            guarded(|| sink.flush())?;
        }
        let end = self.archive.sync().map_err(store)?;
        if let Some(end) = &end {
            notes::write(&mut self.folder, notes::ARCHIVE_END, end)?;
        }
        self.folder.commit()?;
        end.map_or(Ok(()), |end| self.archive.mark_committed(end).map_err(store))
    }
}

/// A sink that panics has failed.
fn guarded(call: impl FnOnce() -> io::Result<()>) -> Result<()> {
    catch_unwind(AssertUnwindSafe(call))
        .unwrap_or_else(|_| Err(io::Error::other("the sink panicked")))
        .map_err(Error::Output)
}
