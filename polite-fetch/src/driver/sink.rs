//! Where a decoded body goes.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use bytes::Bytes;

use super::io::{Io, Writer};
use crate::request::Output;
use crate::{Error, ErrorKind};

/// Collects pieces, and copies nothing if there is only one.
#[derive(Default)]
pub(super) struct Pieces {
    first: Bytes,
    all: Vec<u8>,
}

impl Pieces {
    /// `expected` is a guess at the whole length.
    pub(super) fn push(&mut self, piece: Bytes, expected: usize) {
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

    pub(super) fn into_bytes(self) -> Bytes {
        if self.all.is_empty() { self.first } else { self.all.into() }
    }
}

pub(super) enum Sink<'a, W> {
    Memory(Pieces),
    Discard,
    File(Partial),
    Writer(&'a mut W),
}

impl<'a, W: Writer> Sink<'a, W> {
    pub(super) fn open(output: &Output, writer: &'a mut W) -> Result<Self, Error> {
        Ok(match output {
            Output::Memory => Self::Memory(Pieces::default()),
            Output::Discard => Self::Discard,
            Output::File(path) => Self::File(Partial::create(path).map_err(|e| unsaved(path, &e))?),
            Output::Writer => Self::Writer(writer),
        })
    }

    pub(super) async fn write(&mut self, piece: Bytes, expected: usize) -> Result<(), Error> {
        match self {
            Self::Memory(pieces) => pieces.push(piece, expected),
            Self::Discard => {}
            // This only reaches the page cache. The wait for the disk is in `finish`.
            Self::File(part) => {
                part.file.write_all(&piece).map_err(|e| unsaved(&part.target, &e))?
            }
            Self::Writer(writer) => writer.write(&piece).await.map_err(unwritten)?,
        }
        Ok(())
    }

    pub(super) async fn finish<I: Io>(self) -> Result<Bytes, Error> {
        match self {
            Self::Memory(pieces) => return Ok(pieces.into_bytes()),
            Self::Discard => {}
            Self::File(mut part) => {
                I::offload(move || part.keep().map_err(|e| unsaved(&part.target, &e))).await?
            }
            Self::Writer(writer) => writer.flush().await.map_err(unwritten)?,
        }
        Ok(Bytes::new())
    }
}

fn unsaved(path: &Path, error: &io::Error) -> Error {
    Error::new(ErrorKind::Output, format!("cannot save {}: {error}", path.display()))
}

fn unwritten(error: io::Error) -> Error {
    Error::new(ErrorKind::Output, format!("cannot write the body: {error}"))
}

/// A download under a passing name beside its target. It is removed unless it is kept.
pub(super) struct Partial {
    file: File,
    path: Option<PathBuf>,
    target: PathBuf,
}

impl Partial {
    fn create(target: &Path) -> io::Result<Self> {
        // A device or a pipe must not be replaced, and a link should stay one.
        if fs::metadata(target).is_ok_and(|metadata| !metadata.is_file()) {
            return Ok(Self { file: File::create(target)?, path: None, target: target.into() });
        }
        let target = fs::canonicalize(target).unwrap_or_else(|_| target.into());
        let path = target.with_file_name(format!(".{:016x}.part", rand::random::<u64>()));
        Ok(Self { file: File::create_new(&path)?, path: Some(path), target })
    }

    fn keep(&mut self) -> io::Result<()> {
        if let Some(path) = &self.path {
            self.file.sync_data()?;
            fs::rename(path, &self.target)?;
            self.path = None;
        }
        Ok(())
    }
}

impl Drop for Partial {
    fn drop(&mut self) {
        if let Some(path) = &self.path {
            // A file that stays behind still has a name that no whole download has.
            let _ = fs::remove_file(path);
        }
    }
}
