//! What is known of one origin's robots.txt, or of its `tdmrep.json`.

use std::io::{Read, Write};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use flate2::{Compression, read::DeflateDecoder, write::DeflateEncoder};
use host_throttle::Timestamp;
use http::StatusCode;
use robots_rfc9309::{MAX_AGE, MAX_SIZE, Robots};
use serde::{Deserialize, Serialize};
use url::{Position, Url};

use crate::consent::TdmRep;
use crate::{
    Blocked, Error, Fault, Permissions, Purposes, Reservations, Response, SiteFile, Unreachable,
};

/// Enough for the parser to see that a file is cut.
pub(super) const ROBOTS_LIMIT: u64 = MAX_SIZE as u64 + 4;

/// How long an unreachable robots.txt is remembered, so that it is not asked once for each URL.
pub(super) const UNREACHABLE_FOR: Duration = Duration::from_secs(5 * 60);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Origin {
    pub(super) key: OriginKey,
    pub(super) kind: SiteFile,
    pub(super) file: Option<Arc<RobotsFile>>,
    /// How far a fetch of the file has come. It is kept here, so that any job can take it up.
    pub(super) progress: Option<Box<Progress>>,
    /// Some job is taking the next step of that fetch.
    pub(super) claimed: bool,
    pub(super) trust: Trust,
}

/// Whether the file can be relied on until it expires.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Trust {
    Sound,
    /// It must be asked for again, since a refresh has begun.
    Stale,
    /// Likewise, since an outage has ended.
    Shaken,
    /// It has rules, and the last answer was no robots.txt. That may be an outage's, so it stays.
    Disputed,
    /// The host has served a page since. If the next answer is no robots.txt either, it goes.
    ToConfirm,
}

