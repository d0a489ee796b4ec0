//! Watching a crawl, and stopping it.

use std::sync::Arc;

use super::inbox::Inbox;
use crate::Progress;

/// Watches and stops a crawl, from any task or thread.
#[derive(Clone, Debug)]
pub struct Handle(pub(crate) Arc<Inbox>);

impl Handle {
    /// Sends no further request. The crawl ends once those in flight have, so none is repeated.
    pub fn stop(&self) {
        self.0.stop();
    }

    /// Where the crawl stands.
    pub fn progress(&self) -> Progress {
        self.0.progress().clone()
    }
}
