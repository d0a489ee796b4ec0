//! A task's link to its batch.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

pub(super) struct Member {
    /// Held from before a request until its result is taken, which is the back-pressure.
    pub(super) slot: Option<OwnedSemaphorePermit>,
    pub(super) slots: Arc<Semaphore>,
    pub(super) way: Option<(mpsc::UnboundedSender<Arc<str>>, Arc<str>)>,
}

impl Member {
    pub(super) async fn take_slot(&mut self) {
        if self.slot.is_none() {
            self.slot = Arc::clone(&self.slots).acquire_owned().await.ok();
        }
    }

    pub(super) fn free_slot(&mut self) {
        self.slot = None;
    }

    pub(super) fn make_way(&mut self) {
        if let Some((sender, host)) = self.way.take() {
            // Without a receiver the batch is gone, and nobody waits.
            let _ = sender.send(host);
        }
    }
}
