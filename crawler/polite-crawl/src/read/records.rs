//! What a reader returns. Each serialises to the record that the command prints.

use std::fmt::Display;
use std::time::SystemTime;

use crawl_frontier::{Entry, Outcome};
use polite_fetch::Purposes;
use serde::{Serialize, Serializer};

use super::tally::Answers;
use crate::page::{Change, Details, Reserved};
use crate::{Counts, Reason};

fn text<S: Serializer>(value: &impl Display, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(value)
}

fn date<S: Serializer>(time: &Option<SystemTime>, serializer: S) -> Result<S::Ok, S::Error> {
    time.map(|time| humantime::format_rfc3339_millis(time).to_string()).serialize(serializer)
}

fn word<S: Serializer>(reason: &Option<Reason>, serializer: S) -> Result<S::Ok, S::Error> {
    reason.as_ref().map(Reason::cause).serialize(serializer)
}

fn exact_date<S: Serializer>(time: &SystemTime, serializer: S) -> Result<S::Ok, S::Error> {
    date(&Some(*time), serializer)
}

/// What became of a URL.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct PageRecord {
    /// Normalised, without fragment or credentials.
    pub url: String,
    /// How it ended, if it has.
    #[serde(serialize_with = "text")]
    pub outcome: Outcome,
    /// The status of its answer. After a 304 or a refresh that failed, or while a refresh has it
    /// queued or skipped, this and what follows describe the earlier answer.
    pub status: Option<u16>,
    /// The `Content-Type` of its answer, as written. Of several, the one that counts.
    pub content_type: Option<String>,
    /// The title of an HTML page.
    pub title: Option<String>,
    /// Its distance from a seed.
    pub depth: u32,
    /// The page that led to it.
    pub referrer: Option<String>,
    /// Why it or its refresh failed, or what was wrong with its redirect or its sitemap.
    pub error: Option<String>,
    /// How it compares with the time before, if it was fetched.
    pub change: Option<Change>,
    /// Why it is blocked, skipped or still queued.
    pub reason: Option<String>,
    /// How often it was tried.
    pub attempts: u32,
    /// The length of its decoded body.
    pub bytes: Option<u64>,
    /// Where it redirects to.
    pub redirect: Option<String>,
    /// It asks that its links be not followed.
    pub nofollow: bool,
    /// It asks to be left out of search results.
    pub noindex: bool,
    /// It asks that no stored copy be shown.
    pub noarchive: bool,
    /// When it ended.
    #[serde(serialize_with = "date")]
    pub time: Option<SystemTime>,
    /// The purposes that its site refused when it was asked for, whichever were stated.
    pub reserved: Purposes,
    /// Whether `reserved` takes in `tdmrep.json`, which is read only if a purpose calls for it.
    #[serde(skip)]
    pub asked_tdmrep: bool,
    /// What its `error` or its `reason` says. It is serialised as its [word](Reason::cause).
    #[serde(serialize_with = "word")]
    pub cause: Option<Reason>,
    /// A browser has shown it.
    pub rendered: bool,
}

impl PageRecord {
    pub(super) fn new(entry: Entry) -> crate::Result<Self> {
        let fetched = entry.outcome == Outcome::Fetched;
        // Until a refresh has asked again, the answer before it stands.
        let stands = !matches!(entry.outcome, Outcome::Failed | Outcome::Blocked);
        let details = Details::or_blank(&entry.details)?;
        let Reserved { latest, in_copy, asked_tdmrep, .. } = details.reserved;
        let reserved = latest | in_copy.filter(|_| stands).unwrap_or_default();
        let known =
            Some(details).filter(|details| stands && entry.status.is_some() && details.status != 0);
        let (change, bytes) = known.as_ref().map(|details| (details.change, details.size)).unzip();
        let Details { content_type, title, redirect, nofollow, noindex, noarchive, dom, .. } =
            known.unwrap_or_default();
        let page = Self {
            url: entry.url,
            outcome: entry.outcome,
            status: entry.status.filter(|_| stands),
            content_type,
            title,
            depth: entry.depth,
            referrer: entry.referrer,
            error: None,
            change: change.filter(|_| fetched),
            reason: None,
            attempts: entry.attempts,
            bytes,
            redirect,
            nofollow,
            noindex,
            noarchive,
            reserved,
            asked_tdmrep,
            time: entry.at.filter(|_| entry.outcome != Outcome::Queued),
            cause: None,
            rendered: dom.is_some(),
        };
        Ok(page.because(entry.reason.map(Reason::restore)))
    }

    /// Replaces its cause and its sentence, if there is another.
    pub(super) fn because(mut self, cause: Option<Reason>) -> Self {
        self.cause = cause.or(self.cause);
        let sentence = if self.outcome.is_page() { &mut self.error } else { &mut self.reason };
        *sentence = self.cause.as_ref().map(Reason::to_string);
        self
    }

    /// Whether it failed, or ended in a 4xx or a 5xx.
    pub fn is_broken(&self) -> bool {
        self.outcome == Outcome::Failed || self.status.is_some_and(|status| status >= 400)
    }
}

/// One answer in a page's [history](crate::Reader::history).
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct VersionRecord {
    /// Its number, from 1.
    pub version: u32,
    /// When it came.
    #[serde(serialize_with = "exact_date")]
    pub time: SystemTime,
    /// Its status. For a 304, that of the answer which it confirmed.
    pub status: u16,
    /// How it compares with the version before.
    pub change: Change,
    /// The length of its decoded body.
    pub bytes: u64,
}

/// One version of a page, with its body.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Version {
    /// Its number, from 1.
    pub version: u32,
    /// When it came.
    pub time: SystemTime,
    /// As in its [`VersionRecord`].
    pub status: u16,
    /// The `Content-Type` that came with its body.
    pub content_type: Option<String>,
    /// Where it redirects to.
    pub redirect: Option<String>,
    /// The decoded body.
    pub body: Vec<u8>,
    /// What a browser has shown of it, as HTML, if it was rendered. A route has this, and an empty body.
    pub dom: Option<Vec<u8>>,
}

impl Version {
    /// What a reader sees, and its type: the DOM if there is one, and else the body.
    pub fn shown(&self) -> (&[u8], Option<&str>) {
        match &self.dom {
            Some(dom) => (dom, Some(crate::page::DOM_TYPE)),
            None => (&self.body, self.content_type.as_deref()),
        }
    }
}

/// A page that has changed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Revision {
    /// Its URL.
    pub url: String,
    /// Whether it is new, changed or gone.
    pub change: Change,
    /// The version before, unless it is new, and the one after. `None` if one of them was not archived.
    pub versions: Option<(Option<Version>, Version)>,
}

/// What the last refresh has left undone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Unchecked {
    /// The pages that it could not check.
    pub pages: u64,
    /// A site or a lost login cut it short, or it was stopped or is still running.
    pub is_cut_short: bool,
}

/// A link, a redirect or an entry of a sitemap.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LinkRecord {
    /// The page that has it.
    pub from: String,
    /// Where it leads, in scope or not.
    pub to: String,
    /// The page says `nofollow`, or a hook dropped the link.
    pub nofollow: bool,
    /// Each of the page's links to this URL says `rel=nofollow`. It is followed all the same.
    pub rel_nofollow: bool,
}

/// A host's share of a crawl.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct HostRecord {
    /// Its name.
    pub host: String,
    /// Its URLs.
    pub counts: Counts,
    /// How those that were fetched were answered.
    pub answers: Answers,
}
