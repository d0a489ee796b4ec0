//! Many URLs: a stream in, a stream of results out.
//!
//! URLs wait as plain text in a queue for each host. Only the first of each becomes a task, and
//! makes way for the next when its request is sent.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use foldhash::HashMap;
use futures_util::future::BoxFuture;
use futures_util::{FutureExt, Stream, stream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::task::JoinSet;

use super::fetcher::AsyncFetcher;
use super::member::Member;
use crate::{Fetched, Job, Timestamp, host_name};

/// How many of a host's URLs may be away, waiting for a retry or for another host.
const MAX_AWAY: usize = 32;
/// How many URLs are read before the others get a turn.
const READ_AT_ONCE: usize = 1024;
/// For so long a host that needs no delay keeps its place in front. Its connection is then still open.
const RUN: Duration = Duration::from_millis(200);
/// A host whose rules take more memory is heavy.
const HEAVY: usize = 256 << 10;
/// While the heavy hosts in use take more than this together, no further host is begun.
const ROOM_FOR_HEAVY: usize = 64 << 20;

/// A result, after the place of its URL in the input.
type Numbered = (u64, Fetched);

#[derive(Default)]
struct Queue {
    /// Each with its place in the input.
    urls: VecDeque<(u64, Box<str>)>,
    running: usize,
    /// The host is in `ready`, or its latest task has not yet made way.
    occupied: bool,
    /// How far the queue is turned, while its host keeps failing.
    turned_to: Option<f64>,
    is_begun: bool,
    /// Until then its next URL goes before those of other hosts.
    run_ends: Timestamp,
    /// Its share of [`Batch::heavy`].
    weight: usize,
}

impl Queue {
    /// Brings the URL at `place` to the front, with its neighbours behind it: if it answers well,
    /// they probably do too.
    fn turn(&mut self, place: Option<f64>) {
        // Failed retries may have moved the place on, but the end is always tried first.
        let place = place.map(|place| if self.turned_to.is_none() { 1.0 } else { place });
        let before = std::mem::replace(&mut self.turned_to, place);
        match place.filter(|_| place != before) {
            Some(1.0) => self.urls.make_contiguous().reverse(),
            Some(place) => {
                let share = (place - before.unwrap_or_default()).rem_euclid(1.0);
                self.urls.rotate_left((share * self.urls.len() as f64) as usize);
            }
            None => {}
        }
    }
}

impl AsyncFetcher {
    /// Fetches a stream of URLs as fast as their hosts allow, and yields each result as it ends.
    pub fn fetch_all<S: Stream<Item: AsRef<str>>>(&self, urls: S) -> Batch<S> {
        Batch::new(self.clone(), urls)
    }
}

/// The results of [`AsyncFetcher::fetch_all`]: exactly one for each URL.
///
/// Within the look-ahead, a list sorted by host runs as fast as a shuffled one, and a slow host
/// holds up no other. Each host's URLs are sent in order until three fail in a row, and then from
/// elsewhere in its queue. No more results pile up than the fetcher's concurrency.
/// Dropping the batch cancels what is under way.
#[derive(derive_more::Debug)]
#[must_use = "a stream does nothing unless it is polled"]
#[debug("Batch({waiting} waiting)")]
pub struct Batch<S> {
    fetcher: AsyncFetcher,
    input: Option<Pin<Box<S>>>,
    prepare: Box<dyn FnMut(Job) -> Job + Send>,
    look_ahead: usize,
    /// How many URLs have been read.
    count: u64,
    waiting: usize,
    queues: HashMap<Arc<str>, Queue>,
    ready: VecDeque<Arc<str>>,
    /// The memory of the heavy hosts that are begun.
    heavy: usize,
    /// The hosts that were ready, and wait for that to shrink.
    held_back: Vec<Arc<str>>,
    slots: Arc<Semaphore>,
    next_slot: Option<BoxFuture<'static, Option<OwnedSemaphorePermit>>>,
    /// A task sends the name of its host when it makes way for the next.
    make_way: mpsc::UnboundedSender<Arc<str>>,
    made_way: mpsc::UnboundedReceiver<Arc<str>>,
    tasks: JoinSet<(Arc<str>, Numbered, Option<Member>)>,
}

impl<S: Stream<Item: AsRef<str>>> Batch<S> {
    fn new(fetcher: AsyncFetcher, urls: S) -> Self {
        let (make_way, made_way) = mpsc::unbounded_channel();
        Self {
            slots: Arc::new(Semaphore::new(fetcher.concurrency())),
            fetcher,
            input: Some(Box::pin(urls)),
            prepare: Box::new(|job| job),
            look_ahead: 1_000_000,
            count: 0,
            waiting: 0,
            queues: HashMap::default(),
            ready: VecDeque::new(),
            heavy: 0,
            held_back: Vec::new(),
            next_slot: None,
            make_way,
            made_way,
            tasks: JoinSet::new(),
        }
    }

    /// How many URLs may be read and not yet answered: a million by default, at least 1.
    pub fn look_ahead(mut self, urls: usize) -> Self {
        self.look_ahead = urls.max(1);
        self
    }

    /// Gives each job its options, such as [a file](Job::save_as), just before it starts.
    pub fn prepare(mut self, prepare: impl FnMut(Job) -> Job + Send + 'static) -> Self {
        self.prepare = Box::new(prepare);
        self
    }

    /// Gives each result the place of its URL in the input, counted from 0.
    pub fn numbered(mut self) -> impl Stream<Item = (u64, Fetched)> {
        stream::poll_fn(move |context| self.poll_numbered(context))
    }

    /// Queues what the input has. Text that is no URL has its result at once.
    fn read(&mut self, context: &mut Context<'_>) -> Result<(), (u64, Box<Fetched>)> {
        for _ in 0..READ_AT_ONCE {
            let Some(input) = self.input.as_mut().filter(|_| self.waiting < self.look_ahead) else {
                return Ok(());
            };
            match input.as_mut().poll_next(context) {
                Poll::Pending => return Ok(()),
                Poll::Ready(None) => self.input = None,
                Poll::Ready(Some(text)) => {
                    let (number, text) = (self.count, text.as_ref());
                    self.count += 1;
                    let host = host_name(&Fetched::parse(text).map_err(|it| (number, it))?).into();
                    self.waiting += 1;
                    self.update(host, |queue| queue.urls.push_back((number, text.into())));
                }
            }
        }
        context.waker().wake_by_ref();
        Ok(())
    }

    /// Changes a host's queue, and then schedules or forgets the host as needed.
    fn update(&mut self, host: Arc<str>, change: impl FnOnce(&mut Queue)) {
        let queue = self.queues.entry(Arc::clone(&host)).or_default();
        change(queue);
        let policy = self.fetcher.policy().for_host(&host);
        let room = queue.running < policy.per_host() as usize + MAX_AWAY;
        if !queue.occupied && room && !queue.urls.is_empty() {
            queue.occupied = true;
            match policy.delay().is_zero() && self.fetcher.engine.now() < queue.run_ends {
                true => self.ready.push_front(host),
                false => {
                    queue.run_ends = Timestamp::ZERO;
                    self.ready.push_back(host);
                }
            }
        } else if !queue.occupied && queue.running == 0 {
            self.heavy -= queue.weight;
            self.queues.remove(&host);
            if self.heavy <= ROOM_FOR_HEAVY {
                self.ready.extend(self.held_back.drain(..));
            }
        }
    }

    /// Takes in that a host's task has made way, by when its robots.txt is known.
    fn free(&mut self, host: Arc<str>) {
        let weight = Some(self.fetcher.engine.weight(&host)).filter(|weight| *weight > HEAVY);
        if let Some(queue) = self.queues.get_mut(&host) {
            let growth = weight.unwrap_or_default().saturating_sub(queue.weight);
            queue.weight += growth;
            self.heavy += growth;
        }
        self.update(host, |queue| queue.occupied = false);
    }

    /// A task starts only with a slot, so that a million hosts do not make a million tasks.
    fn start(&mut self, context: &mut Context<'_>) -> Result<(), (u64, Box<Fetched>)> {
        while !self.ready.is_empty() {
            let slots = Arc::clone(&self.slots);
            let acquire =
                self.next_slot.get_or_insert_with(|| slots.acquire_owned().map(Result::ok).boxed());
            let Poll::Ready(slot) = acquire.poll_unpin(context) else { break };
            self.next_slot = None;
            let Some(host) = self.ready.pop_front() else { break };
            let Some(queue) = self.queues.get_mut(&host) else { continue };
            if !queue.is_begun && self.heavy > ROOM_FOR_HEAVY {
                self.held_back.push(host);
                continue;
            }
            queue.is_begun = true;
            if queue.run_ends == Timestamp::ZERO {
                queue.run_ends = self.fetcher.engine.now() + RUN;
            }
            queue.turn(self.fetcher.engine.elsewhere(&host));
            let Some((number, url)) = queue.urls.pop_front() else { continue };
            queue.running += 1;

            let job = (self.prepare)(Job::get(Fetched::parse(&url).map_err(|it| (number, it))?));
            let way = Some((self.make_way.clone(), Arc::clone(&host)));
            let member = Member { slot, slots: Arc::clone(&self.slots), way };
            let fetcher = self.fetcher.clone();
            self.tasks.spawn(async move {
                let (fetched, member) = fetcher.fetch_as(member, job).await;
                (host, (number, fetched), member)
            });
        }
        Ok(())
    }

    fn poll_numbered(&mut self, context: &mut Context<'_>) -> Poll<Option<Numbered>> {
        while let Poll::Ready(Some(host)) = self.made_way.poll_recv(context) {
            self.free(host);
        }
        if let Err((number, invalid)) = self.read(context).and_then(|()| self.start(context)) {
            return Poll::Ready(Some((number, *invalid)));
        }
        match self.tasks.poll_join_next(context) {
            Poll::Ready(Some(Ok((host, result, member)))) => {
                member.into_iter().for_each(|mut member| member.make_way());
                self.waiting -= 1;
                self.update(host, |queue| queue.running -= 1);
                Poll::Ready(Some(result))
            }
            // Only the user's own transport or observer can panic, and the user should see it.
            Poll::Ready(Some(Err(error))) => match error.try_into_panic() {
                Ok(panic) => std::panic::resume_unwind(panic),
                Err(_) => Poll::Ready(None),
            },
            Poll::Ready(None) if self.input.is_none() && self.waiting == 0 => Poll::Ready(None),
            Poll::Ready(None) | Poll::Pending => Poll::Pending,
        }
    }
}

impl<S: Stream<Item: AsRef<str>>> Stream for Batch<S> {
    type Item = Fetched;

    fn poll_next(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Fetched>> {
        self.get_mut().poll_numbered(context).map(|next| next.map(|(_, fetched)| fetched))
    }
}
