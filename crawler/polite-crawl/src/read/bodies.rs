//! The bodies of a crawl's 2xx pages, to be read later and on any thread.

use std::io::Write;
use std::path::PathBuf;

use warc_archive::Location;

use super::reader::Reader;
use super::records::PageRecord;
use crate::Result;
use crate::archive;
use crate::error::damaged;
use crate::page::Details;

/// A 2xx page, and where its body is. It does not borrow the [`Reader`], and is `Send` and `Sync`.
#[derive(Clone, Debug)]
pub struct Body {
    page: PageRecord,
    digest: [u8; 16],
    dir: PathBuf,
    location: Option<Location>,
}

impl Body {
    /// The page. Its `bytes` is the length of the body.
    pub fn page(&self) -> &PageRecord {
        &self.page
    }

    /// A hash of the decoded body, to find pages that have the same. It is not cryptographic,
    /// and a later version may use another.
    pub fn digest(&self) -> [u8; 16] {
        self.digest
    }

    /// False if the page was fetched while the [archive](crate::CrawlBuilder::archive) was off.
    pub fn is_archived(&self) -> bool {
        self.location.is_some()
    }

    /// Reads the body from the archive, and writes it decoded.
    ///
    /// # Errors
    /// If it [is not archived](Self::is_archived), if the archive cannot be read, or if `output`
    /// fails.
    pub fn write_to(&self, output: impl Write) -> Result<()> {
        let location = self.location.ok_or_else(|| damaged("its body was not archived"))?;
        archive::read_body(&self.dir, location, output).map(drop)
    }
}

impl Reader {
    /// Every page whose answer is a 2xx, in the order of [`pages`](Self::pages) and in constant
    /// memory. After a 304, or a refresh that failed, it has the body of the earlier answer.
    pub fn bodies(&self) -> impl Iterator<Item = Result<Body>> {
        let body = |(place, entry): (usize, crawl_frontier::Entry)| -> Result<Option<Body>> {
            if !matches!(entry.status, Some(200..300)) {
                return Ok(None);
            }
            let details = Details::from_bytes(&entry.details)?;
            let page = PageRecord::new(entry)?;
            Ok(details.filter(|_| page.status.is_some()).map(|details| Body {
                page,
                digest: details.digest,
                dir: self.folders[place].0.clone(),
                location: details.location,
            }))
        };
        self.entries().filter_map(move |entry| entry.and_then(body).transpose())
    }
}
