//! What is known of one origin's robots.txt.

use std::io::{Read, Write};
use std::sync::Arc;
use std::time::Duration;

use flate2::{Compression, read::DeflateDecoder, write::DeflateEncoder};
use host_throttle::Timestamp;
use http::StatusCode;
use robots_rfc9309::{MAX_AGE, MAX_SIZE, Robots, Rules};
use url::{Position, Url};

use crate::consent::Line;
use crate::fetched::Place;
use crate::{Blocked, Error, Purposes, Reservations, Response, Unreachable};

/// Enough for the parser to see that a file is cut.
pub(super) const ROBOTS_LIMIT: u64 = MAX_SIZE as u64 + 4;

/// How long an unreachable robots.txt is remembered, so that it is not asked once for each URL.
pub(super) const UNREACHABLE_FOR: Duration = Duration::from_secs(5 * 60);

#[derive(Clone, Debug)]
pub(super) struct Origin {
    pub(super) key: (bool, u16),
    pub(super) file: Option<Arc<RobotsFile>>,
    /// How far a fetch of the file has come. It is kept here, so that any job can take it up.
    pub(super) progress: Option<Box<Progress>>,
    /// Some job is taking the next step of that fetch.
    pub(super) claimed: bool,
}

/// What an origin's robots.txt means for a URL now.
pub(super) enum Standing<'a> {
    Rules(&'a RobotsFile),
    Unreachable(Unreachable),
    /// It must be fetched first.
    Unknown,
}

impl Origin {
    pub(super) fn standing(&self, now: Timestamp) -> Standing<'_> {
        match (self.file.as_deref(), self.progress.as_deref()) {
            (Some(file), _) if now < file.fetched_at + MAX_AGE => Standing::Rules(file),
            (expired, Some(Progress::Unreachable { since, cause }))
                if !self.claimed && now < *since + UNREACHABLE_FOR =>
            {
                let until = *since + UNREACHABLE_FOR;
                let why = || Unreachable { cause: cause.clone(), until, for_host: false };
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

#[derive(Clone, Debug)]
pub(super) struct RobotsFile {
    pub(super) fetched_at: Timestamp,
    pub(super) status: u16,
    pub(super) from_private: bool,
    /// The file, deflated: it is read again only for sitemaps, or after a rest in a store.
    pub(super) packed: Vec<u8>,
    pub(super) rules: Rules,
    pub(super) preferences: Vec<Line>,
}

impl RobotsFile {
    /// Compiles `body` for one crawler. It is still to be told where and when it came from.
    pub(super) fn compile(body: &[u8], packed: Vec<u8>, product_token: &str) -> Self {
        let robots = Robots::parse(body);
        Self {
            fetched_at: Timestamp::ZERO,
            status: 0,
            from_private: false,
            packed,
            rules: robots.for_agent(product_token),
            preferences: Line::all(&robots, product_token),
        }
    }

    /// The rule that forbids `url`, or the line that refuses one of `purposes` for it.
    pub(super) fn forbids(&self, url: &Url, purposes: Purposes) -> Option<Blocked> {
        let verdict = self.rules.verdict(&url[Position::BeforePath..]);
        match verdict.rule().filter(|rule| !rule.is_allow()) {
            Some(rule) => Some(Blocked {
                line: rule.line(),
                text: rule.text().into_owned(),
                place: Place::Robots,
                reserved: Purposes::default(),
            }),
            None if purposes.is_empty() => None,
            None => self.reservations(url).refusal(purposes),
        }
    }

    pub(super) fn reservations(&self, url: &Url) -> Reservations {
        Reservations::in_robots(&self.preferences, &url[Position::BeforePath..])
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

/// The next request on the way to a robots.txt.
#[derive(Clone, Debug)]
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
    /// It repeats a request that was never processed. This is not stored.
    pub(super) is_repeat: bool,
}

impl Hop {
    /// The request for the robots.txt of `url`'s origin.
    pub(super) fn first(url: &Url) -> Self {
        let mut url = url.clone();
        url.set_query(None);
        url.set_path("/robots.txt");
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
#[derive(Clone, Debug)]
pub(super) enum Progress {
    Next(Hop),
    Known(Arc<RobotsFile>),
    Unreachable {
        since: Timestamp,
        cause: String,
    },
    /// The job may not reach the origin. That says nothing about the origin, so nothing is kept.
    Refused(Error),
}
