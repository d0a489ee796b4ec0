//! Failures that are held until it is known whether they are the page's or the host's.

use polite_fetch::{Fetched, Request};

use super::events::RequestId;
use crate::engine::fetch::Fetch;

const MAX_DOUBTS: usize = 8;
/// The most bytes of bodies to hold. A larger answer is no server's error page, and is kept at once.
pub(super) const MAX_BYTES: u64 = 512 << 10;

#[derive(Debug)]
pub(super) struct Doubt {
    pub(super) fetch: Fetch,
    pub(super) fetched: Fetched,
    pub(super) request: Request,
    /// The last request that was sent before it ended. Only a later one proves anything.
    pub(super) after: RequestId,
}

#[derive(Debug, Default)]
pub(super) struct Doubts(Vec<Doubt>);

impl Doubts {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn is_full(&self) -> bool {
        let answers = self.0.iter().filter_map(|doubt| doubt.fetched.response());
        self.0.len() >= MAX_DOUBTS || answers.map(|answer| answer.size()).sum::<u64>() > MAX_BYTES
    }

    pub(super) fn push(&mut self, doubt: Doubt) {
        self.0.push(doubt);
    }

    /// Takes those that a good answer to this request clears.
    pub(super) fn take_before(&mut self, request: RequestId) -> Vec<Doubt> {
        self.0.extract_if(.., |doubt| doubt.after.0 < request.0).collect()
    }

    pub(super) fn take_all(&mut self) -> Vec<Doubt> {
        std::mem::take(&mut self.0)
    }
}
