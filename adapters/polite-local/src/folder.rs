//! The store's folder: a file for each bucket of hosts, and one that each running process keeps locked.

use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant, SystemTime};

use crate::bucket::Bucket;

const BUCKET: &str = "hosts-";
const PROCESS: &str = "process-";
/// A bucket is locked for microseconds. One that stays so for this long is a frozen process's.
const PATIENCE: Duration = Duration::from_secs(2);
/// A process has surely locked its file once that is this old.
const SETTLED: Duration = Duration::from_secs(60);

pub(crate) struct Folder {
    path: PathBuf,
    /// The buckets that were waited for in vain. They are not waited for again until they have been free.
    stuck: [AtomicBool; 256],
}

impl Folder {
    /// It is a folder of its own within `dir`, so that it can be closed to others.
    pub(crate) fn within(dir: &Path) -> Self {
        let path = std::path::absolute(dir).unwrap_or_else(|_| dir.into()).join("pace");
        Self { path, stuck: [const { AtomicBool::new(false) }; 256] }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Makes the folder if need be, and in it the file that shows a process to be running.
    pub(crate) fn enter(&self, process: u64) -> io::Result<File> {
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&self.path)?;
        // This also fails for a folder that another user has put there.
        #[cfg(unix)]
        fs::set_permissions(&self.path, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
        let file = open(&self.of_process(process))?;
        file.lock()?;
        Ok(file)
    }

    pub(crate) fn has(&self, process: u64) -> bool {
        self.of_process(process).exists()
    }

    pub(crate) fn leave(&self, process: u64) {
        let _ = fs::remove_file(self.of_process(process));
    }

    pub(crate) fn is_running(&self, process: u64) -> bool {
        is_locked(&self.of_process(process))
    }

    pub(crate) fn bucket(&self, number: u8) -> io::Result<Bucket> {
        let file = open(&self.path.join(format!("{BUCKET}{number}")))?;
        let (stuck, began) = (&self.stuck[usize::from(number)], Instant::now());
        loop {
            match file.try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(error)) => return Err(error),
                Err(TryLockError::WouldBlock)
                    if stuck.load(Relaxed) || began.elapsed() > PATIENCE =>
                {
                    stuck.store(true, Relaxed);
                    return Err(io::Error::other("a stopped process has locked one of its files"));
                }
                Err(TryLockError::WouldBlock) => std::thread::sleep(began.elapsed() / 8),
            }
        }
        stuck.store(false, Relaxed);
        Bucket::read(file)
    }

    /// Removes the records that have expired, and the files of processes that were killed.
    pub(crate) fn tidy(&self) -> io::Result<()> {
        for entry in fs::read_dir(&self.path)?.flatten() {
            let (Ok(name), Ok(metadata)) = (entry.file_name().into_string(), entry.metadata())
            else {
                continue;
            };
            let is_settled =
                || metadata.modified().is_ok_and(|at| at + SETTLED < SystemTime::now());
            if name.starts_with(PROCESS) && is_settled() && !is_locked(&entry.path()) {
                let _ = fs::remove_file(entry.path());
            } else if let Some(Ok(number)) = name.strip_prefix(BUCKET).map(str::parse)
                && metadata.len() > 0
            {
                self.bucket(number)?.shrink(SystemTime::now().into())?;
            }
        }
        Ok(())
    }

    fn of_process(&self, process: u64) -> PathBuf {
        self.path.join(format!("{PROCESS}{process:016x}"))
    }
}

fn open(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true).write(true).create(true).truncate(false).open(path)
}

/// In doubt it is, since a place in a line also lapses by itself.
fn is_locked(path: &Path) -> bool {
    match File::open(path) {
        Ok(file) => file.try_lock_shared().is_err(),
        Err(error) => error.kind() != ErrorKind::NotFound,
    }
}
