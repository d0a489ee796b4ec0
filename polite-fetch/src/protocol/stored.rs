//! A host at rest: a version byte, then the fields below in the postcard format.
//!
//! Each later release adds a part of its own behind those, since postcard cannot grow a struct. So
//! old bytes read as new, and an old reader passes over the rest.

use std::sync::Arc;

use host_throttle::{HostState, Latency, Streak, Timestamp};
use serde::{Deserialize, Serialize};

use super::health::Health;
use super::host::Host;
use super::origin::{Hop, Origin, Progress, RobotsFile};
use super::policy::Policy;
use crate::{Error, ErrorKind};

const VERSION: u8 = 1;

#[derive(Serialize, Deserialize)]
struct StoredHost<'a> {
    pacing: &'a [u8],
    held_until: u64,
    #[serde(borrow)]
    origins: Vec<StoredOrigin<'a>>,
}

#[derive(Serialize, Deserialize)]
struct StoredOrigin<'a> {
    https_and_port: (bool, u16),
    #[serde(borrow)]
    file: Option<StoredFile<'a>>,
    progress: Option<StoredProgress<'a>>,
    claimed: bool,
}

#[derive(Serialize, Deserialize)]
struct StoredFile<'a> {
    fetched_at: u64,
    status: u16,
    from_private: bool,
    packed: &'a [u8],
}

#[derive(Serialize, Deserialize)]
enum StoredProgress<'a> {
    Next {
        url: &'a str,
        hops: u32,
        attempts: u32,
        not_before: u64,
        asked_for: bool,
        allow_private: bool,
    },
    Unreachable {
        since: u64,
        cause: &'a str,
    },
}

/// The second part.
#[derive(Default, Serialize, Deserialize)]
struct StoredHealth {
    recoveries: u64,
    updated: u64,
    streak: [u8; Streak::BYTES],
    cause: String,
    is_refusing: bool,
    probed_last: bool,
    is_down: bool,
    good_pages: Vec<(String, bool)>,
    suspects: Vec<String>,
    forgiven: Vec<String>,
    began_outages: Vec<(String, u8)>,
    latency: [u8; Latency::BYTES],
    rests_until: u64,
    quota: Option<(u64, u64)>,
    is_rationed: bool,
}

impl StoredHealth {
    fn of(host: &Host) -> Self {
        let health = host.health.clone();
        Self {
            recoveries: host.recoveries,
            updated: host.updated.as_micros(),
            streak: health.streak.to_bytes(),
            cause: health.cause,
            is_refusing: health.is_refusing,
            probed_last: health.probed_last,
            is_down: health.is_down,
            good_pages: health.good_pages,
            suspects: health.suspects,
            forgiven: health.forgiven,
            began_outages: health.began_outages,
            latency: health.latency.to_bytes(),
            rests_until: health.rests_until.as_micros(),
            quota: health.quota.map(|(remaining, stated)| (remaining, stated.as_micros())),
            is_rationed: health.is_rationed,
        }
    }

    /// A host that has only this part.
    fn restore(self) -> Host {
        let health = Health {
            streak: Streak::from_bytes(&self.streak),
            cause: self.cause,
            is_refusing: self.is_refusing,
            probed_last: self.probed_last,
            is_down: self.is_down,
            good_pages: self.good_pages,
            suspects: self.suspects,
            forgiven: self.forgiven,
            began_outages: self.began_outages,
            latency: Latency::from_bytes(&self.latency),
            rests_until: Timestamp::from_micros(self.rests_until),
            quota: self
                .quota
                .map(|(remaining, stated)| (remaining, Timestamp::from_micros(stated))),
            is_rationed: self.is_rationed,
        };
        let updated = Timestamp::from_micros(self.updated);
        Host { recoveries: self.recoveries, health, updated, ..Host::default() }
    }
}

impl Host {
    /// A form for storage, which [`Policy::restore`] of every later version will read.
    pub fn to_bytes(&self) -> Vec<u8> {
        let pacing = self.pacing.to_bytes();
        let origins: Vec<StoredOrigin<'_>> = self.origins.iter().map(StoredOrigin::of).collect();
        let stored =
            StoredHost { pacing: &pacing, held_until: self.held_until.as_micros(), origins };
        // Writing to memory cannot fail.
        postcard::to_extend(&(stored, StoredHealth::of(self)), vec![VERSION]).unwrap_or_default()
    }
}

impl<'a> StoredOrigin<'a> {
    fn of(origin: &'a Origin) -> Self {
        let file = origin.file.as_deref().map(|file| StoredFile {
            fetched_at: file.fetched_at.as_micros(),
            status: file.status,
            from_private: file.from_private,
            packed: &file.packed,
        });
        let progress = origin.progress.as_deref().and_then(|progress| match progress {
            Progress::Next(hop) => Some(StoredProgress::Next {
                url: hop.url.as_str(),
                hops: hop.hops,
                attempts: hop.attempts,
                not_before: hop.not_before.as_micros(),
                asked_for: hop.asked_for,
                allow_private: hop.allow_private,
            }),
            Progress::Unreachable { since, cause } => {
                Some(StoredProgress::Unreachable { since: since.as_micros(), cause })
            }
            Progress::Known(_) | Progress::Refused(_) => None,
        });
        Self { https_and_port: origin.key, file, progress, claimed: origin.claimed }
    }
}

