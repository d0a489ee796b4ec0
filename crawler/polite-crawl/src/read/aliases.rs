//! The URLs that only lead to another.

use polite_fetch::http::header;

use super::reader::Reader;
use super::records::PageRecord;
use crate::page::Details;
use crate::{Reason, Result, archive};

pub(crate) struct Alias {
    pub(crate) url: String,
    pub(crate) target: String,
    /// That of a redirect, which replaces the link's own.
    pub(crate) fragment: Option<String>,
}

impl Reader {
    /// Each redirect, and each URL for whose page another stands.
    pub(crate) fn aliases(&self) -> impl Iterator<Item = Result<Alias>> {
        let alias = |(place, entry): (usize, crawl_frontier::Entry)| -> Result<Option<Alias>> {
            let location = Details::or_blank(&entry.details)?.location;
            let PageRecord { url, cause, redirect, .. } = PageRecord::new(entry)?;
            let (target, location) = match (cause, redirect) {
                (Some(Reason::SamePage(first)), _) => (first, None),
                (_, Some(target)) => (target, location),
                _ => return Ok(None),
            };
            let read = |at| archive::read_body(&self.folders[place].0, at, std::io::sink());
            let headers = location.map(read).transpose()?.unwrap_or_default();
            let written =
                headers.get(header::LOCATION).map(|it| String::from_utf8_lossy(it.as_bytes()));
            let whole =
                written.and_then(|it| url.parse::<polite_fetch::Url>().ok()?.join(&it).ok());
            let fragment = whole.and_then(|it| it.fragment().map(Into::into));
            Ok(Some(Alias { url, target, fragment }))
        };
        self.entries().filter_map(move |entry| entry.and_then(alias).transpose())
    }
}
