//! A session's requests in flight, and which of them are stalled.

use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, Sleep, sleep_until};

/// A request is stalled if it receives less than [`LEAST`] bytes within this time: 16 KiB/s.
const WINDOW: Duration = Duration::from_secs(2);
const LEAST: usize = 32 << 10;

/// What a request shares with its session's task.
pub(super) struct Transfer {
    /// Since the last check.
    received: AtomicUsize,
    /// Its slot or, once it is stalled, its place among the stalled. `None` after its end.
    permit: Mutex<Option<OwnedSemaphorePermit>>,
}

impl Transfer {
    pub(super) fn count(&self, bytes: usize) {
        self.received.fetch_add(bytes, Relaxed);
    }

    pub(super) fn end(&self) {
        *self.permit() = None;
    }

    fn permit(&self) -> MutexGuard<'_, Option<OwnedSemaphorePermit>> {
        self.permit.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) struct Transfers<Id> {
    /// Those that are not known to be stalled, each with the time of its next check.
    watched: Vec<(Id, Instant, Arc<Transfer>)>,
    /// One timer serves all. It is moved only when it fires, so a quick request never touches it.
    timer: Pin<Box<Sleep>>,
    /// One for each request of the whole run that may be stalled.
    places: Arc<Semaphore>,
}

impl<Id> Transfers<Id> {
    pub(super) fn new(places: Arc<Semaphore>) -> Self {
        Self { watched: Vec::new(), timer: Box::pin(sleep_until(Instant::now() + WINDOW)), places }
    }

    pub(super) fn begin(&mut self, id: Id, slot: Option<OwnedSemaphorePermit>) -> Arc<Transfer> {
        self.forget_ended();
        let transfer =
            Arc::new(Transfer { received: AtomicUsize::new(0), permit: Mutex::new(slot) });
        self.watched.push((id, Instant::now() + WINDOW, Arc::clone(&transfer)));
        transfer
    }

    /// Waits until a request stalls, and frees its slot. If too many are stalled already, it keeps
    /// the slot until its next check. Dropping the future loses nothing.
    pub(super) async fn next_stalled(&mut self) -> Id {
        loop {
            self.timer.as_mut().await;
            self.forget_ended();
            let now = Instant::now();
            for (index, (_, check, transfer)) in self.watched.iter_mut().enumerate() {
                if *check > now {
                    continue;
                }
                *check = now + WINDOW;
                if transfer.received.swap(0, Relaxed) < LEAST
                    && let Ok(place) = Arc::clone(&self.places).try_acquire_owned()
                    && transfer.permit().as_mut().map(|slot| *slot = place).is_some()
                {
                    return self.watched.swap_remove(index).0;
                }
            }
            let next = self.watched.iter().map(|(_, check, _)| *check).min();
            self.timer.as_mut().reset(next.unwrap_or(now + WINDOW));
        }
    }

    fn forget_ended(&mut self) {
        self.watched.retain(|(_, _, transfer)| transfer.permit().is_some());
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::timeout;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_slow_request_trades_its_slot_for_a_place_among_the_stalled() {
        let (slots, places) = (Arc::new(Semaphore::new(3)), Arc::new(Semaphore::new(1)));
        let mut transfers = Transfers::new(Arc::clone(&places));
        let [quick, brisk, silent] = ["quick", "brisk", "silent"]
            .map(|name| transfers.begin(name, Arc::clone(&slots).try_acquire_owned().ok()));
        let began = Instant::now();
        quick.end();
        brisk.count(100 * LEAST);
        assert_eq!(transfers.next_stalled().await, "silent");
        assert_eq!((began.elapsed(), slots.available_permits()), (WINDOW, 2));

        // A brisk start is no credit for later, but the only place is taken.
        assert!(timeout(3 * WINDOW, transfers.next_stalled()).await.is_err());
        silent.end();
        assert_eq!(transfers.next_stalled().await, "brisk");
        assert_eq!((slots.available_permits(), places.available_permits()), (3, 0));
    }
}
