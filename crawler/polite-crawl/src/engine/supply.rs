//! A session's URLs that are not yet taken up, and whether it can get more.

use std::collections::VecDeque;

use crawl_frontier::Queued;

/// The most URLs to ask for at once.
const MAX_BATCH: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Source {
    /// The queue may have more.
    Open,
    /// More are asked for.
    Asked,
    /// More are asked for, and a page has ended since. The answer may not have its links yet.
    AskedTooSoon,
    /// The queue had no more, and no page has ended since.
    Empty,
    /// A page limit allows no more.
    Closed,
}

#[derive(Debug)]
pub(super) struct Supply {
    urls: VecDeque<Queued>,
    source: Source,
    /// How many were last asked for. It grows, so that a host with a delay is given few.
    batch: usize,
}

impl Supply {
    pub(super) fn new(urls: Vec<Queued>, is_last: bool) -> Self {
        let mut supply = Self { urls: VecDeque::new(), source: Source::Asked, batch: 2 };
        supply.refill(urls, is_last);
        supply
    }

    pub(super) fn pop(&mut self) -> Option<Queued> {
        self.urls.pop_front()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.urls.is_empty()
    }

    pub(super) fn push_front(&mut self, queued: Queued) {
        self.urls.push_front(queued);
    }

    /// Makes the URL at `place` the next, where 1 is the last.
    pub(super) fn bring_forward(&mut self, place: f64) {
        let index = (place * self.urls.len().saturating_sub(1) as f64) as usize;
        if let Some(queued) = self.urls.remove(index) {
            self.urls.push_front(queued);
        }
    }

    /// Whether half of the last batch is left.
    pub(super) fn is_half_used(&self) -> bool {
        self.urls.len() == self.batch / 2
    }

    /// Whether no more will come, unless a page ends first.
    pub(super) fn is_exhausted(&self) -> bool {
        matches!(self.source, Source::Empty | Source::Closed)
    }

    /// How many URLs to ask for, if asking is of use now.
    pub(super) fn ask(&mut self) -> Option<usize> {
        (self.source == Source::Open).then(|| {
            self.source = Source::Asked;
            self.batch = (self.batch * 8).min(MAX_BATCH);
            self.batch
        })
    }

    pub(super) fn refill(&mut self, urls: Vec<Queued>, is_last: bool) {
        self.source = match self.source {
            _ if is_last => Source::Closed,
            Source::Asked if urls.is_empty() => Source::Empty,
            _ => Source::Open,
        };
        self.urls.extend(urls);
    }

    /// A URL has ended, and may have brought new links.
    pub(super) fn may_have_grown(&mut self) {
        self.source = match self.source {
            Source::Asked => Source::AskedTooSoon,
            Source::Empty => Source::Open,
            other => other,
        };
    }
}
