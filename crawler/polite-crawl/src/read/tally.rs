//! How the fetched URLs were answered.

use crawl_frontier::Outcome;
use serde::Serialize;

use crate::page::Class;
use crate::{Change, Counts};

/// How many URLs have each outcome, and how the fetched ones were answered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "their types cover them")]
pub struct Tally {
    pub counts: Counts,
    pub answers: Answers,
}

/// How many fetched URLs had each [`Change`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the variants of `Change` cover them")]
pub struct Changes {
    pub new: u64,
    pub changed: u64,
    pub unchanged: u64,
    pub gone: u64,
}

/// How the fetched URLs of a crawl, or of one host, were answered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Answers {
    /// Those that ended in a 4xx.
    pub client_errors: u64,
    /// Those that ended in a 5xx.
    pub server_errors: u64,
    /// Those that ended in a transient status, such as 429 or 503.
    pub transient: u64,
    /// Those that keep an earlier answer, since their refresh failed.
    pub stale: u64,
    /// Those that led to a login page, or ended in a 401.
    pub logins: u64,
    /// Those that were rendered, and may lack something.
    pub incomplete: u64,
    /// How they compare with the time before.
    pub changes: Changes,
}

impl Answers {
    pub(super) fn add(&mut self, status: Option<u16>, class: u8, urls: u64) {
        let Some(status) = status else { return };
        match status {
            400..500 => self.client_errors += urls,
            500..600 => self.server_errors += urls,
            _ => {}
        }
        let Class { change, is_stale, leads_to_login, is_incomplete, .. } = class.into();
        self.incomplete += if is_incomplete { urls } else { 0 };
        self.logins += if leads_to_login { urls } else { 0 };
        if polite_fetch::protocol::is_transient(status) {
            self.transient += urls;
        } else if is_stale {
            self.stale += urls;
        }
        *match change {
            Change::New => &mut self.changes.new,
            Change::Changed => &mut self.changes.changed,
            Change::Unchanged => &mut self.changes.unchanged,
            Change::Gone => &mut self.changes.gone,
        } += urls;
    }

    pub(super) fn add_entry(&mut self, entry: &crawl_frontier::Entry) {
        if entry.outcome == Outcome::Fetched {
            self.add(entry.status, entry.class, 1);
        }
    }
}
