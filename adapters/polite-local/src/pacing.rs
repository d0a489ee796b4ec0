//! The store.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, Once, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use etcetera::BaseStrategy;
use polite_fetch::{HostStore, Processes, Timestamp};
use xxhash_rust::xxh3::xxh3_64;

use crate::bucket::{Bucket, Record};
use crate::folder::Folder;

/// How often a process that goes on running tidies the folder.
const TIDY_EVERY: Duration = Duration::from_secs(10);

type Warner = Box<dyn Fn(&io::Error) + Send + Sync>;

/// A [`HostStore`] in a folder, for the processes of one user. It touches nothing until it is first used.
#[derive(derive_more::Debug)]
#[debug("LocalPacing({process:x})")]
pub struct LocalPacing {
    /// `None` for a user with no home.
    folder: Option<Folder>,
    process: u64,
    /// The child of a `fork` must leave its parent's files alone.
    pid: u32,
    /// The file that shows this process to be running, and when the folder was last tidied.
    entered: Mutex<Option<(File, Instant)>>,
    warner: Option<Warner>,
    warned: Once,
}

impl LocalPacing {
    /// The store that the `scrapekit` command uses: in `$XDG_STATE_HOME/scrapekit`, which by default is
    /// `~/.local/state/scrapekit`, or on Windows in `%LOCALAPPDATA%\scrapekit`.
    pub fn new() -> Self {
        let home = etcetera::choose_base_strategy().ok();
        Self::of(
            home.map(|home| home.state_dir().unwrap_or_else(|| home.cache_dir()).join("scrapekit")),
        )
    }

    /// A store in another folder, as `--pace-dir` names it.
    pub fn in_dir(dir: impl AsRef<Path>) -> Self {
        Self::of(Some(dir.as_ref().into()))
    }

    /// Calls `warn` the first time that the folder cannot be used.
    #[must_use]
    pub fn on_failure(mut self, warn: impl Fn(&io::Error) + Send + Sync + 'static) -> Self {
        self.warner = Some(Box::new(warn));
        self
    }

    fn of(dir: Option<PathBuf>) -> Self {
        Self {
            folder: dir.as_deref().map(Folder::within),
            process: rand::random(),
            pid: std::process::id(),
            entered: Mutex::default(),
            warner: None,
            warned: Once::new(),
        }
    }

    /// The folder, with this process in it. Somebody may have deleted it since the last time.
    fn enter(&self) -> io::Result<&Folder> {
        let folder =
            self.folder.as_ref().ok_or_else(|| io::Error::other("there is no home folder"))?;
        let mut entered = self.entered.lock().unwrap_or_else(PoisonError::into_inner);
        match &mut *entered {
            Some((_, tidied)) if tidied.elapsed() < TIDY_EVERY => {}
            Some((_, tidied)) if folder.has(self.process) => {
                *tidied = Instant::now();
                drop(entered);
                let _ = folder.tidy();
            }
            _ => *entered = Some((folder.enter(self.process)?, Instant::now())),
        }
        Ok(folder)
    }

    /// Does `work` on the bucket of a host, with the host's key.
    fn with_bucket<T>(
        &self,
        host: &str,
        work: impl FnOnce(&Bucket, [u8; 8], Timestamp) -> io::Result<T>,
    ) -> io::Result<T> {
        let key = xxh3_64(host.as_bytes()).to_le_bytes();
        let bucket = self.enter().and_then(|folder| match folder.bucket(key[0]) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                self.entered.lock().unwrap_or_else(PoisonError::into_inner).take();
                self.enter()?.bucket(key[0])
            }
            other => other,
        });
        let result = bucket.and_then(|bucket| work(&bucket, key, SystemTime::now().into()));
        if let (Err(error), Some(warn)) = (&result, &self.warner) {
            let place = self.folder.as_ref().map(|it| format!("{}: ", it.path().display()));
            let error =
                io::Error::new(error.kind(), format!("{}{error}", place.unwrap_or_default()));
            self.warned.call_once(|| warn(&error));
        }
        result
    }
}

impl Default for LocalPacing {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for LocalPacing {
    fn drop(&mut self) {
        let entered = self.entered.get_mut().unwrap_or_else(PoisonError::into_inner).take();
        if let (Some(folder), Some(_)) = (&self.folder, entered)
            && self.pid == std::process::id()
        {
            folder.leave(self.process);
            let _ = folder.tidy();
        }
    }
}

impl HostStore for LocalPacing {
    fn load(&self, host: &str) -> io::Result<(Vec<u8>, Timestamp)> {
        self.with_bucket(host, |bucket, key, now| {
            let record = bucket.records(now).into_iter().find(|record| record.key == key);
            Ok((record.map(|record| record.bytes.into()).unwrap_or_default(), now))
        })
    }

    fn swap(&self, host: &str, old: &[u8], new: &[u8], keep: Duration) -> io::Result<bool> {
        self.with_bucket(host, |bucket, key, now| {
            let mut records = bucket.records(now);
            let stored = records.extract_if(.., |record| record.key == key).last();
            if stored.map(|record| record.bytes).unwrap_or_default() != old {
                return Ok(false);
            }
            records.extend((!new.is_empty()).then_some(Record {
                key,
                expires: now + keep,
                bytes: new,
            }));
            bucket.write(&records).map(|()| true)
        })
    }

    fn processes(&self) -> Option<&dyn Processes> {
        Some(self)
    }
}

impl Processes for LocalPacing {
    fn own(&self) -> u64 {
        self.process
    }

    fn is_running(&self, process: u64) -> bool {
        process == self.process
            || self.folder.as_ref().is_some_and(|folder| folder.is_running(process))
    }
}
