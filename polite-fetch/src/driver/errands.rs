//! Work that may block, for callers that must not: one thread does it, in order.

use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

/// How long the end of a fetcher waits for what is left. Only a store that is down takes so long.
const PATIENCE: Duration = Duration::from_secs(2);

type Errand = Box<dyn FnOnce() + Send>;

/// Dropping it waits until they are done, so that a program which ends leaves no host held.
#[derive(Default)]
pub(super) struct Errands(OnceLock<Worker>);

struct Worker {
    errands: Sender<Errand>,
    /// It is closed when the thread ends. The lock only makes it `Sync`.
    ended: Mutex<Receiver<()>>,
}

impl Errands {
    /// If no thread can be had, it is left undone.
    pub(super) fn add(&self, errand: impl FnOnce() + Send + 'static) {
        let worker = self.0.get_or_init(|| {
            let ((errands, queue), (running, ended)) = (mpsc::channel::<Errand>(), mpsc::channel());
            let _ = std::thread::Builder::new().name("host-store".into()).spawn(move || {
                queue.into_iter().for_each(|errand| errand());
                drop(running);
            });
            Worker { errands, ended: Mutex::new(ended) }
        });
        let _ = worker.errands.send(Box::new(errand));
    }
}

impl Drop for Errands {
    fn drop(&mut self) {
        if let Some(Worker { errands, ended }) = self.0.take() {
            drop(errands);
            let _ = ended.into_inner().map(|ended| ended.recv_timeout(PATIENCE));
        }
    }
}
