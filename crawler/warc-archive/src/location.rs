//! Where a record is.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// A place in the archive. The default is the end of an empty one, and later places are greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Location {
    /// Counted from 1.
    pub(crate) file: u32,
    pub(crate) offset: u64,
}

impl Location {
    /// The place of the record that was appended with this one, and starts so many bytes after it.
    #[must_use]
    pub fn after(self, bytes: u64) -> Self {
        Self { offset: self.offset + bytes, ..self }
    }
}

pub(crate) fn name(file: u32) -> String {
    format!("{file:05}.warc.gz")
}

pub(crate) fn path(dir: &Path, file: u32) -> PathBuf {
    dir.join("archive").join(name(file))
}
