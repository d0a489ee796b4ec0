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

/// One more byte follows the fields of a URL that goes last.
pub(super) fn payload(fields: Payload<'_>, is_last: bool) -> Vec<u8> {
    // Writing to memory cannot fail.
    let mut bytes = postcard::to_allocvec(&fields).unwrap_or_default();
    bytes.extend(is_last.then_some(1));
    bytes
}

/// A ready URL's place in its lane.
pub(super) fn rank(depth: u32) -> u32 {
    depth.min(u16::MAX.into())
}

pub(super) fn payload_of(queued: &Queued, clock: &Clock) -> Vec<u8> {
    let Queued { url, depth, tag, referrer, attempts, not_before, .. } = queued;
    payload(
        (url, *depth, *tag, referrer.as_deref(), *attempts, clock.encode(*not_before)),
        queued.is_last,
    )
}

pub(super) fn read(host: &str, member: Vec<u8>, clock: &Clock) -> Result<Queued> {
    let fields: Option<(Payload<'_>, &[u8])> =
        member.get(host.len() + PLACE..).and_then(|bytes| postcard::take_from_bytes(bytes).ok());
    let ((url, depth, tag, referrer, attempts, not_before), rest) =
        fields.ok_or_else(|| Error::new(ErrorKind::Damaged, "a queued URL in Redis is damaged"))?;
    let queued = Queued { is_last: !rest.is_empty(), ..Queued::new(url, depth) };
    let referrer = referrer.map(String::from);
    let not_before = clock.decode(not_before);
    Ok(Queued { tag, referrer, attempts, not_before, key: member, ..queued })
}
