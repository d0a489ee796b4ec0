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

pub(crate) fn name(file: u32) -> String {
    format!("{file:05}.warc.gz")
}

pub(crate) fn path(dir: &Path, file: u32) -> PathBuf {
    dir.join("archive").join(name(file))
}
