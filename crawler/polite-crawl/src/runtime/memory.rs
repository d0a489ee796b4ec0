//! Bounds on the bytes that all sessions together have in hand.
//!
//! A page takes room as a body, then perhaps the turn for many links, and then room in the inbox.
//! It never waits for one of these while it has a later one, and has none of them while it waits
//! for a site. So there is no deadlock, and a slow site holds up no other.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// A body or a host's rules up to this size are not counted, so ordinary pages never wait. The
/// number of sessions bounds them.
pub(super) const SMALL: usize = 256 << 10;

pub(super) struct Memory {
    /// Whole bodies, with what it takes to process them.
    pub(super) bodies: Pool,
    /// The same for replies, until they are handed over. Whoever waits for one has room as a body.
    pub(super) replies: Pool,
    /// The robots.txt files and rules of the hosts that have a session.
    pub(super) rules: Pool,
    /// Sitemaps and floods of links may take hundreds of megabytes, so they are read one at a time.
    pub(super) many_links: Semaphore,
}

impl Memory {
    pub(super) fn new() -> Self {
        Self {
            bodies: Pool::new(128 << 20),
            replies: Pool::new(64 << 20),
            rules: Pool::new(96 << 20),
            many_links: Semaphore::new(1),
        }
    }
}

/// A number of bytes to share. Whoever needs more than all of them gets all, and is then alone.
pub(super) struct Pool {
    free_kib: Arc<Semaphore>,
    total_kib: u32,
}

/// A share of a [`Pool`], until it is dropped.
#[derive(Debug, Default)]
pub(super) struct Room(Option<OwnedSemaphorePermit>);

impl Pool {
    pub(super) fn new(bytes: u32) -> Self {
        let total_kib = bytes >> 10;
        Self { free_kib: Arc::new(Semaphore::new(total_kib as usize)), total_kib }
    }

    /// Waits in line for room.
    pub(super) async fn take(&self, bytes: usize) -> Room {
        Room(Arc::clone(&self.free_kib).acquire_many_owned(self.kib(bytes)).await.ok())
    }

    /// Makes `room` this large, if that needs no wait. Returns whether it did.
    pub(super) fn resize(&self, room: &mut Room, bytes: usize) -> bool {
        let held = room.0.as_ref().map_or(0, OwnedSemaphorePermit::num_permits) as u32;
        let wanted = self.kib(bytes);
        if wanted <= held {
            drop(room.0.as_mut().and_then(|permit| permit.split((held - wanted) as usize)));
            return true;
        }
        let Ok(mut more) = Arc::clone(&self.free_kib).try_acquire_many_owned(wanted - held) else {
            return false;
        };
        room.0.take().into_iter().for_each(|permit| more.merge(permit));
        room.0 = Some(more);
        true
    }

    fn kib(&self, bytes: usize) -> u32 {
        bytes.div_ceil(1024).min(self.total_kib as usize) as u32
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn room_is_shared_and_an_oversized_need_is_met_alone() {
        let pool = Pool::new(10 << 10);
        let mut all = pool.take(1 << 30).now_or_never().unwrap();
        let mut other = Room::default();
        assert!(!pool.resize(&mut other, 1));
        assert!(pool.resize(&mut all, 6 << 10) && pool.resize(&mut other, 4 << 10));
        assert!(!pool.resize(&mut other, 5 << 10));
        drop(all);
        assert!(pool.resize(&mut other, 10 << 10));
    }
}
