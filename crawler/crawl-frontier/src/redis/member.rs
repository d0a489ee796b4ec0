//! How URLs and hosts are written in Redis.

use sha1::{Digest, Sha1};

use super::clock::Clock;
use crate::{Error, ErrorKind, Queued, Result};

/// A host and its URLs live in one shard, and a shard in one slot of a Cluster.
pub(super) const SHARDS: usize = 16;
/// The zero byte, lane, rank and serial that follow the host in a member of the queue.
const PLACE: usize = 30;

type Payload<'a> = (&'a str, u32, u32, Option<&'a str>, u32, u64);

pub(super) fn shard_of(host: &str) -> usize {
    usize::from(Sha1::digest(host)[0]) % SHARDS
}

/// 96 bits: among ten billion URLs, two share one with a chance of under one in a billion.
pub(super) fn fingerprint(url: &str) -> [u8; 12] {
    Sha1::digest(url).first_chunk().copied().unwrap_or_default()
}

pub(super) fn payload(fields: Payload<'_>) -> Vec<u8> {
    // Writing to memory cannot fail.
    postcard::to_allocvec(&fields).unwrap_or_default()
}

pub(super) fn payload_of(queued: &Queued, clock: &Clock) -> Vec<u8> {
    let Queued { url, depth, tag, referrer, attempts, not_before, .. } = queued;
    payload((url, *depth, *tag, referrer.as_deref(), *attempts, clock.encode(*not_before)))
}

pub(super) fn read(host: &str, member: Vec<u8>, clock: &Clock) -> Result<Queued> {
    let fields: Option<Payload<'_>> =
        member.get(host.len() + PLACE..).and_then(|bytes| postcard::from_bytes(bytes).ok());
    let (url, depth, tag, referrer, attempts, not_before) =
        fields.ok_or_else(|| Error::new(ErrorKind::Damaged, "a queued URL in Redis is damaged"))?;
    let queued = Queued::new(url, depth);
    let referrer = referrer.map(String::from);
    let not_before = clock.decode(not_before);
    Ok(Queued { tag, referrer, attempts, not_before, key: member, ..queued })
}
