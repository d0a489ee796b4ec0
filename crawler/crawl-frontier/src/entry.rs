//! The record of one URL.

use std::time::SystemTime;

use crate::Outcome;

/// All that a folder knows of a URL, but its links. The fields are as in [`Visit`](crate::Visit)
/// and [`Queued`](crate::Queued).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the type's documentation covers them")]
pub struct Entry {
    pub(crate) id: i64,
    pub url: String,
    pub outcome: Outcome,
    pub depth: u32,
    pub tag: u32,
    pub referrer: Option<String>,
    pub reason: Option<String>,
    pub attempts: u32,
    pub at: Option<SystemTime>,
    pub status: Option<u16>,
    pub details: Vec<u8>,
    pub class: u8,
    /// It was [left](crate::Link::is_last).
    pub is_left: bool,
}
