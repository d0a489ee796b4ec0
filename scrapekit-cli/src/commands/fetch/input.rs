//! The URLs to fetch, read as they come.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use futures_util::{Stream, stream};
use tokio::sync::mpsc;
use url::Url;

use super::given::Given;
use crate::list::{BadLine, Entry, List};
use crate::progress::Progress;

#[derive(Default)]
pub(super) struct Counts {
    pub(super) read: AtomicU64,
    pub(super) has_bad_lines: AtomicBool,
}

/// Gives the URLs that need a request, and the bad lines that need a record. It reads on a thread of its
/// own, since a pipe may keep it waiting.
pub(super) fn read(
    urls: Vec<Url>,
    list: Option<List>,
    (given, counts): (Arc<Given>, Arc<Counts>),
    progress: Progress,
) -> (impl Stream<Item = Url>, impl Stream<Item = BadLine>) {
    let ((good, mut urls_out), (bad, mut bad_out)) = (mpsc::channel(4096), mpsc::channel(64));
    let is_dialogue = list.as_ref().is_some_and(List::is_dialogue);
    std::thread::spawn(move || {
        let send = |url: Url, line| {
            counts.read.fetch_add(1, Relaxed);
            !given.add(&url, line) || good.blocking_send(url).is_ok()
        };
        // It ends early once nobody takes the results.
        let _ = urls.into_iter().all(|url| send(url, None))
            && list.into_iter().flatten().all(|entry| match entry {
                Entry::Url(url, line) => send(url, is_dialogue.then_some(line)),
                Entry::Bad(line) => {
                    counts.has_bad_lines.store(true, Relaxed);
                    progress.say(&line);
                    !is_dialogue || bad.blocking_send(line).is_ok()
                }
                Entry::Note(note) => {
                    progress.say(note);
                    true
                }
            });
    });
    (
        stream::poll_fn(move |context| urls_out.poll_recv(context)),
        stream::poll_fn(move |context| bad_out.poll_recv(context)),
    )
}
