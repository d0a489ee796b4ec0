//! Watching a crawl, and stopping it.

use std::sync::Arc;

use super::inbox::Inbox;
use crate::{Progress, SettingChange};

/// Watches and stops a crawl, from any task or thread.
#[derive(Clone, Debug)]
pub struct Handle(pub(crate) Arc<Inbox>);

impl Handle {
    /// Sends no further request. The crawl ends once those in flight have, so none is repeated.
    pub fn stop(&self) {
        self.0.stop();
    }

    /// The remembered settings in which this run differs from the last one in its folder. `None`
    /// until the run has opened the folder.
    pub fn changed_settings(&self) -> Option<&[SettingChange]> {
        self.0.changed_settings.get().map(Vec::as_slice)
    }

    /// Where the crawl stands.
    pub fn progress(&self) -> Progress {
        self.0.progress().clone()
    }
}
