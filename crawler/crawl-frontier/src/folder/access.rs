//! Opening the database so that a reader writes nothing, and still keeps its snapshot.
//!
//! SQLite keeps a snapshot through `crawl.db-wal` and `crawl.db-shm`, and a reader would create
//! them. So where they are missing, a reader takes the files as they are, and holds a shared lock
//! on the folder. A crawl that starts meanwhile sees that lock, and only appends to its log.
//!
//! Only SQLite may open `crawl.db`: closing it elsewhere drops all the process's POSIX locks on it.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

/// How long a reader waits for a crawl to close its log.
const CLOSING: Duration = Duration::from_secs(5);
/// How long it waits for the lock once there is no log.
const CLOSED: Duration = Duration::from_millis(50);

/// The path as a URI for SQLite, which would take a plain one that starts with `file:` for a URI.
pub(super) fn uri(path: &Path, query: &str) -> String {
    let escape = |byte: &u8| format!("%{byte:02X}");
    let path: String = path.as_os_str().as_encoded_bytes().iter().map(escape).collect();
    format!("file:{path}?{query}")
}

fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Not every system can open a folder, or lock one.
fn folder_of(path: &Path) -> Option<File> {
    File::open(path.parent()?).ok()
}

/// Which of SQLite's files lie beside the database.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Log {
    /// The database holds everything.
    None,
    /// The log without its index, as in a copy.
    Unindexed,
    /// Both, as while a crawl runs or after a kill.
    Indexed,
}

impl Log {
    pub(super) fn of(path: &Path) -> Self {
        match fs::metadata(beside(path, "-wal")) {
            Ok(_) if beside(path, "-shm").exists() => Self::Indexed,
            Ok(log) if log.len() > 0 => Self::Unindexed,
            _ => Self::None,
        }
    }

    /// The URI parameters with which a reader creates no file.
    pub(super) fn query(self) -> &'static str {
        match self {
            Self::None => "immutable=1",
            Self::Unindexed if cfg!(windows) => "vfs=win32-none",
            Self::Unindexed => "vfs=unix-none",
            Self::Indexed => "",
        }
    }
}

/// A reader's claim that the database stays as it is, and that its log is not removed.
#[derive(Debug)]
pub(super) struct ReadLock {
    pub(super) path: PathBuf,
    pub(super) log: Log,
    stamp: (u64, Option<SystemTime>),
    _folder: Option<File>,
}

fn stamp(path: &Path) -> io::Result<(u64, Option<SystemTime>)> {
    fs::metadata(path).map(|metadata| (metadata.len(), metadata.modified().ok()))
}

impl ReadLock {
    /// It goes without the lock if another program keeps that, as `flock DIR COMMAND` does.
    pub(super) fn take(path: &Path) -> io::Result<Self> {
        let folder = folder_of(path);
        let mut log_seen = Instant::now();
        let deadline = log_seen + CLOSING;
        while let Some(Err(TryLockError::WouldBlock)) = folder.as_ref().map(File::try_lock_shared) {
            if Log::of(path) != Log::None {
                log_seen = Instant::now();
            }
            if Instant::now() > deadline.min(log_seen + CLOSED) {
                break;
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        Ok(Self { log: Log::of(path), stamp: stamp(path)?, path: path.into(), _folder: folder })
    }

    /// Whether the database was changed all the same, by a writer that cannot see the lock.
    pub(super) fn is_broken(&self) -> bool {
        stamp(&self.path).is_ok_and(|now| now != self.stamp)
    }
}

/// A crawl's side of the [`ReadLock`].
#[derive(Debug)]
pub(super) struct Readers(Option<File>);

impl Readers {
    pub(super) fn of(path: &Path) -> Self {
        Self(folder_of(path))
    }

    /// Keeps new readers waiting until this is dropped. False if one is there already.
    pub(super) fn exclude(&self) -> bool {
        let Some(folder) = &self.0 else { return true };
        // If not even a shared lock is to be had, the holder is no reader.
        !matches!(folder.try_lock(), Err(TryLockError::WouldBlock))
            || folder.try_lock_shared().is_err()
    }

    pub(super) fn are_gone(&self) -> bool {
        let are_gone = self.exclude();
        let _ = self.0.as_ref().map(File::unlock);
        are_gone
    }
}
