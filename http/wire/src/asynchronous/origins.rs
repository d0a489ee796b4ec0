//! What the client knows of origins for the sake of HTTP/2.

use std::sync::{Arc, Mutex};

use foldhash::{HashMap, HashSet};
use tokio::sync::Semaphore;

use crate::net::lock;

/// An origin that is forgotten only has to refuse HTTP/2 once more.
const MAX_HTTP1_ONLY: usize = 10_000;

#[derive(Default)]
pub(super) struct Origins {
    /// Each semaphore has no permits, and is closed when the handshake ends.
    opening: Mutex<HashMap<Box<str>, Arc<Semaphore>>>,
    http1_only: Mutex<HashSet<Box<str>>>,
}

impl Origins {
    pub(super) fn is_http1_only(&self, origin: &str) -> bool {
        lock(&self.http1_only).contains(origin)
    }

    pub(super) fn require_http1(&self, origin: &str) {
        let mut origins = lock(&self.http1_only);
        if origins.len() >= MAX_HTTP1_ONLY {
            origins.clear();
        }
        origins.insert(origin.into());
    }

    /// Announces a handshake, and other requests for the origin wait until the guard is dropped. If
    /// one is under way, whose connection might be shared, this waits for its end instead and
    /// returns `None`.
    pub(super) async fn open_or_wait(&self, origin: &str) -> Option<impl Drop> {
        let other = {
            let mut opening = lock(&self.opening);
            let Some(other) = opening.get(origin) else {
                opening.insert(origin.into(), Arc::new(Semaphore::new(0)));
                return Some(scopeguard::guard(origin, |origin| self.end_opening(origin)));
            };
            Arc::clone(other)
        };
        let _ = other.acquire().await;
        None
    }

    fn end_opening(&self, origin: &str) {
        if let Some(waiting) = lock(&self.opening).remove(origin) {
            waiting.close();
        }
    }
}
