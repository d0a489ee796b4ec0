//! A file that appears whole, or not at all.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The passing names that are in use. `None` once they are all abandoned.
static NAMES: Mutex<Option<BTreeSet<PathBuf>>> = Mutex::new(Some(BTreeSet::new()));

fn names() -> MutexGuard<'static, Option<BTreeSet<PathBuf>>> {
    NAMES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A file under a passing name beside its target. It is removed unless it is kept.
#[derive(Debug)]
pub struct PartialFile {
    file: File,
    path: Option<PathBuf>,
    target: PathBuf,
}

/// Each method fails with the error of the disk.
#[allow(clippy::missing_errors_doc)]
impl PartialFile {
    /// For a `target` that the user has named. A symbolic link stays one, and a device or a pipe is
    /// written to as it is.
    pub fn create(target: &Path) -> io::Result<Self> {
        if fs::metadata(target).is_ok_and(|metadata| !metadata.is_file()) {
            return Ok(Self { file: File::create(target)?, path: None, target: target.into() });
        }
        Self::replacing(&fs::canonicalize(target).unwrap_or_else(|_| target.into()))
    }

    /// For a `target` that is replaced, even if it is a symbolic link. A file there passes its
    /// permissions on.
    pub fn replacing(target: &Path) -> io::Result<Self> {
        let path = target.with_file_name(format!(".{:016x}.part", rand::random::<u64>()));
        let mut names = names();
        let names = names.as_mut().ok_or_else(|| io::Error::other("the program is ending"))?;
        let file = File::create_new(&path)?;
        names.insert(path.clone());
        if let Some(old) = fs::symlink_metadata(target).ok().filter(fs::Metadata::is_file) {
            // Some file systems have no permissions to set.
            let _ = file.set_permissions(old.permissions());
        }
        Ok(Self { file, path: Some(path), target: target.into() })
    }

    /// Removes every one that is not yet kept, and lets no other begin. Call it before the process
    /// exits on a signal.
    pub fn abandon_all() {
        names().take().into_iter().flatten().for_each(|path| drop(fs::remove_file(path)));
    }

    /// Where it will end up.
    pub fn target(&self) -> &Path {
        &self.target
    }

    /// The open file.
    pub fn file(&mut self) -> &mut File {
        &mut self.file
    }

    /// Waits until the disk has all that was written, so that it outlasts a loss of power.
    pub fn sync(&self) -> io::Result<()> {
        self.path.as_ref().map_or(Ok(()), |_| self.file.sync_data())
    }

    /// Gives the file its name.
    pub fn keep(&mut self) -> io::Result<()> {
        if let Some(path) = &self.path {
            fs::rename(path, &self.target)?;
            names().as_mut().map(|names| names.remove(path));
            self.path = None;
        }
        Ok(())
    }

    /// Writes all of the file, and keeps it.
    pub fn fill(mut self, bytes: &[u8]) -> io::Result<()> {
        self.write_all(bytes).and_then(|()| self.keep())
    }
}

impl Write for PartialFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Drop for PartialFile {
    fn drop(&mut self) {
        if let Some(path) = &self.path {
            // A file that stays behind still has a name that no whole one has.
            let _ = fs::remove_file(path);
            names().as_mut().map(|names| names.remove(path));
        }
    }
}
