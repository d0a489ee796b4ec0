//! The bodies of a crawl's 2xx pages, to be read later and on any thread.

use std::io::Write;
use std::path::PathBuf;

use warc_archive::Location;

use super::reader::Reader;
use super::records::PageRecord;
use crate::archive;
use crate::error::damaged;
use crate::page::{DOM_TYPE, Details, split_route};
use crate::{Error, Result};

/// A 2xx page, and where its body is. It does not borrow the [`Reader`], and is `Send` and `Sync`.
#[derive(Clone, Debug)]
pub struct Body {
    page: PageRecord,
    digest: [u8; 16],
    dir: PathBuf,
    location: Option<Location>,
    is_dom: bool,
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
    pub fn write_to(&self, mut output: impl Write) -> Result<()> {
        let location = self.location.ok_or_else(|| damaged("its body was not archived"))?;
        if self.is_dom {
            let dom = warc_archive::read_conversion(&self.dir, location)?;
            return output.write_all(&dom).map_err(Error::Output);
        }
        archive::read_body(&self.dir, location, output).map(drop)
    }
}

impl Reader {
    /// Every page whose answer is a 2xx, in the order of [`pages`](Self::pages) and in constant
    /// memory. After a 304, or a refresh that failed, it has the body of the earlier answer.
    pub fn bodies(&self) -> impl Iterator<Item = Result<Body>> {
        self.read_bodies(false)
    }

    /// Likewise, but as a reader sees them: a page that was rendered has its DOM in place of its body.
    /// The routes, which have no body of their own, are among these.
    pub fn shown_bodies(&self) -> impl Iterator<Item = Result<Body>> {
        self.read_bodies(true)
    }

    fn read_bodies(&self, as_shown: bool) -> impl Iterator<Item = Result<Body>> {
        let body = move |(place, entry): (usize, crawl_frontier::Entry)| -> Result<Option<Body>> {
            if !matches!(entry.status, Some(200..300)) {
                return Ok(None);
            }
            let details = Details::from_bytes(&entry.details)?;
            let mut page = PageRecord::new(entry)?;
            let Some(details) = details.filter(|_| page.status.is_some()) else { return Ok(None) };
            let dir = self.folders[place].0.clone();
            Ok(match details.dom.filter(|_| as_shown) {
                Some(dom) => {
                    (page.content_type, page.bytes) = (Some(DOM_TYPE.into()), Some(dom.size));
                    Some(Body {
                        page,
                        digest: dom.digest,
                        dir,
                        location: dom.location,
                        is_dom: true,
                    })
                }
                None if split_route(&page.url).1.is_some() => None,
                None => Some(Body {
                    page,
                    digest: details.digest,
                    dir,
                    location: details.location,
                    is_dom: false,
                }),
            })
        };
        self.entries().filter_map(move |entry| entry.and_then(body).transpose())
    }
}
