//! What passes between the tenants, which fetch, and the scribe, which writes.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use crawl_frontier::{LoggedRequest, Postponed, Queued, Release};
use polite_fetch::Url;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

use crate::Progress;
use crate::visit::Finished;

/// How many KiB of pages may wait for the scribe.
const BACKLOG: u32 = 16 << 10;

/// From a tenant to the scribe.
#[derive(Debug)]
pub(crate) enum Note {
    Finished(Box<Finished>, Option<OwnedSemaphorePermit>),
    Postponed(Box<Postponed>),
    Sent(LoggedRequest),
    /// The host's bytes and its pause, which hold a wish that must not be forgotten.
    State(Vec<u8>, SystemTime),
    Want(usize),
    /// A request that a robots.txt redirect sent to another host.
    SentAway(String, LoggedRequest),
    /// A pause of any host, whoever holds it.
    Pause(String, SystemTime),
    AskPause(String, oneshot::Sender<SystemTime>),
    Release(Release),
    /// The tenant is gone without a release.
    Vanished,
}

/// From the scribe to a tenant.
#[derive(Debug)]
pub(crate) struct Grant {
    /// The answer to a `Want`.
    pub(crate) urls: Option<Vec<Queued>>,
    /// More of that answer: URLs to skip, each with the reason.
    pub(crate) unwanted: Vec<(Queued, &'static str)>,
    /// No more will follow, because of a limit or a lost lease.
    pub(crate) last: bool,
    /// The seeds on this host, with their credentials.
    pub(crate) seeds: Vec<Url>,
    pub(crate) paused_until: SystemTime,
    /// When the lease may lapse, if it can.
    pub(crate) expires: Option<Instant>,
}

impl Grant {
    /// A mere renewal.
    pub(crate) fn new(paused_until: SystemTime, expires: Option<Instant>) -> Self {
        Self {
            urls: None,
            unwanted: Vec::new(),
            last: false,
            seeds: Vec::new(),
            paused_until,
            expires,
        }
    }
}

#[derive(Debug, Default)]
struct Mail {
    notes: Vec<(u64, Note)>,
    urgent: bool,
}

#[derive(Debug)]
pub(crate) struct Inbox {
    mail: Mutex<Mail>,
    bell: Condvar,
    backlog: Arc<Semaphore>,
    stopping: AtomicBool,
    /// The frontier cannot be reached, so no request may be sent.
    pub(crate) offline: AtomicBool,
    /// Hosts are due, and there is no slot for them.
    pub(crate) crowded: AtomicBool,
    pub(crate) progress: Mutex<Progress>,
}

impl Inbox {
    pub(crate) fn new() -> Self {
        Self {
            mail: Mutex::default(),
            bell: Condvar::new(),
            backlog: Arc::new(Semaphore::new(BACKLOG as usize)),
            stopping: AtomicBool::new(false),
            offline: AtomicBool::new(false),
            crowded: AtomicBool::new(false),
            progress: Mutex::default(),
        }
    }

    fn mail(&self) -> MutexGuard<'_, Mail> {
        self.mail.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Wakes the scribe only if someone waits for the note's effect.
    pub(crate) fn post(&self, tenant: u64, note: Note) {
        let urgent = !matches!(note, Note::Finished(..) | Note::Postponed(_) | Note::Sent(_));
        self.mail().notes.push((tenant, note));
        if urgent {
            self.ring();
        }
    }

    fn ring(&self) {
        if !std::mem::replace(&mut self.mail().urgent, true) {
            self.bell.notify_one();
        }
    }

    /// Waits until the backlog has room for so many bytes. Less than a KiB is not counted.
    pub(crate) async fn room(&self, bytes: usize) -> Option<OwnedSemaphorePermit> {
        let kib = (bytes >> 10).min(BACKLOG as usize) as u32;
        if kib == 0 {
            return None;
        } else if self.backlog.available_permits() < kib as usize {
            self.ring();
        }
        Arc::clone(&self.backlog).acquire_many_owned(kib).await.ok()
    }

    /// All notes, as soon as one is urgent or `patience` has passed.
    pub(crate) fn collect(&self, patience: Duration) -> Vec<(u64, Note)> {
        let waited = self.bell.wait_timeout_while(self.mail(), patience, |mail| !mail.urgent);
        std::mem::take(&mut *waited.unwrap_or_else(PoisonError::into_inner).0).notes
    }

    pub(crate) fn stop(&self) {
        self.stopping.store(true, Relaxed);
        self.ring();
    }

    pub(crate) fn is_stopping(&self) -> bool {
        self.stopping.load(Relaxed)
    }

    /// Nobody will read any more, so nobody may wait for that.
    pub(crate) fn close(&self) {
        self.stop();
        self.backlog.close();
        self.mail().notes.clear();
    }
}
