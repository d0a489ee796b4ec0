//! All that is known of one host.

use std::io::{Read, Write};
use std::sync::Arc;

use flate2::{Compression, read::DeflateDecoder, write::DeflateEncoder};
use host_throttle::{HostState, Timestamp};
use robots_rfc9309::{MAX_SIZE, Robots, Rules};
use url::Url;

use super::robots::Progress;

/// A host keeps robots.txt for this many ports and schemes, and then drops the oldest.
const MAX_ORIGINS: usize = 64;

/// Enough for the parser to see that a file is cut.
pub(super) const ROBOTS_LIMIT: u64 = MAX_SIZE as u64 + 4;

/// A host's pacing state, and the robots.txt of each of its origins.
///
/// Between uses it can rest in a store, as [bytes](Self::to_bytes).
#[derive(Clone, Debug, Default)]
pub struct Host {
    pub(super) pacing: HostState,
    /// By then every request in flight has timed out, so a hold that remains is a dead worker's.
    pub(super) held_until: Timestamp,
    pub(super) origins: Vec<Origin>,
}

#[derive(Clone, Debug)]
pub(super) struct Origin {
    pub(super) key: (bool, u16),
    pub(super) file: Option<Arc<RobotsFile>>,
    /// How far a fetch of the file has come. It is kept here, so that any job can take it up.
    pub(super) progress: Option<Box<Progress>>,
    /// Some job is taking the next step of that fetch.
    pub(super) claimed: bool,
}

#[derive(Debug)]
pub(super) struct RobotsFile {
    pub(super) fetched_at: Timestamp,
    pub(super) status: u16,
    pub(super) from_private: bool,
    /// The file, deflated: it is read again only for sitemaps, or after a rest in a store.
    pub(super) packed: Vec<u8>,
    pub(super) rules: Rules,
}

impl RobotsFile {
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

fn origin_key(url: &Url) -> (bool, u16) {
    (url.scheme() == "https", url.port_or_known_default().unwrap_or_default())
}

impl Host {
    /// Until when the host asked to be left alone.
    pub fn paused_until(&self) -> Timestamp {
        self.pacing.paused_until()
    }

    /// Takes in a pause that was learnt elsewhere. A longer one stays.
    pub fn pause(&mut self, until: Timestamp) {
        self.pacing = self.pacing.pause(until);
    }

    /// Takes over from a holder that vanished: nothing is in flight, and the host waits one
    /// interval from `now`.
    pub fn recover(&mut self, now: Timestamp) {
        self.pacing = self.pacing.recover(now);
        self.origins.iter_mut().for_each(|origin| origin.claimed = false);
    }

    /// Forgets that a robots.txt was found unreachable before `time`, so that it is asked again.
    pub fn forget_unreachable(&mut self, time: Timestamp) {
        for origin in &mut self.origins {
            origin
                .progress
                .take_if(|p| matches!(**p, Progress::Unreachable { since, .. } if since < time));
        }
    }

    /// The sitemaps that the robots.txt of `url`'s origin names, and whether that file came from
    /// a private address. `None` until the file is known.
    pub fn sitemaps(&self, url: &Url) -> Option<(Vec<Url>, bool)> {
        let origin = self.origins.iter().find(|origin| origin.key == origin_key(url))?;
        let file = origin.file.as_deref()?;
        let body = RobotsFile::unpack(&file.packed)?;
        let base = url.join("/").ok()?;
        let sitemaps =
            Robots::parse(&body).sitemaps().filter_map(|map| map.resolve(&base).ok()).collect();
        Some((sitemaps, file.from_private))
    }

    pub(super) fn origin(&mut self, url: &Url) -> &mut Origin {
        let key = origin_key(url);
        let place = self.origins.iter().position(|origin| origin.key == key).unwrap_or_else(|| {
            if self.origins.len() >= MAX_ORIGINS {
                self.origins.remove(0);
            }
            self.origins.reserve_exact(1);
            self.origins.push(Origin { key, file: None, progress: None, claimed: false });
            self.origins.len() - 1
        });
        &mut self.origins[place]
    }

    /// Pacing is by host, so the slowest of its origins holds.
    pub(super) fn update_crawl_delay(&mut self) {
        let delay = self.files().filter_map(|file| file.rules.interval()).max();
        self.pacing = self.pacing.with_crawl_delay(delay.unwrap_or_default());
    }

    /// Recovers the host if whoever holds it has run out of time.
    pub(crate) fn lapse(&mut self, now: Timestamp) {
        let held = self.pacing.in_flight() > 0 || self.origins.iter().any(|o| o.claimed);
        if held && now > self.held_until {
            self.recover(self.held_until);
        }
    }

    pub(crate) fn forget_robots(&mut self) {
        self.origins = Vec::new();
    }

    /// About how much memory it takes.
    pub(crate) fn weight(&self) -> usize {
        let rules =
            |rules: &Rules| rules.iter().map(|rule| 40 + rule.pattern().len()).sum::<usize>();
        300 + self.files().map(|file| 300 + file.packed.len() + rules(&file.rules)).sum::<usize>()
    }

    pub(super) fn files(&self) -> impl Iterator<Item = &Arc<RobotsFile>> {
        self.origins.iter().filter_map(|origin| origin.file.as_ref())
    }
}
