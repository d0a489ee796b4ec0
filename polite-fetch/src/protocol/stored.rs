//! A host at rest: a version byte, and then [`StoredHost`] in the postcard format.

use std::borrow::Cow;
use std::sync::Arc;

use bytes::Bytes;
use host_throttle::{HostState, Timestamp};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::health::Health;
use super::host::Host;
use super::origin::{Origin, RobotsFile};
use super::policy::Policy;
use super::version1;
use crate::{Error, ErrorKind};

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

    /// Compiles a host's files for this crawler, if one with another name has used it last.
    pub(crate) fn adopt(&self, host: &mut Host) {
        let token = self.token_hash();
        if std::mem::replace(&mut host.compiled_for, token) != token
            && host.files().next().is_some()
        {
            for Origin { kind, file, .. } in &mut host.origins {
                let Some(file) = file.as_mut().map(Arc::make_mut) else { continue };
                file.permissions =
                    self.permissions(*kind, &RobotsFile::unpack(&file.packed).unwrap_or_default());
            }
            host.update_crawl_delay();
        }
    }

    fn token_hash(&self) -> u64 {
        xxh3_64(self.product_token().as_bytes())
    }

    fn compile_host(&self, stored: StoredHost<'_>, known: &Host) -> Option<Host> {
        let StoredHost { pacing, held_until, recoveries, updated, origins, health } = stored;
        let (mut origins, health) = (origins.into_owned(), health.into_owned());
        for Origin { kind, file, .. } in &mut origins {
            let Some(file) = file else { continue };
            let is_same = |it: &&Arc<RobotsFile>| {
                it.fetched_at == file.fetched_at && it.packed == file.packed
            };
            let of_its_kind = known
                .origins
                .iter()
                .filter(|origin| origin.kind == *kind && known.compiled_for == self.token_hash());
            if let Some(compiled) = of_its_kind.filter_map(|it| it.file.as_ref()).find(is_same) {
                *file = Arc::clone(compiled);
            } else {
                let body = RobotsFile::unpack(&file.packed)?;
                Arc::make_mut(file).permissions = self.permissions(*kind, &body);
            }
        }
        let pacing = HostState::from_bytes(&pacing);
        let mut host = Host {
            pacing,
            held_until,
            recoveries,
            origins,
            health,
            updated,
            compiled_for: self.token_hash(),
            ..Host::default()
        };
        host.update_crawl_delay();
        Some(host)
    }
}
