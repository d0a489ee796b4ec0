//! The texts that were read last, for their later slices.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use polite_fetch::Url;
use tokio::sync::OnceCell;
use tokio::time::Instant;

use crate::reading::Reading;
use crate::tools::{Call, View};

const MAX_TEXTS: usize = 256;
/// The latest text stays even if it is larger.
const MAX_BYTES: usize = 64 << 20;
/// A text goes once it has lain unused for so long.
const MAX_IDLE: Duration = Duration::from_secs(30 * 60);

/// Calls for one text share this, and so one request.
pub(crate) type Slot = Arc<OnceCell<Reading>>;

struct Entry {
    url: Url,
    view: View,
    used: Instant,
    slot: Slot,
}

impl Entry {
    /// For a later slice, a model may give the final URL that the first one showed.
    fn serves(&self, call: &Call) -> bool {
        let is_final = || self.slot.get().is_some_and(|reading| reading.url == call.url.as_str());
        self.view == call.view && (self.url == call.url || call.start > 0 && is_final())
    }
}

/// The last to be used is in front.
#[derive(Default)]
pub(crate) struct Cache(Mutex<VecDeque<Entry>>);

impl Cache {
    /// A call for the first slice gets no finished text, so that it sees the page as it is now.
    pub(crate) fn slot(&self, call: &Call) -> Slot {
        let mut entries = self.entries();
        entries.retain(|entry| entry.used.elapsed() < MAX_IDLE);
        let place = entries.iter().position(|entry| entry.serves(call));
        let known = place.and_then(|place| entries.remove(place));
        let known = known.filter(|entry| call.start > 0 || !entry.slot.initialized());
        let (url, slot) =
            known.map_or_else(|| (call.url.clone(), Slot::default()), |it| (it.url, it.slot));
        entries.push_front(Entry {
            url,
            view: call.view,
            used: Instant::now(),
            slot: Arc::clone(&slot),
        });
        slot
    }

    /// Drops the oldest texts until the rest fit, and the slots of calls that failed.
    pub(crate) fn trim(&self) {
        let (mut texts, mut bytes) = (0, 0);
        self.entries().retain(|entry| {
            let Some(reading) = entry.slot.get() else { return Arc::strong_count(&entry.slot) > 1 };
            (texts, bytes) = (texts + 1, bytes + reading.weight());
            texts == 1 || texts <= MAX_TEXTS && bytes <= MAX_BYTES
        });
    }

    fn entries(&self) -> MutexGuard<'_, VecDeque<Entry>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn second_slice(page: usize) -> Call {
        let url = format!("http://a.test/{page}").parse().unwrap();
        Call { url, view: View::Markdown, start: 1, length: 1 }
    }

    #[tokio::test(start_paused = true)]
    async fn it_is_bounded_in_number_size_and_age() {
        for (pages, size, kept) in [(300, 10, MAX_TEXTS), (5, 30 << 20, 2), (3, 70 << 20, 1)] {
            let cache = Cache::default();
            for page in 0..pages {
                let reading = Reading { text: String::with_capacity(size), ..Reading::default() };
                cache.slot(&second_slice(page)).set(reading).unwrap();
                drop(cache.slot(&second_slice(pages)));
                cache.trim();
            }
            assert_eq!(cache.entries().len(), kept);
            assert!(cache.slot(&second_slice(pages - 1)).initialized());
            tokio::time::advance(MAX_IDLE).await;
            assert!(!cache.slot(&second_slice(pages - 1)).initialized());
        }
    }
}
