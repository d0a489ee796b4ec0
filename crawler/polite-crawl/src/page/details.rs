//! What the folder keeps of an answer.

use polite_fetch::Purposes;
use polite_fetch::protocol::is_transient;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::outline::Outline;
use crate::archive::Location;
use crate::error::{Result, damaged};

/// How a page compares with the time before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Change {
    /// It has been fetched only once.
    #[default]
    New,
    /// Its status, its body or the target of its redirect differs.
    Changed,
    /// The site says so, or its digest is the same, or the refresh failed and the copy stays.
    Unchanged,
    /// It was there, and now answers 404 or 410.
    Gone,
}

/// The first of a record's [`Parts`]. A further field must be skipped by serde, and be written and
/// read as a part of its own.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Details {
    /// That of the answer which gave the body, so never 304.
    pub(crate) status: u16,
    pub(crate) change: Change,
    pub(crate) content_type: Option<String>,
    pub(crate) title: Option<String>,
    pub(crate) redirect: Option<String>,
    pub(crate) size: u64,
    /// XXH3-128 of the decoded body, which shows a change at a tenth of the cost of SHA-1.
    pub(crate) digest: [u8; 16],
    pub(crate) etag: Option<String>,
    pub(crate) last_modified: Option<String>,
    pub(crate) nofollow: bool,
    pub(crate) noindex: bool,
    pub(crate) noarchive: bool,
    /// The response record that holds the body.
    pub(crate) location: Option<Location>,
    /// That record's date, in microseconds, and the SHA-1 of its payload.
    pub(crate) archived: (u64, [u8; 20]),
    /// That record's ID. The second part.
    #[serde(skip)]
    pub(crate) record_id: Option<Uuid>,
    /// What is wrong with the body, which a 304 leaves as it is. The third part.
    #[serde(skip)]
    pub(crate) error: Option<String>,
    /// What a link check keeps in place of the body. The fourth part.
    #[serde(skip)]
    pub(crate) outline: Option<Box<Outline>>,
    /// The fifth part.
    #[serde(skip)]
    pub(crate) reserved: Reserved,
}

/// The purposes that the site refused for a URL.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Reserved {
    /// When it was last asked for: by robots.txt, and by the headers of that answer. `None` in a
    /// record of the first release.
    pub(crate) latest: Option<Purposes>,
    /// By the headers and the meta tags of the answer that gave the body. `None` likewise.
    pub(crate) in_copy: Option<Purposes>,
    /// The stated purposes for which it was blocked, if it was.
    pub(crate) blocked_for: Purposes,
}

impl Details {
    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        // Writing to memory cannot fail.
        let parts =
            (self, self.record_id.map(Uuid::into_bytes), &self.error, &self.outline, self.reserved);
        postcard::to_extend(&parts, Vec::with_capacity(160)).unwrap_or_default()
    }

    /// `None` if the URL never had an answer.
    pub(crate) fn from_bytes(bytes: &[u8]) -> Result<Option<Self>> {
        Ok(Some(Self::or_blank(bytes)?).filter(|details| details.status != 0))
    }

    /// A URL that was blocked before its first answer has a record too, for what was reserved.
    pub(crate) fn or_blank(bytes: &[u8]) -> Result<Self> {
        let mut parts = Parts(bytes);
        let mut details: Self = parts.next()?;
        details.record_id = parts.next::<Option<[u8; 16]>>()?.map(Uuid::from_bytes);
        details.error = parts.next()?;
        details.outline = parts.next()?;
        details.reserved = parts.next()?;
        Ok(details)
    }

    pub(crate) fn is_same_answer(&self, other: &Self) -> bool {
        (self.status, self.digest, &self.redirect) == (other.status, other.digest, &other.redirect)
    }

    pub(crate) fn compare(&self, before: &Self) -> Change {
        let was_there = before.status < 400 || before.change == Change::Gone;
        let still_fails = is_transient(before.status) && is_transient(self.status);
        if matches!(self.status, 404 | 410) && was_there {
            Change::Gone
        } else if self.is_same_answer(before) || still_fails {
            Change::Unchanged
        } else {
            Change::Changed
        }
    }
}

/// A stored record, which is a row of parts in the postcard format.
///
/// Postcard writes no field names, so a part can never change once it is released. A record grows
/// by a new part at its end. An older record has ended by then, and gives that part's default.
struct Parts<'a>(&'a [u8]);

impl Parts<'_> {
    fn next<T: DeserializeOwned + Default>(&mut self) -> Result<T> {
        if self.0.is_empty() {
            return Ok(T::default());
        }
        let read = postcard::take_from_bytes(self.0);
        let (part, rest) = read.map_err(|_| damaged("the record of a page is damaged"))?;
        self.0 = rest;
        Ok(part)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// As format version 1 stored it. Never change these bytes.
    fn version_1() -> Vec<u8> {
        let head = b"\xC8\x01\x02\x01\x09text/html\x01\x02Hi\x00\x05";
        [&head[..], &[7; 16], b"\x00\x00\x01\x00\x00\x01\x01\x2A\x09", &[8; 20]].concat()
    }

    #[test]
    fn the_first_part_is_as_it_was_released() {
        let details = Details::from_bytes(&version_1()).unwrap().unwrap();
        assert_eq!((details.status, details.change), (200, Change::Unchanged));
        assert_eq!((details.title.as_deref(), details.archived), (Some("Hi"), (9, [8; 20])));
        assert!(details.to_bytes().starts_with(&version_1()));
    }

    #[test]
    fn a_record_grows_by_parts() {
        let old = version_1();
        let new = postcard::to_extend(&Some("more"), version_1()).unwrap();
        for (bytes, wanted) in [(&old, None), (&new, Some("more".to_owned()))] {
            let mut parts = Parts(bytes);
            assert_eq!(parts.next::<Details>().unwrap().size, 5);
            assert_eq!(parts.next::<Option<String>>().unwrap(), wanted);
            assert_eq!(parts.next::<u64>().unwrap(), 0);
        }
        let mut cut = Parts(&new[..new.len() - 1]);
        assert!(cut.next::<Details>().is_ok() && cut.next::<Option<String>>().is_err());
    }
}