impl Policy {
    /// Reads what [`Host::to_bytes`] wrote, and compiles its robots.txt for this crawler. No bytes
    /// make a host that was never asked.
    ///
    /// # Errors
    /// If the bytes are damaged, or come from a later version.
    pub fn restore(&self, bytes: &[u8]) -> Result<Host, Error> {
        self.restore_beside(bytes, &Host::default())
    }

    /// Takes the compiled rules from `known` where they are the same.
    pub(crate) fn restore_beside(&self, bytes: &[u8], known: &Host) -> Result<Host, Error> {
        let host = match bytes {
            [] => Some(Host::default()),
            [VERSION, rest @ ..] => self.host(rest, known),
            _ => None,
        };
        let message = "a host's stored state is damaged, or comes from a later version";
        host.ok_or_else(|| Error::new(ErrorKind::Store, message))
    }

    fn host(&self, bytes: &[u8], known: &Host) -> Option<Host> {
        let (stored, added) = postcard::take_from_bytes::<StoredHost<'_>>(bytes).ok()?;
        let second = if added.is_empty() {
            StoredHealth::default()
        } else {
            postcard::from_bytes(added).ok()?
        };
        let mut host = Host {
            pacing: HostState::from_bytes(stored.pacing.try_into().ok()?),
            held_until: Timestamp::from_micros(stored.held_until),
            origins: Vec::with_capacity(stored.origins.len()),
            ..second.restore()
        };
        for StoredOrigin { https_and_port, file, progress, claimed } in stored.origins {
            // The first release took a proxy's 407 for the site's answer.
            let file = match file.filter(|file| file.status != 407) {
                Some(file) => Some(self.file(&file, known)?),
                None => None,
            };
            let progress = match progress {
                Some(progress) => Some(Box::new(progress.restore()?)),
                None => None,
            };
            host.origins.push(Origin { key: https_and_port, file, progress, claimed });
        }
        // The crawler may have another name by now.
        host.update_crawl_delay();
        Some(host)
    }

    fn file(&self, stored: &StoredFile<'_>, known: &Host) -> Option<Arc<RobotsFile>> {
        let StoredFile { status, from_private, packed, .. } = *stored;
        let fetched_at = Timestamp::from_micros(stored.fetched_at);
        if let Some(file) = known.files().find(|f| f.fetched_at == fetched_at && f.packed == packed)
        {
            return Some(Arc::clone(file));
        }
        let file =
            RobotsFile::compile(&RobotsFile::unpack(packed)?, packed.into(), self.product_token());
        Some(Arc::new(RobotsFile { fetched_at, status, from_private, ..file }))
    }
}

impl StoredProgress<'_> {
    fn restore(self) -> Option<Progress> {
        Some(match self {
            Self::Next { url, hops, attempts, not_before, asked_for, allow_private } => {
                let not_before = Timestamp::from_micros(not_before);
                Progress::Next(Hop {
                    url: url.parse().ok()?,
                    hops,
                    attempts,
                    not_before,
                    asked_for,
                    allow_private,
                    is_repeat: false,
                })
            }
            Self::Unreachable { since, cause } => {
                Progress::Unreachable { since: Timestamp::from_micros(since), cause: cause.into() }
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::Fetcher;

    /// A host with its second part, in an outage. Never change these bytes.
    const WITH_SECOND_PART: &[u8] = b"\
        \x01\x28\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\
        \0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\
        \x02\xA8\x46\x06\0\0\0\0\0\0\0\xE8\x03\0\0\0\0\0\0\
        \x80\x84\x1E\0\0\0\0\0\x40\x1F\0\0\0\0\0\0\
        \x03403\x01\0\x01\
        \x01\x12http://a.test/good\x01\
        \x01\x15http://a.test/suspect\
        \x01\x16http://a.test/forgiven\
        \x01\x13http://a.test/first\x02\
        \x2C\x01\x2C\x01\x2C\x01\x2C\x01\x2C\x01\0\0\0\0\0\0\0\0\
        \x90\x4E\x01\x07\x88\x27\x01";

    #[test]
    fn the_second_part_is_as_it_was_released() {
        let policy = Fetcher::builder("mybot/1").build_policy().unwrap();
        let host = policy.restore(WITH_SECOND_PART).unwrap();
        let at = Timestamp::from_micros;
        assert_eq!((host.recoveries, host.updated), (2, at(9_000)));

        let Health { streak, mut latency, .. } = host.health;
        assert_eq!((streak.failures(), streak.began()), (6, at(1_000)));
        assert_eq!((streak.backoff(), streak.ready_at()), (Duration::from_secs(2), at(2_008_000)));
        let wanted = Health {
            streak,
            cause: "403".into(),
            is_refusing: true,
            probed_last: false,
            is_down: true,
            good_pages: vec![("http://a.test/good".into(), true)],
            suspects: vec!["http://a.test/suspect".into()],
            forgiven: vec!["http://a.test/forgiven".into()],
            began_outages: vec![("http://a.test/first".into(), 2)],
            latency,
            rests_until: at(10_000),
            quota: Some((7, at(5_000))),
            is_rationed: true,
        };
        assert_eq!(host.health, wanted);
        assert!(host.to_bytes().starts_with(WITH_SECOND_PART));

        // Its answers took 300 ms, and a rest is owed for over four times as much.
        assert!(latency.record(Duration::from_millis(1_200)).is_none());
        assert!(latency.record(Duration::from_millis(1_201)).is_some());
    }
}
