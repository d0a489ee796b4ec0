//! A URL's way through the frontier: found, queued, visited.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

/// The host under which a URL is queued: its name, whatever the scheme or port. The URL must be
/// normalised and free of credentials.
pub fn host_of(url: &str) -> &str {
    // The scheme is so short that a plain loop beats a search.
    let start = url.bytes().position(|byte| byte == b'/').map_or(0, |at| at + 2);
    let rest = url.get(start..).unwrap_or_default();
    let end = match rest.starts_with('[') {
        true => rest.find(']').map(|at| at + 1),
        false => rest.bytes().position(|byte| matches!(byte, b'/' | b':' | b'?')),
    };
    let host = &rest[..end.unwrap_or(rest.len())];
    host.strip_suffix('.').unwrap_or(host)
}

/// What became of a URL. It displays in lower case.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Outcome {
    /// It waits for its turn.
    #[default]
    Queued,
    /// The crawl does not want it.
    Skipped,
    /// robots.txt forbids it.
    Blocked,
    /// It got no answer, after all attempts.
    Failed,
    /// It got a final answer, with any status.
    Fetched,
}

impl Outcome {
    /// In the order of their stored numbers.
    pub(crate) const ALL: [Self; 5] =
        [Self::Queued, Self::Skipped, Self::Blocked, Self::Failed, Self::Fetched];

    /// Whether it counts against a page limit.
    pub fn is_page(self) -> bool {
        matches!(self, Self::Fetched | Self::Failed)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["queued", "skipped", "blocked", "failed", "fetched"][*self as usize])
    }
}

/// A URL that was found.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Link {
    /// Normalised, without fragment or credentials.
    pub url: String,
    /// Its distance from a seed.
    pub depth: u32,
    /// The crawler's own bits, which come back with the URL.
    pub tag: u32,
    /// Why it is not to be queued, if so. A later link to it may still queue it.
    pub skip: Option<Cow<'static, str>>,
    /// The reason to skip it lies in the page that links to it, so that no wider scope and no
    /// shorter path admits it.
    pub unfollowed: bool,
    /// The page marks it `rel=nofollow`. The link graph keeps that, and nothing else heeds it.
    pub rel_nofollow: bool,
    /// It goes behind all of its host's other URLs, unless some link to it does not say so. If its
    /// [`Visit`] skips it, it is *left*: a link that does not say so queues it again, even one that
    /// came while it was handed out.
    pub is_last: bool,
    /// Why it would end as [blocked](Outcome::Blocked), if that is known already. A store may then record
    /// it so at once, in place of queueing it.
    pub forbidden: Option<Arc<str>>,
}

impl Link {
    /// A link to be queued.
    pub fn new(url: impl Into<String>, depth: u32) -> Self {
        Self {
            url: url.into(),
            depth,
            tag: 0,
            skip: None,
            unfollowed: false,
            rel_nofollow: false,
            is_last: false,
            forbidden: None,
        }
    }
}

/// A URL that a lease hands out.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Queued {
    /// As in its [`Link`].
    pub url: String,
    /// As in its [`Link`].
    pub depth: u32,
    /// As in its [`Link`].
    pub tag: u32,
    /// As in its [`Link`]. A store need not know yet of a later link that does not say so.
    pub is_last: bool,
    /// The page that led to it.
    pub referrer: Option<String>,
    /// How many attempts it has cost.
    pub attempts: u32,
    /// The time that it was last postponed to.
    pub not_before: SystemTime,
    /// The [details](Visit::details) of an earlier visit, if it is asked for again.
    pub previous: Vec<u8>,
    /// The store's own handle on it.
    pub key: Vec<u8>,
}

impl Queued {
    /// A URL that has not been tried.
    pub fn new(url: impl Into<String>, depth: u32) -> Self {
        Self {
            url: url.into(),
            depth,
            tag: 0,
            is_last: false,
            referrer: None,
            attempts: 0,
            not_before: UNIX_EPOCH,
            previous: Vec::new(),
            key: Vec::new(),
        }
    }
}

/// A URL that is done with, and its links.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Visit {
    /// The URL as it was handed out, with its attempts brought up to date.
    pub queued: Queued,
    /// How it ended.
    pub outcome: Outcome,
    /// When it ended.
    pub at: SystemTime,
    /// The status of its answer.
    pub status: Option<u16>,
    /// Why it ended so, in the crawler's own encoding.
    pub reason: Option<String>,
    /// The crawler's own record of it.
    pub details: Vec<u8>,
    /// The crawler's own bits, by which a folder counts its fetched URLs.
    pub class: u8,
    /// Each of its links, once.
    pub links: Vec<Link>,
    /// The links of its earlier visit stand, since there is no new body.
    pub keeps_links: bool,
}

impl Visit {
    /// A visit that found no links.
    pub fn new(queued: Queued, outcome: Outcome, at: SystemTime) -> Self {
        Self {
            queued,
            outcome,
            at,
            status: None,
            reason: None,
            details: Vec::new(),
            class: 0,
            links: Vec::new(),
            keeps_links: false,
        }
    }

    /// Whether its URL is [left](Link::is_last).
    pub(crate) fn is_left(&self) -> bool {
        self.queued.is_last && self.outcome == Outcome::Skipped
    }
}
