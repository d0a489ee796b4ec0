//! Keeps a body that arrives in pieces: in memory, or in a file.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use bytes::Bytes;

/// Collects pieces, and copies nothing if there is only one.
#[derive(Debug, Default)]
pub struct Pieces {
    first: Bytes,
    all: Vec<u8>,
}

impl Pieces {
    /// `expected` is a guess at the whole length.
    pub fn push(&mut self, piece: Bytes, expected: usize) {
        if self.first.is_empty() && self.all.is_empty() {
            self.first = piece;
            return;
        }
        if self.all.is_empty() {
            self.all.reserve(expected.max(self.first.len() + piece.len()));
            self.all.extend_from_slice(&std::mem::take(&mut self.first));
        }
        self.all.extend_from_slice(&piece);
    }

    /// The whole.
    pub fn into_bytes(self) -> Bytes {
        if self.all.is_empty() { self.first } else { self.all.into() }
    }
}

/// A download under a passing name beside its target. It is removed unless it is kept.
#[derive(Debug)]
pub struct PartialFile {
    file: File,
    path: Option<PathBuf>,
    target: PathBuf,
}

impl PartialFile {
    /// Starts a download that will replace `target`.
    ///
    /// # Errors
    /// If the file cannot be made.
    pub fn create(target: &Path) -> io::Result<Self> {
        // A device or a pipe must not be replaced, and a link should stay one.
        if fs::metadata(target).is_ok_and(|metadata| !metadata.is_file()) {
            return Ok(Self { file: File::create(target)?, path: None, target: target.into() });
        }
        let target = fs::canonicalize(target).unwrap_or_else(|_| target.into());
        let path = target.with_file_name(format!(".{:016x}.part", rand::random::<u64>()));
        Ok(Self { file: File::create_new(&path)?, path: Some(path), target })
    }

    /// Where it will end up.
    pub fn target(&self) -> &Path {
        &self.target
    }

    /// Adds a piece. This only reaches the page cache.
    ///
    /// # Errors
    /// Those of the disk.
    pub fn write(&mut self, piece: &[u8]) -> io::Result<()> {
        self.file.write_all(piece)
    }

    /// Waits for the disk, and gives the file its name.
    ///
    /// # Errors
    /// Those of the disk.
    pub fn keep(&mut self) -> io::Result<()> {
        if let Some(path) = &self.path {
            self.file.sync_data()?;
            fs::rename(path, &self.target)?;
            self.path = None;
        }
        Ok(())
    }
}

impl Drop for PartialFile {
    fn drop(&mut self) {
        if let Some(path) = &self.path {
            // A file that stays behind still has a name that no whole download has.
            let _ = fs::remove_file(path);
        }
    }
}