impl Trust {
    /// After a good answer, which may have ended an outage.
    pub(super) fn after_page(self, was_down: bool, is_as_usual: bool) -> Self {
        match self {
            Self::Disputed if is_as_usual => Self::ToConfirm,
            Self::Sound if was_down => Self::Shaken,
            other => other,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct OriginKey {
    pub(super) is_https: bool,
    pub(super) port: u16,
}

/// What an origin's robots.txt means for a URL now.
pub(super) enum Standing<'a> {
    Rules(&'a RobotsFile),
    Unreachable(Unreachable),
    /// It must be fetched first.
    Unknown,
}

impl Origin {
    pub(super) fn new(key: OriginKey, kind: SiteFile) -> Self {
        Self { key, kind, file: None, progress: None, claimed: false, trust: Trust::Sound }
    }

    /// Takes in an answer for robots.txt. One that is no such file must not drop rules on its own word.
    pub(super) fn learn(&mut self, new: Arc<RobotsFile>) {
        self.progress = None;
        let has_rules = |old: &&mut Arc<RobotsFile>| !old.permissions.is_empty();
        let is_disputed = self.trust != Trust::ToConfirm && !new.is_a(self.kind);
        let Some(old) = self.file.as_mut().filter(has_rules).filter(|_| is_disputed) else {
            (self.file, self.trust) = (Some(new), Trust::Sound);
            return;
        };
        Arc::make_mut(old).fetched_at = new.fetched_at;
        // No page could ever show that a host works which forbids them all.
        let forbids_all = !old.permissions.rules().allows("/");
        self.trust = if forbids_all { Trust::ToConfirm } else { Trust::Disputed };
    }

    pub(super) fn standing(&self, now: Timestamp) -> Standing<'_> {
        let holds = matches!(self.trust, Trust::Sound | Trust::Disputed);
        match (self.file.as_deref(), self.progress.as_deref()) {
            (Some(file), _) if holds && now < file.fetched_at + MAX_AGE => Standing::Rules(file),
            (expired, Some(Progress::Unreachable { since, fault }))
                if !self.claimed && now < *since + UNREACHABLE_FOR =>
            {
                let until = *since + UNREACHABLE_FOR;
                let why = || Unreachable { fault: fault.clone(), until, file: Some(self.kind) };
                expired.map_or_else(|| Standing::Unreachable(why()), Standing::Rules)
            }
            _ => Standing::Unknown,
        }
    }

    pub(super) fn rewind(&mut self, by: Duration) {
        if let Some(file) = self.file.as_mut().map(Arc::make_mut) {
            file.fetched_at = file.fetched_at - by;
        }
        if let Some(
            Progress::Next(Hop { not_before: time, .. })
            | Progress::Unreachable { since: time, .. },
        ) = self.progress.as_deref_mut()
        {
            *time = *time - by;
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct RobotsFile {
    pub(super) fetched_at: Timestamp,
    pub(super) status: u16,
    pub(super) from_private: bool,
    /// The file, deflated: it is read again only for sitemaps, or after a rest in a store.
    pub(super) packed: Bytes,
    /// The crawler may have another name when the file is restored.
    #[serde(skip)]
    pub(super) permissions: Permissions,
}

impl RobotsFile {
    pub(super) fn forbids(&self, url: &Url, purposes: Purposes) -> Option<Blocked> {
        self.permissions.forbids(&url[Position::BeforePath..], purposes)
    }

    /// False for an error, and for a body that is no such file, as a page or nothing.
    fn is_a(&self, kind: SiteFile) -> bool {
        let has_its_form = |body: Vec<u8>| match kind {
            SiteFile::Robots => !Robots::parse(&body).agents().is_empty(),
            SiteFile::TdmRep => TdmRep::parse(&body).is_some(),
        };
        self.status < 300
            && (!self.permissions.is_empty()
                || Self::unpack(&self.packed).is_some_and(has_its_form))
    }

    pub(super) fn reservations(&self, url: &Url) -> Reservations {
        self.permissions.reservations(&url[Position::BeforePath..])
    }

    pub(super) fn to_response(&self) -> Response {
        let body = Self::unpack(&self.packed).unwrap_or_default();
        let status = StatusCode::from_u16(self.status).unwrap_or_default();
        Response { status, size: body.len() as u64, body: body.into(), ..Response::default() }
    }

    pub(super) fn pack(body: &[u8]) -> Vec<u8> {
        if body.is_empty() {
            return Vec::new();
        }
        // Setting up a compressor costs more than a whole request, and saves little on a small
        // file. That goes into one stored block (RFC 1951, 3.2.4).
        if let Ok(length @ ..=1024) = u16::try_from(body.len()) {
            return [&[1][..], &length.to_le_bytes(), &(!length).to_le_bytes(), body].concat();
        }
        let mut encoder = DeflateEncoder::new(Vec::new(), Compression::fast());
        // Writing to memory cannot fail.
        let mut packed =
            encoder.write_all(body).and_then(|()| encoder.finish()).unwrap_or_default();
        packed.shrink_to_fit();
        packed
    }

    pub(super) fn unpack(packed: &[u8]) -> Option<Vec<u8>> {
        let mut body = Vec::new();
        if !packed.is_empty() {
            DeflateDecoder::new(packed).take(ROBOTS_LIMIT).read_to_end(&mut body).ok()?;
        }
        Some(body)
    }
}

/// An origin's robots.txt apart from its host, for judging many URLs without a job for each.
#[derive(Clone, Debug)]
pub struct KnownRules(pub(super) Arc<RobotsFile>);

impl KnownRules {
    /// The `Disallow` that would block a job for this path and query.
    pub fn forbids(&self, path: &str) -> Option<Blocked> {
        self.0.permissions.forbids(path, Purposes::default())
    }
}

/// The next request on the way to a robots.txt.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Hop {
    pub(super) url: Url,
    pub(super) hops: u32,
    /// Those that have failed.
    pub(super) attempts: u32,
    pub(super) not_before: Timestamp,
    /// Whether a `Retry-After` set that time.
    pub(super) asked_for: bool,
    /// False once a public host has redirected.
    pub(super) allow_private: bool,
    /// It repeats a request that was never processed.
    #[serde(skip)]
    pub(super) is_repeat: bool,
}

impl Hop {
    /// The request for a file of `url`'s origin.
    pub(super) fn first(url: &Url, kind: SiteFile) -> Self {
        let mut url = url.clone();
        url.set_query(None);
        url.set_path(kind.path());
        let not_before = Timestamp::ZERO;
        Self {
            url,
            hops: 0,
            attempts: 0,
            not_before,
            asked_for: false,
            is_repeat: false,
            allow_private: true,
        }
    }
}

/// Where the fetch of a robots.txt stands.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Progress {
    Next(Hop),
    Unreachable {
        since: Timestamp,
        fault: Fault,
    },
    // The rest are passed on, and never kept.
    #[serde(skip)]
    Known(Arc<RobotsFile>),
    /// The job may not reach the origin. That says nothing about the origin, so nothing is kept.
    #[serde(skip)]
    Refused(Error),
}
