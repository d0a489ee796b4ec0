//! The body of an answer, which keeps its host held.

use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll};
use std::time::Duration;

use http_body::{Body, Frame, SizeHint};
use polite_fetch::Hold;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep_until};

pin_project_lite::pin_project! {
    /// A body whose host stays held until it ends, fails, is dropped, or has gone unread for the
    /// fetcher's time-out. It can still be read after that.
    #[cfg_attr(not(feature = "tower"), allow(unreachable_pub))]
    #[derive(derive_more::Debug)]
    #[debug("HeldBody")]
    pub struct HeldBody<B> {
        #[pin]
        body: B,
        guard: Option<Guard>,
    }
}

impl<B: Body> HeldBody<B> {
    pub(crate) fn new(body: B, hold: Hold, timeout: Duration) -> Self {
        let is_empty = body.is_end_stream() || body.size_hint().exact() == Some(0);
        Self { body, guard: (!is_empty).then(|| Guard::new(hold, timeout)) }
    }
}

impl<B: Body> Body for HeldBody<B> {
    type Data = B::Data;
    type Error = B::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<B::Data>, B::Error>>> {
        let mut this = self.project();
        let frame = this.body.as_mut().poll_frame(context);
        if matches!(frame, Poll::Ready(None | Some(Err(_)))) || this.body.is_end_stream() {
            *this.guard = None;
        } else if let Some(guard) = this.guard {
            lock(&guard.held).read_at = Instant::now();
        }
        frame
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

/// Frees the host when it is dropped, unless its timer has done so.
struct Guard {
    held: Arc<Mutex<Held>>,
    timer: JoinHandle<()>,
}

struct Held {
    hold: Option<Hold>,
    read_at: Instant,
}

impl Guard {
    fn new(hold: Hold, timeout: Duration) -> Self {
        let held = Arc::new(Mutex::new(Held { hold: Some(hold), read_at: Instant::now() }));
        // Nobody polls a body that was put aside, so the timer needs a task.
        let timer = tokio::spawn(free_when_unread(Arc::clone(&held), timeout));
        Self { held, timer }
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        free(&self.held);
        self.timer.abort();
    }
}

async fn free_when_unread(held: Arc<Mutex<Held>>, timeout: Duration) {
    loop {
        let due = lock(&held).read_at + timeout;
        if due <= Instant::now() {
            return free(&held);
        }
        sleep_until(due).await;
    }
}

fn free(held: &Mutex<Held>) {
    // Dropping a hold calls the user's observer, so the lock is given back first.
    let hold = lock(held).hold.take();
    drop(hold);
}

fn lock(held: &Mutex<Held>) -> MutexGuard<'_, Held> {
    held.lock().unwrap_or_else(PoisonError::into_inner)
}
