//! Lists that a check puts aside until later, since they may not fit in memory.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::marker::PhantomData;
use std::sync::{Mutex, PoisonError};

use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::SpooledTempFile;

use crate::{Error, Result};

/// How many items to put aside at once.
pub(super) const BATCH: usize = 1000;
/// With more bytes, it moves to a temporary file.
const IN_MEMORY: usize = 16 << 20;

pub(super) struct Spool<T> {
    file: Mutex<SpooledTempFile>,
    items: PhantomData<T>,
}

/// Where a batch of items is.
#[derive(Clone, Copy)]
pub(super) struct Batch {
    start: u64,
    length: usize,
}

impl<T: Serialize + DeserializeOwned> Spool<T> {
    pub(super) fn new() -> Self {
        Self { file: Mutex::new(SpooledTempFile::new(IN_MEMORY)), items: PhantomData }
    }

    pub(super) fn put(&self, items: &[T]) -> Result<Batch> {
        let bytes = postcard::to_extend(items, Vec::new()).map_err(failed)?;
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        let start = file.seek(SeekFrom::End(0)).map_err(failed)?;
        file.write_all(&bytes).map_err(failed)?;
        Ok(Batch { start, length: bytes.len() })
    }

    pub(super) fn get(&self, Batch { start, length }: Batch) -> Result<Vec<T>> {
        let mut bytes = vec![0; length];
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(start))
            .and_then(|_| file.read_exact(&mut bytes))
            .map_err(failed)?;
        postcard::from_bytes(&bytes).map_err(failed)
    }
}

fn failed(cause: impl std::fmt::Display) -> Error {
    Error::Output(io::Error::other(format!("cannot keep a temporary file (see TMPDIR): {cause}")))
}
