//! A crawl as one WACZ file.

use std::fs::File;
use std::io;
use std::path::Path;

use scrapekit_body::PartialFile;
use warc_archive::Wacz;
use xxhash_rust::xxh3::xxh3_128;

use super::reader::Reader;
use super::records::PageRecord;
use crate::output::{at, check_output};
use crate::page::Details;
use crate::{Error, Result};

/// What a person would open, as opposed to the images and scripts in it.
const DOCUMENTS: [&str; 3] = ["text/html", "application/xhtml+xml", "application/pdf"];

impl Reader {
    /// Packs the archive's records of the URLs that are `wanted` as a WACZ 1.1.1 file, with an index
    /// and a page list, in constant memory. Returns the number of pages in that list.
    ///
    /// # Errors
    ///
    /// [`Error::Settings`] if there is no record to pack. After any error, `path` is as it was.
    pub fn write_wacz(&self, path: impl AsRef<Path>, wanted: impl Fn(&str) -> bool) -> Result<u64> {
        let path = path.as_ref();
        let write = || {
            // A pipe or a device cannot go back to complete what it has written.
            if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
                return Err(Error::Output(io::Error::other("it is not a regular file")));
            }
            let mut file = check_output(path)
                .and_then(|()| PartialFile::create(path))
                .map_err(Error::Output)?;
            let pages = self.pack(file.file(), &wanted)?;
            file.sync().and_then(|()| file.keep()).map_err(Error::Output)?;
            Ok(pages)
        };
        write().map_err(|error| match error {
            Error::Output(cause) => at(path, &cause),
            other => other,
        })
    }

    fn pack(&self, file: &File, wanted: &impl Fn(&str) -> bool) -> Result<u64> {
        if !self.has_archive()? {
            let message =
                "the crawl has no archive: it was made without one, or has fetched nothing";
            return Err(Error::Settings(message.into()));
        }
        let dirs = self.folders.iter().map(|(dir, _)| dir.as_path());
        let archives: Vec<_> = dirs.zip(self.archive_ends()?).collect();
        let wacz = Wacz::new(file, &archives, wanted).map_err(|error| match error {
            warc_archive::Error::Write(cause) => Error::Output(cause),
            damaged => damaged.into(),
        })?;
        let mut wacz = wacz.ok_or_else(|| {
            Error::Settings("the archive has no page, or none of its URLs is selected".into())
        })?;
        let mut pages = 0;
        for entry in self.entries() {
            let (_, entry) = entry?;
            // The time is that of the record with the body, so that a replay opens no failed refresh.
            let details = Details::from_bytes(&entry.details)?;
            let page = PageRecord::new(entry)?;
            let of_route = |details: Details| {
                page.time.filter(|_| details.is_archived() && details.dom.is_some())
            };
            let time =
                details.and_then(|it| it.original.map(|it| it.time).or_else(|| of_route(it)));
            if let Some(time) = time.filter(|_| is_listed(&page) && wanted(&page.url)) {
                let id = xxh3_128(page.url.as_bytes());
                wacz.add_page(id, &page.url, page.title.as_deref(), time, page.depth == 0)
                    .map_err(Error::Output)?;
                pages += 1;
            }
        }
        wacz.finish().map(|()| pages).map_err(Error::Output)
    }
}

fn is_listed(page: &PageRecord) -> bool {
    let content_type = page.content_type.as_deref().unwrap_or_default().to_ascii_lowercase();
    let is_document = DOCUMENTS.iter().any(|name| content_type.trim_start().starts_with(name));
    matches!(page.status, Some(200..300))
        && (is_document || page.title.is_some() || page.depth == 0)
}
