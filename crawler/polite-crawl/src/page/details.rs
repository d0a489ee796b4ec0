//! What the folder keeps of an answer.

use polite_fetch::Purposes;
use polite_fetch::protocol::{Look, is_transient};
use serde::{Deserialize, Serialize};
use warc_archive::{Location, Original};

use super::outline::Outline;
use crate::Reason;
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

/// How a folder counts a fetched URL. Stored as: the change in bits 0 and 1, and then a bit each.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Class {
    pub(crate) change: Change,
    /// Its refresh failed.
    pub(crate) is_stale: bool,
    pub(crate) leads_to_login: bool,
    /// It has shown nothing that its host had not shown before.
    pub(crate) is_repetition: bool,
    /// It was rendered, and may lack something.
    pub(crate) is_incomplete: bool,
}

impl From<Class> for u8 {
    fn from(class: Class) -> Self {
        class.change as Self
            | Self::from(class.is_stale) << 2
            | Self::from(class.leads_to_login) << 3
            | Self::from(class.is_repetition) << 4
            | Self::from(class.is_incomplete) << 5
    }
}

impl From<u8> for Class {
    fn from(bits: u8) -> Self {
        let changes = [Change::New, Change::Changed, Change::Unchanged, Change::Gone];
        let change = changes[usize::from(bits & 3)];
        Self {
            change,
            is_stale: bits & 4 != 0,
            leads_to_login: bits & 8 != 0,
            is_repetition: bits & 16 != 0,
            is_incomplete: bits & 32 != 0,
        }
    }
}

/// It is stored in the postcard format, which writes no names. So a change needs a new format version.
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
    pub(crate) original: Option<Original>,
    /// What is wrong with the body, which a 304 leaves as it is.
    pub(crate) error: Option<Reason>,
    /// What a link check keeps in place of the body.
    pub(crate) outline: Option<Box<Outline>>,
    pub(crate) reserved: Reserved,
    pub(crate) look: Option<Look>,
    /// It is a temporary redirect that came in place of another answer, and so widens no scope.
    pub(crate) is_detour: bool,
    /// Which pages its run rendered.
    pub(crate) render: Option<crate::Render>,
    /// If it was one of them.
    pub(crate) dom: Option<super::Dom>,
    /// The answer before, if that was another. It comes back if this one is disowned.
    pub(crate) replaced: Option<Box<Details>>,
}

/// The purposes that the site refused for a URL.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Reserved {
    /// When it was last asked for: by robots.txt, and by the headers of that answer.
    pub(crate) latest: Purposes,
    /// By the headers and the meta tags of the answer that gave the body, if that is known.
    pub(crate) in_copy: Option<Purposes>,
    /// The stated purposes for which it was blocked, if it was.
    pub(crate) blocked_for: Purposes,
    /// Whether `tdmrep.json` had its say before the last answer.
    pub(crate) asked_tdmrep: bool,
}

impl Details {
    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        // Writing to memory cannot fail.
        postcard::to_extend(self, Vec::with_capacity(160)).unwrap_or_default()
    }

    /// `None` if the URL never had an answer.
    pub(crate) fn from_bytes(bytes: &[u8]) -> Result<Option<Self>> {
        Ok(Some(Self::or_blank(bytes)?).filter(|details| details.status != 0))
    }

    /// A URL that was blocked before its first answer has a record too, for what was reserved.
    pub(crate) fn or_blank(bytes: &[u8]) -> Result<Self> {
        if bytes.is_empty() {
            return Ok(Self::default());
        }
        postcard::from_bytes(bytes).map_err(|_| damaged("the record of a page is damaged"))
    }

    pub(crate) fn is_same_answer(&self, other: &Self) -> bool {
        (self.status, self.digest, &self.redirect) == (other.status, other.digest, &other.redirect)
    }

    /// Whether a browser has shown the same of both, or neither was rendered.
    fn is_shown_the_same(&self, other: &Self) -> bool {
        self.dom.map(|dom| dom.digest) == other.dom.map(|dom| dom.digest)
    }

    /// Whether the archive has its body, or the DOM of a route.
    pub(crate) fn is_archived(&self) -> bool {
        self.location.or(self.dom.and_then(|dom| dom.location)).is_some()
    }

    /// What is left of it once a later answer has brought other links. A 304 would not bring its
    /// own back, so it has no validators.
    pub(super) fn into_replaced(self) -> Box<Self> {
        Box::new(Self { etag: None, last_modified: None, outline: None, replaced: None, ..self })
    }

    pub(crate) fn compare(&self, before: &Self) -> Change {
        let was_there = before.status < 400 || before.change == Change::Gone;
        let still_fails = is_transient(before.status) && is_transient(self.status);
        if matches!(self.status, 404 | 410) && was_there {
            Change::Gone
        } else if self.is_same_answer(before) && self.is_shown_the_same(before) || still_fails {
            Change::Unchanged
        } else {
            Change::Changed
        }
    }
}
