//! Keeps the connections of all clients within the process's limit on open files.
//!
//! A request first waits for its [`DescriptorPermit`], so that those in flight always fit. Idle connections
//! use what is left, and are closed when a new connection needs the room.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, Weak};
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use super::lock;

/// A quarter of the limit, and at least this much, is left to the rest of the program.
const RESERVE: usize = 32;
/// How long fewer descriptors are used after the system has refused one.
const SHORTAGE: Duration = Duration::from_secs(10);

/// The limit is the process's, so the count is too.
static TURNS: Mutex<Turns> = Mutex::new(Turns {
    capacity: usize::MAX,
    shortage: None,
    taken: 0,
    waiting: BTreeMap::new(),
    next_ticket: 0,
});
static OPEN: AtomicUsize = AtomicUsize::new(0);
static POOLS: Mutex<Vec<Weak<dyn IdleConnections>>> = Mutex::new(Vec::new());

pub(super) trait IdleConnections: Send + Sync {
    /// Closes up to `count` connections, the oldest first, and says how many.
    fn close(&self, count: usize) -> usize;
}

struct Turns {
    capacity: usize,
    /// A lower capacity, and when it ends.
    shortage: Option<(usize, Instant)>,
    taken: usize,
    /// By ticket: how many descriptors each request needs, and how to wake it.
    waiting: BTreeMap<u64, (usize, Waker)>,
    next_ticket: u64,
}

impl Turns {
    fn room(&mut self) -> usize {
        self.shortage.take_if(|(_, end)| *end <= Instant::now());
        self.shortage.map_or(self.capacity, |(room, _)| room)
    }

    /// Gives turns in the order of the tickets. One request may always go.
    fn admit(&mut self) -> Vec<Waker> {
        let room = self.room();
        let mut admitted = Vec::new();
        while let Some(first) = self.waiting.first_entry()
            && (self.taken == 0 || self.taken + first.get().0 <= room)
        {
            let (needs, waker) = first.remove();
            self.taken += needs;
            admitted.push(waker);
        }
        admitted
    }
}

/// How many descriptors all clients together may use, by the limit as it is now.
pub fn descriptor_capacity() -> usize {
    #[cfg(unix)]
    let limit = rlimit::Resource::NOFILE.get_soft().ok().and_then(|n| usize::try_from(n).ok());
    #[cfg(not(unix))]
    let limit = None;
    let limit = limit.unwrap_or(usize::MAX);
    limit.saturating_sub(RESERVE.max(limit / 4)).max(1)
}

/// Lets any client close the connections of a new pool, and reads the limit again.
pub(super) fn register(pool: Weak<dyn IdleConnections>) {
    lock(&TURNS).capacity = descriptor_capacity();
    let mut pools = lock(&POOLS);
    pools.retain(|pool| pool.strong_count() > 0);
    pools.push(pool);
}

fn close_idle(mut count: usize) {
    let pools: Vec<_> = lock(&POOLS).iter().filter_map(Weak::upgrade).collect();
    for pool in pools {
        count = count.saturating_sub(pool.close(count));
    }
}

/// Counts one descriptor as open, until it is dropped.
#[derive(Debug)]
pub(crate) struct Descriptor(());

impl Descriptor {
    /// Closes idle connections if there is no room.
    pub(crate) fn new() -> Self {
        let room = lock(&TURNS).room();
        let excess = (OPEN.fetch_add(1, Relaxed) + 1).saturating_sub(room);
        if excess > 0 {
            // Finding the oldest takes a pass over the pool, so several go at once.
            close_idle(excess + room / 16);
        }
        Self(())
    }

    /// For a descriptor that a request can do without.
    pub(crate) fn spare() -> Option<Self> {
        let descriptor = Self::new();
        (OPEN.load(Relaxed) <= lock(&TURNS).room()).then_some(descriptor)
    }
}

impl Drop for Descriptor {
    fn drop(&mut self) {
        OPEN.fetch_sub(1, Relaxed);
    }
}

/// The right to have one request in flight, within the limit on open files. Take it before the
/// time-out starts, since the wait is not the site's doing.
#[derive(Debug)]
pub struct DescriptorPermit {
    ticket: u64,
    needs: usize,
    /// The room that there was when the turn began.
    room: usize,
    file: Option<Descriptor>,
}

impl DescriptorPermit {
    /// Waits until a request fits beside those in flight. One that `saves` its answer to a file needs
    /// two descriptors. The future may be dropped at any point.
    pub async fn wait(saves: bool) -> Self {
        let needs = 1 + usize::from(saves);
        let (mut turn, admitted) = {
            let mut turns = lock(&TURNS);
            let ticket = turns.next_ticket;
            turns.next_ticket += 1;
            turns.waiting.insert(ticket, (needs, Waker::noop().clone()));
            (Self { ticket, needs, room: 0, file: None }, turns.admit())
        };
        admitted.into_iter().for_each(Waker::wake);
        turn.room = poll_fn(|context| {
            let mut turns = lock(&TURNS);
            let Some((_, waker)) = turns.waiting.get_mut(&turn.ticket) else {
                return Poll::Ready(turns.room());
            };
            waker.clone_from(context.waker());
            Poll::Pending
        })
        .await;
        turn.file = saves.then(Descriptor::new);
        turn
    }

    /// Gives it back after an error of the kind [`Resources`](crate::ErrorKind::Resources), and says
    /// whether the request should wait for another.
    ///
    /// The rest of the program then uses more than was left to it, and nothing was sent. For a
    /// while, fewer descriptors are used, and a request gives up only when it fails all alone.
    pub fn fell_short(self) -> bool {
        let fits = OPEN.load(Relaxed).min(self.room);
        {
            let mut turns = lock(&TURNS);
            let room = (fits - fits.div_ceil(4)).min(turns.room()).max(1);
            turns.shortage = Some((room, Instant::now() + SHORTAGE));
        }
        close_idle(usize::MAX);
        self.room > 1
    }
}

impl Drop for DescriptorPermit {
    fn drop(&mut self) {
        self.file = None;
        let mut turns = lock(&TURNS);
        let unserved = turns.waiting.remove(&self.ticket);
        if unserved.is_none() {
            turns.taken -= self.needs;
        }
        let admitted = turns.admit();
        drop(turns);
        admitted.into_iter().for_each(Waker::wake);
    }
}
