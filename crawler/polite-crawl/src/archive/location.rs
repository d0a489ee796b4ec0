//! Where a record is.

use serde::{Deserialize, Serialize};

/// A place in the archive. Files count from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Location {
    pub(super) file: u32,
    pub(super) offset: u64,
}
