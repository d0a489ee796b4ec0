//! Archives and a list of their pages, packed into one file.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::time::SystemTime;

use serde_json::{Value, json};

use super::index::Index;
use super::members::{committed_size, copy_records};
use super::package::{Package, WARC_NAME};
use crate::{Location, Result};

/// Writes a WACZ 1.1.1 file, with an index and a page list, in constant memory.
#[derive(derive_more::Debug)]
#[debug("Wacz")]
pub struct Wacz<'a> {
    package: Package<BufWriter<&'a File>>,
    pages: BufWriter<File>,
    main_page: Option<Value>,
}

/// Each method fails if an archive cannot be read, or the file cannot be written.
#[allow(clippy::missing_errors_doc)]
impl<'a> Wacz<'a> {
    /// Packs the records of the URLs that are `wanted`, from each folder up to its end. Evidence is
    /// left out, unless it is a [resource](crate::RESOURCE). `None` if that leaves no answer.
    pub fn new(
        file: &'a File,
        archives: &[(&Path, Location)],
        wanted: impl Fn(&str) -> bool,
    ) -> Result<Option<Self>> {
        let sizes = archives.iter().map(|(dir, end)| committed_size(dir, *end));
        let mut package = Package::new(BufWriter::with_capacity(256 << 10, file));
        package.start(&format!("archive/{WARC_NAME}"), sizes.sum::<Result<u64>>()?)?;
        let (mut index, mut written) = (Index::new()?, 0);
        for (dir, end) in archives {
            let report = |answer, place| index.add(answer, place);
            copy_records(dir, *end, &wanted, &mut package, &mut written, report)?;
        }
        if index.is_empty() {
            return Ok(None);
        }
        index.write(&mut package)?;
        let mut pages = BufWriter::new(tempfile::tempfile()?);
        let header = json!({"format": "json-pages-1.0", "id": "pages", "title": "All Pages"});
        writeln!(pages, "{header}")?;
        Ok(Some(Self { package, pages, main_page: None }))
    }

    /// Lists a page, with the `time` of its record. A replay starts at the first that `is_main`.
    pub fn add_page(
        &mut self,
        id: u128,
        url: &str,
        title: Option<&str>,
        time: SystemTime,
        is_main: bool,
    ) -> io::Result<()> {
        let time = humantime::format_rfc3339_seconds(time).to_string();
        let mut line = json!({"id": format!("{id:032x}"), "url": url, "ts": time});
        if let Some(title) = title {
            line["title"] = title.into();
        }
        writeln!(self.pages, "{line}")?;
        self.main_page = self.main_page.take().or(is_main.then_some(line));
        Ok(())
    }

    /// Ends the file.
    pub fn finish(mut self) -> io::Result<()> {
        self.package.add("pages/pages.jsonl", self.pages.into_inner()?)?;
        self.package.finish(self.main_page.as_ref())
    }
}
