//! Carries the sessions' messages to the store's thread, and the state of the run back.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError, mpsc};
use std::time::Duration;

use polite_fetch::{Fetched, Job};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::memory::SMALL;
use crate::engine::{Message, SessionId, Unserved};
use crate::page::Output;
use crate::{Error, Progress, SettingChange};

/// How many KiB of output may wait for the store.
const BACKLOG: u32 = 32 << 10;

/// The way back to a hook that waits.
pub(super) type ToHook = mpsc::Sender<Result<Box<Fetched>, Unserved>>;

/// What has come since the last collection.
#[derive(Debug, Default)]
pub(super) struct Mail {
    pub(super) messages: Vec<(SessionId, Message)>,
    /// The share of the backlog that the messages take, until this is dropped.
    pub(super) _room: Option<OwnedSemaphorePermit>,
    /// Each with whether it is for a browser.
    pub(super) hook_jobs: Vec<(Job, bool, ToHook)>,
    /// Why a session could not go on.
    pub(super) failure: Option<Error>,
    is_urgent: bool,
}

#[derive(Debug)]
pub(crate) struct Inbox {
    mail: Mutex<Mail>,
    urgent: Condvar,
    backlog: Arc<Semaphore>,
    stopping: AtomicBool,
    /// The frontier cannot be reached.
    offline: AtomicBool,
    progress: Mutex<Progress>,
    pub(super) changed_settings: OnceLock<Vec<SettingChange>>,
}

impl Inbox {
    pub(crate) fn new() -> Self {
        Self {
            mail: Mutex::default(),
            urgent: Condvar::new(),
            backlog: Arc::new(Semaphore::new(BACKLOG as usize)),
            stopping: AtomicBool::new(false),
            offline: AtomicBool::new(false),
            progress: Mutex::default(),
            changed_settings: OnceLock::new(),
        }
    }

    pub(super) fn post(&self, from: SessionId, message: Message) {
        let is_urgent = message.is_urgent();
        let mut mail = self.mail();
        // A host's bytes replace its earlier ones, so large ones need not pile up for a busy store.
        if matches!(&message, Message::State(state) if state.len() > SMALL) {
            mail.messages.retain(|(id, old)| *id != from || !matches!(old, Message::State(_)));
        }
        mail.messages.push((from, message));
        drop(mail);
        if is_urgent {
            self.wake();
        }
    }

    /// Posts an output if the backlog has room for it, or else gives it back.
    pub(super) fn try_post_output(
        &self,
        from: SessionId,
        output: Box<Output>,
    ) -> Result<(), Box<Output>> {
        let room = match kib(&output) {
            0 => None,
            kib => match Arc::clone(&self.backlog).try_acquire_many_owned(kib) {
                Ok(room) => Some(room),
                Err(_) => return Err(output),
            },
        };
        self.post_with_room(from, output, room);
        Ok(())
    }

    /// Posts an output once the backlog has room for it.
    pub(super) async fn post_output(&self, from: SessionId, output: Box<Output>) {
        if let Err(output) = self.try_post_output(from, output) {
            self.wake();
            let room = Arc::clone(&self.backlog).acquire_many_owned(kib(&output)).await.ok();
            self.post_with_room(from, output, room);
        }
    }

    fn post_with_room(
        &self,
        from: SessionId,
        output: Box<Output>,
        room: Option<OwnedSemaphorePermit>,
    ) {
        let mut mail = self.mail();
        mail.messages.push((from, Message::Output(output)));
        match (&mut mail._room, room) {
            (Some(taken), Some(room)) => taken.merge(room),
            (none @ None, room) => *none = room,
            (Some(_), None) => {}
        }
    }

    /// Blocks until a session has carried the job out. Once the run is stopping, none will.
    pub(crate) fn fetch(&self, job: Job, is_for_browser: bool) -> Result<Fetched, Error> {
        let host = job.host().to_owned();
        let (to_hook, result) = mpsc::channel();
        let mut mail = self.mail();
        mail.hook_jobs.extend((!self.is_stopping()).then_some((job, is_for_browser, to_hook)));
        drop(mail);
        self.wake();
        match result.recv().unwrap_or(Err(Unserved::CutOff)) {
            Ok(fetched) => Ok(*fetched),
            Err(Unserved::HostTaken) => Err(Error::HostTaken { host }),
            Err(Unserved::CutOff) => Err(Error::CutOff),
        }
    }

    pub(crate) fn fail(&self, error: Error) {
        self.mail().failure.get_or_insert(error);
        self.wake();
    }

    /// Takes all the mail, as soon as some is urgent or `patience` has passed.
    pub(super) fn collect(&self, patience: Duration) -> Mail {
        let waited = self.urgent.wait_timeout_while(self.mail(), patience, |mail| !mail.is_urgent);
        std::mem::take(&mut *waited.unwrap_or_else(PoisonError::into_inner).0)
    }

    pub(super) fn stop(&self) {
        self.stopping.store(true, Relaxed);
        self.wake();
    }

    pub(crate) fn is_stopping(&self) -> bool {
        self.stopping.load(Relaxed)
    }

    /// Says why the frontier cannot be reached, or that it can. Returns whether that is news.
    pub(super) fn set_outage(&self, outage: Option<&crawl_frontier::Error>) -> bool {
        let is_news = self.offline.swap(outage.is_some(), Relaxed) != outage.is_some();
        if is_news {
            self.progress().outage = outage.map(ToString::to_string);
        }
        is_news
    }

    /// Whether no request may be sent. A session looks for itself, because the store's thread may
    /// be busy, or be waiting for the frontier.
    pub(super) fn forbids_requests(&self) -> bool {
        self.is_stopping() || self.offline.load(Relaxed)
    }

    pub(super) fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Nobody will collect any more, so nobody may wait for that.
    pub(super) fn close(&self) {
        self.stop();
        self.backlog.close();
        *self.mail() = Mail::default();
    }

    fn mail(&self) -> MutexGuard<'_, Mail> {
        self.mail.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wake(&self) {
        if !std::mem::replace(&mut self.mail().is_urgent, true) {
            self.urgent.notify_one();
        }
    }
}

/// An output's share of the backlog. Less than a KiB is not counted.
fn kib(output: &Output) -> u32 {
    (output.weight() >> 10).min(BACKLOG as usize) as u32
}
