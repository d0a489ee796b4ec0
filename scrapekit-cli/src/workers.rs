//! A thread on each core, for reading pages.

use std::collections::VecDeque;
use std::num::NonZero;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;

use rayon_core::{ThreadPool, ThreadPoolBuilder};
use tokio::sync::{Semaphore, oneshot};

use crate::failure::Failure;

/// The extractor walks a page's tree by recursion.
const STACK_SIZE: usize = 16 << 20;
/// The input that may be begun and not yet delivered. A page's tree can be a hundred times its size.
const MAX_BYTES: u32 = 4 << 20;
/// What any item counts for, since even a small page can give some megabytes.
const MIN_BYTES: u32 = MAX_BYTES / 24;

/// An item's share of [`MAX_BYTES`]. A large one has all, and so is alone.
fn share(size: u64) -> u32 {
    size.clamp(MIN_BYTES.into(), MAX_BYTES.into()) as u32
}

/// The result of one piece of work, or why it has none. A panic fails only that piece.
pub(crate) type Outcome<T> = Result<T, String>;

pub(crate) struct Workers {
    pool: ThreadPool,
    room: Semaphore,
}

impl Workers {
    pub(crate) fn start() -> Result<Self, Failure> {
        Self::with_threads(std::thread::available_parallelism().map_or(1, NonZero::get))
    }

    fn with_threads(threads: usize) -> Result<Self, Failure> {
        let pool = ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_SIZE).build();
        let pool =
            pool.map_err(|cause| Failure::Fatal(format!("cannot start a thread: {cause}")))?;
        Ok(Self { pool, room: Semaphore::new(MAX_BYTES as usize) })
    }

    pub(crate) fn threads(&self) -> usize {
        self.pool.current_num_threads()
    }

    /// Does one piece of work away from the async threads.
    pub(crate) async fn run<T: Send + 'static>(
        &self,
        size: u64,
        work: impl FnOnce() -> Outcome<T> + Send + 'static,
    ) -> Outcome<T> {
        let _room = self.room.acquire_many(share(size)).await;
        let (sender, receiver) = oneshot::channel();
        self.pool.spawn_fifo(move || drop(sender.send(contained(work))));
        receiver.await.map_err(|cause| cause.to_string())?
    }

    /// Does `work` on all threads, and calls `deliver` on this one, in the order of `items`.
    /// It reads only a bounded number of items ahead, and fewer where their `size` is great.
    pub(crate) fn map_in_order<I: Send, T: Send>(
        &self,
        items: impl Iterator<Item = Result<I, Failure>>,
        size: impl Fn(&I) -> u64,
        work: impl Fn(&I) -> Outcome<T> + Sync,
        mut deliver: impl FnMut(I, Outcome<T>) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let work = &work;
        let mut finish = |receiver: mpsc::Receiver<(I, Outcome<T>)>| {
            let (item, outcome) = receiver.recv().map_err(Failure::fatal)?;
            deliver(item, outcome)
        };
        self.pool.in_place_scope_fifo(|scope| {
            let mut begun = VecDeque::new();
            let mut bytes = 0;
            for item in items {
                let item = item?;
                let size = share(size(&item));
                bytes += size;
                while bytes > MAX_BYTES
                    && let Some((size, receiver)) = begun.pop_front()
                {
                    bytes -= size;
                    finish(receiver)?;
                }
                let (sender, receiver) = mpsc::sync_channel(1);
                begun.push_back((size, receiver));
                scope.spawn_fifo(move |_| {
                    let outcome = contained(|| work(&item));
                    // Nobody listens once the output has failed.
                    let _ = sender.send((item, outcome));
                });
            }
            begun.into_iter().try_for_each(|(_, receiver)| finish(receiver))
        })
    }
}

fn contained<T>(work: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err("a panic over the page".into()))
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn results_keep_their_order_and_a_panic_fails_one_item() {
        // The first item cannot end until a second thread has got past the next two.
        let barrier = Barrier::new(2);
        let work = |&item: &u32| {
            if item == 0 || item == 3 {
                barrier.wait();
            }
            assert_ne!(item, 2);
            Ok(item)
        };
        let mut results = Vec::new();
        let deliver = |_, outcome: Outcome<u32>| {
            results.push(outcome.ok());
            Ok(())
        };
        Workers::with_threads(2)
            .unwrap()
            .map_in_order((0..4).map(Ok), |_| 1, work, deliver)
            .unwrap();
        assert_eq!(results, [Some(0), Some(1), None, Some(3)]);
    }

    #[test]
    fn it_reads_ahead_by_count_and_by_size() {
        let workers = Workers::with_threads(2).unwrap();
        for (size, wanted) in [(1, 24), (u64::from(MAX_BYTES / 3), 3), (u64::MAX, 1)] {
            let read = Cell::new(0);
            let mut most = 0;
            let items = (0..100_usize).inspect(|&item| read.set(item)).map(Ok);
            let deliver = |item, _| {
                most = most.max(read.get() - item);
                Ok(())
            };
            workers.map_in_order(items, |_| size, |_| Ok(()), deliver).unwrap();
            assert_eq!(most, wanted);
        }
    }
}
