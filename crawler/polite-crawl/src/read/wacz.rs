//! A crawl as one WACZ file.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use polite_fetch::Timestamp;
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_128;

use super::reader::Reader;
use super::records::PageRecord;
use crate::page::Details;
use crate::wacz::{Index, Package};
use crate::{Error, Result, archive, scratch};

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
            // The rename would replace a device such as /dev/stdout.
            if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
                return Err(Error::Output(io::Error::other("it is not a regular file")));
            }
            let draft = scratch::draft(path.parent().unwrap_or(path)).map_err(Error::Output)?;
            let pages = self.pack(draft.as_file(), &wanted)?;
            draft.as_file().sync_all().map_err(Error::Output)?;
            draft.persist(path).map_err(|failure| Error::Output(failure.error))?;
            Ok(pages)
        };
        write().map_err(|error| match error {
            Error::Output(cause) => Error::Output(scratch::at(path, &cause)),
            other => other,
        })
    }

    fn pack(&self, file: &File, wanted: &impl Fn(&str) -> bool) -> Result<u64> {
        let archives: Vec<_> =
            self.folders.iter().map(|(dir, _)| dir).zip(self.archive_ends()?).collect();
        let sizes = archives.iter().map(|(dir, end)| archive::committed_size(dir, *end));
        let size = sizes.sum::<Result<u64>>()?;
        if size == 0 {
            return Err(Error::Settings(
                "the crawl has no archive: it was made with no-archive, or has fetched nothing"
                    .into(),
            ));
        }
        let mut package = Package::new(BufWriter::with_capacity(256 << 10, file));
        let mut index = Index::new().map_err(Error::Output)?;
        package.start_warc(size).map_err(Error::Output)?;
        let mut written = 0;
        for (dir, end) in archives {
            let report = |answer, place| index.add(answer, place);
            archive::copy_records(dir, end, wanted, &mut package, &mut written, report)?;
        }
        if index.is_empty() {
            return Err(Error::Settings(
                "the archive has no page, or none of its URLs is selected".into(),
            ));
        }
        index.write(&mut package).map_err(Error::Output)?;

        let mut list = PageList::new().map_err(Error::Output)?;
        for entry in self.entries() {
            let (_, entry) = entry?;
            let archived = Details::from_bytes(&entry.details)?.filter(|d| d.location.is_some());
            let page = PageRecord::new(entry)?;
            if let Some(details) = archived.filter(|_| is_listed(&page) && wanted(&page.url)) {
                let time = Timestamp::from_micros(details.archived.0);
                list.add(page, time).map_err(Error::Output)?;
            }
        }
        let finish = || {
            package.add("pages/pages.jsonl", list.lines.into_inner()?)?;
            package.finish(list.first_seed.as_ref())
        };
        finish().map(|()| list.count).map_err(Error::Output)
    }
}

fn is_listed(page: &PageRecord) -> bool {
    let content_type = page.content_type.as_deref().unwrap_or_default().to_ascii_lowercase();
    let is_document = DOCUMENTS.iter().any(|name| content_type.trim_start().starts_with(name));
    matches!(page.status, Some(200..300))
        && (is_document || page.title.is_some() || page.depth == 0)
}

struct PageList {
    lines: BufWriter<File>,
    count: u64,
    first_seed: Option<Value>,
}

impl PageList {
    fn new() -> io::Result<Self> {
        let mut lines = BufWriter::new(tempfile::tempfile()?);
        let head = json!({"format": "json-pages-1.0", "id": "pages", "title": "All Pages"});
        writeln!(lines, "{head}")?;
        Ok(Self { lines, count: 0, first_seed: None })
    }

    /// `time` is that of the record with the body, so that a replay does not open a failed refresh.
    fn add(&mut self, page: PageRecord, time: Timestamp) -> io::Result<()> {
        let mut line = json!({
            "id": format!("{:032x}", xxh3_128(page.url.as_bytes())),
            "url": page.url,
            "ts": humantime::format_rfc3339_seconds(time.min(Timestamp::MAX).into()).to_string(),
        });
        if let Some(title) = page.title {
            line["title"] = title.into();
        }
        writeln!(self.lines, "{line}")?;
        self.count += 1;
        if page.depth == 0 {
            self.first_seed.get_or_insert(line);
        }
        Ok(())
    }
}
