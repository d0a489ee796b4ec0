//! A host at rest: a version byte, and then [`StoredHost`] in the postcard format.

use std::borrow::Cow;
use std::sync::Arc;

use bytes::Bytes;
use host_throttle::{HostState, Timestamp};
use robots_rfc9309::Robots;
use serde::{Deserialize, Serialize};

use super::health::Health;
use super::host::Host;
use super::origin::{Origin, RobotsFile};
use super::policy::Policy;
use super::version1;
use crate::{Error, ErrorKind, Permissions};

const VERSION: u8 = 2;

/// Postcard writes no names, so a change to any type in here needs a new version.
#[derive(Serialize, Deserialize)]
pub(super) struct StoredHost<'a> {
    pub(super) pacing: Bytes,
    pub(super) held_until: Timestamp,
    pub(super) recoveries: u64,
    pub(super) updated: Timestamp,
    pub(super) origins: Cow<'a, [Origin]>,
    pub(super) health: Cow<'a, Health>,
}

impl Host {
    /// A form for storage, which [`Policy::restore`] of every later version will read.
    pub fn to_bytes(&self) -> Vec<u8> {
        let Self { held_until, recoveries, updated, .. } = *self;
        let pacing = self.pacing.to_bytes().into();
        let (origins, health) = (Cow::from(&self.origins), Cow::Borrowed(&self.health));
        let stored = StoredHost { pacing, held_until, recoveries, updated, origins, health };
        // Writing to memory cannot fail.
        postcard::to_extend(&stored, vec![VERSION]).unwrap_or_default()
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
        let stored = match bytes {
            [] => return Ok(Host::default()),
            [VERSION, rest @ ..] => postcard::from_bytes(rest).ok(),
            other => version1::read(other),
        };
        let message = "a host's stored state is damaged, or comes from a later version";
        let host = stored.and_then(|stored| self.compile_host(stored, known));
        host.ok_or_else(|| Error::new(ErrorKind::Store, message))
    }

    fn compile_host(&self, stored: StoredHost<'_>, known: &Host) -> Option<Host> {
        let StoredHost { pacing, held_until, recoveries, updated, origins, health } = stored;
        let (mut origins, health) = (origins.into_owned(), health.into_owned());
        for file in origins.iter_mut().filter_map(|origin| origin.file.as_mut()) {
            let is_same = |it: &&Arc<RobotsFile>| {
                it.fetched_at == file.fetched_at && it.packed == file.packed
            };
            if let Some(compiled) = known.files().find(is_same) {
                *file = Arc::clone(compiled);
            } else {
                let body = RobotsFile::unpack(&file.packed)?;
                Arc::make_mut(file).permissions =
                    Permissions::new(&Robots::parse(&body), self.product_token());
            }
        }
        let pacing = HostState::from_bytes(&pacing);
        let mut host =
            Host { pacing, held_until, recoveries, origins, health, updated, membership: None };
        host.update_crawl_delay();
        Some(host)
    }
}
