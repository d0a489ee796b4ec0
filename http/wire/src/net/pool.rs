//! Idle connections, bounded over all hosts, so that many hosts need few files.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use foldhash::HashMap;

use super::descriptors::{self, IdleConnections};
use super::lock;

/// Routers drop quiet connections without a word, so an old one is not worth the risk.
const MAX_IDLE: Duration = Duration::from_secs(30);

struct Idle<T> {
    by_origin: HashMap<Box<str>, Vec<(Instant, T)>>,
    count: usize,
}

pub(crate) struct Pool<T> {
    idle: Mutex<Idle<T>>,
    limit: usize,
}

impl<T: Send + 'static> Pool<T> {
    /// It keeps fewer than `limit` connections when descriptors are short.
    pub(crate) fn new(limit: usize) -> Arc<Self> {
        let idle = Mutex::new(Idle { by_origin: HashMap::default(), count: 0 });
        let pool = Arc::new(Self { idle, limit });
        descriptors::register(Arc::<Self>::downgrade(&pool));
        pool
    }

    /// The connection to `origin` that was used last, of those that `suit`, and its time idle.
    pub(crate) fn take(&self, origin: &str, suit: impl Fn(&T) -> bool) -> Option<(T, Duration)> {
        let mut idle = lock(&self.idle);
        let all = idle.by_origin.get_mut(origin)?;
        let (since, connection) =
            all.remove(all.iter().rposition(|(_, connection)| suit(connection))?);
        idle.count -= 1;
        Some((connection, since.elapsed())).filter(|(_, idle)| *idle < MAX_IDLE)
    }

    /// A copy of a connection that many requests can use at once. It stays in the pool.
    pub(crate) fn share(
        &self,
        origin: &str,
        copy: impl Fn(&T) -> Option<T>,
    ) -> Option<(T, Duration)> {
        let mut idle = lock(&self.idle);
        idle.by_origin.get_mut(origin)?.iter_mut().rev().find_map(|(since, connection)| {
            let unused_for = since.elapsed();
            let copy = copy(connection).filter(|_| unused_for < MAX_IDLE)?;
            *since = Instant::now();
            Some((copy, unused_for))
        })
    }

    /// Closes those connections to `origin` that are `unwanted`.
    pub(crate) fn discard(&self, origin: &str, unwanted: impl Fn(&T) -> bool) {
        let mut idle = lock(&self.idle);
        let Some(all) = idle.by_origin.get_mut(origin) else { return };
        let closed = all.extract_if(.., |(_, connection)| unwanted(connection)).count();
        idle.count -= closed;
    }

    pub(crate) fn put(&self, origin: &str, connection: T) {
        let mut idle = lock(&self.idle);
        if idle.count >= self.limit || idle.by_origin.len() >= 4 * self.limit {
            idle.shrink_to(self.limit - self.limit / 4);
        }
        idle.count += 1;
        match idle.by_origin.get_mut(origin) {
            Some(all) => all.push((Instant::now(), connection)),
            None => drop(idle.by_origin.insert(origin.into(), vec![(Instant::now(), connection)])),
        }
    }
}

impl<T: Send> IdleConnections for Pool<T> {
    fn close(&self, count: usize) -> usize {
        let mut idle = lock(&self.idle);
        let before = idle.count;
        if count > 0 {
            idle.shrink_to(before.saturating_sub(count));
        }
        before - idle.count
    }
}

impl<T> Idle<T> {
    /// Closes the oldest. It closes many at once, so that this is rare.
    fn shrink_to(&mut self, count: usize) {
        let mut times: Vec<Instant> =
            self.by_origin.values().flatten().map(|(since, _)| *since).collect();
        times.sort_unstable_by(|a, b| b.cmp(a));
        let cutoff = times.get(count).copied();
        self.by_origin.retain(|_, all| {
            all.retain(|(since, _)| Some(*since) > cutoff);
            !all.is_empty()
        });
        self.count = self.by_origin.values().map(Vec::len).sum();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pool_is_bounded_over_all_origins() {
        let pool = Pool::new(8);
        (0..100).for_each(|n| pool.put(&n.to_string(), n));
        let kept: Vec<_> = (0..100).filter_map(|n| pool.take(&n.to_string(), |_| true)).collect();
        assert!(kept.len() <= 8 && kept.iter().any(|(n, _)| *n == 99), "{kept:?}");
    }
}
