//! Where a record is.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// A place in the archive. Files count from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Location {
    pub(super) file: u32,
    pub(super) offset: u64,
}

pub(super) fn name(file: u32) -> String {
    format!("{file:05}.warc.gz")
}

pub(super) fn path(dir: &Path, file: u32) -> PathBuf {
    dir.join("archive").join(name(file))
}
