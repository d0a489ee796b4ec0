//! A crawl that was stored in Redis in format version 1.
//!
//! The keys are the same. The crawler's bytes for each host are not, and it converts those as it reads
//! them. So only the version changes, which keeps earlier workers from joining.

use super::handle::{FORMAT, RedisFrontier, VERSION};
use crate::{Frontier, Result};

pub(super) const OLD_VERSION: &str = "1";

impl RedisFrontier {
    /// Marks the crawl with today's version, unless it has a later one.
    pub(super) fn mark_version(&mut self) -> Result<()> {
        if self.keep_note(FORMAT, VERSION, false)? == OLD_VERSION {
            self.keep_note(FORMAT, VERSION, true)?;
        }
        Ok(())
    }
}
