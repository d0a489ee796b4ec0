//! The fetcher, and how it waits and sends.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use host_throttle::{Clock, SystemClock, Timestamp};
use scrapekit_wire::{Deadline, HyperTransport, NameGuard, descriptor_capacity, offload};
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::Instant;

use super::incoming::Incoming;
use super::member::Member;
use super::transport::AsyncTransport;
use crate::driver::{Engine, Heard, Io, NoWriter, Writer};
use crate::protocol::Policy;
use crate::request::Output;
use crate::{BuildError, Builder, Error, Fetched, Job, Request, Response};

/// Fetches politely on tokio. Needs the `async` feature.
///
/// Clones are cheap, and share their hosts, connections and slots: tasks that ask one host are
/// served in order.
///
/// # Cancel safety
/// Any of its futures may be dropped at any point. The host is then released, its interval
/// starts, another job takes over an unfinished robots.txt, and a partial file is removed.
#[derive(Clone, derive_more::Debug)]
#[debug("AsyncFetcher({:?})", engine.policy)]
pub struct AsyncFetcher {
    pub(super) engine: Arc<Engine>,
    transport: Arc<dyn AsyncTransport>,
    slots: Arc<Semaphore>,
    concurrency: usize,
    own_clock: bool,
    own_transport: bool,
    pub(super) names: NameGuard,
    /// Private addresses are forbidden, and a proxy would hide them behind their names.
    checks_names: bool,
}

/// These need the `async` feature.
impl Builder {
    /// How many requests the async fetcher has in flight in all: 64 by default, at most 100,000.
    /// With the ready transport it is lowered to what the limit on open files allows.
    pub fn concurrency(mut self, requests: usize) -> Self {
        self.concurrency = requests;
        self
    }

    /// Replaces the async fetcher's transport. A closure that returns a future will do.
    pub fn async_transport(mut self, transport: impl AsyncTransport + 'static) -> Self {
        self.async_transport = Some(Arc::new(transport));
        self
    }

    /// Builds the ready transport alone, with the proxy, roots and resolver set so far. Wrap it, and
    /// give the result to [`async_transport`](Self::async_transport).
    ///
    /// # Errors
    /// If one of those settings is wrong.
    pub fn build_async_transport(&self) -> Result<HyperTransport, BuildError> {
        HyperTransport::new(&self.network, self.concurrency.min(100_000)).map_err(BuildError::new)
    }

    /// Builds the async fetcher. Without a [clock](Self::clock) it runs on tokio's, which tests
    /// can pause.
    ///
    /// # Errors
    /// If a setting is wrong.
    pub fn build_async(mut self) -> Result<AsyncFetcher, BuildError> {
        let concurrency = self.concurrency;
        let own_clock = self.clock.is_some();
        if !(1..=100_000).contains(&concurrency) {
            return Err(BuildError::new("the concurrency must be from 1 to 100000"));
        }
        self.clock.get_or_insert_with(|| {
            Arc::new(TokioClock { start: SystemClock.now(), started: Instant::now() })
        });
        let engine = self.engine()?;
        let own_transport = self.async_transport.is_some();
        let concurrency =
            if own_transport { concurrency } else { concurrency.min(descriptor_capacity()) };
        let transport = match (self.async_transport, self.transport) {
            (Some(transport), _) => transport,
            (None, None) => {
                Arc::new(HyperTransport::new(&self.network, concurrency).map_err(BuildError::new)?)
            }
            // Ignoring it would send a test's requests to the real network.
            (None, Some(_)) => {
                return Err(BuildError::new("the async fetcher needs `async_transport`"));
            }
        };
        Ok(AsyncFetcher {
            names: NameGuard::new(&self.network),
            checks_names: !engine.policy.settings.allow_private
                && !own_transport
                && self.network.has_proxy(),
            engine,
            transport,
            slots: Arc::new(Semaphore::new(concurrency)),
            concurrency,
            own_clock,
            own_transport,
        })
    }
}

impl AsyncFetcher {
    /// Starts the settings, which end in [`Builder::build_async`].
    pub fn builder(user_agent: impl Into<String>) -> Builder {
        Builder::new(user_agent.into())
    }

    /// Fetches a URL into memory.
    pub async fn get(&self, url: impl AsRef<str>) -> Fetched {
        match Fetched::parse(url.as_ref()) {
            Ok(url) => self.fetch(Job::get(url)).await,
            Err(invalid) => *invalid,
        }
    }

    /// Fetches a URL's head.
    pub async fn head(&self, url: impl AsRef<str>) -> Fetched {
        match Fetched::parse(url.as_ref()) {
            Ok(url) => self.fetch(Job::head(url)).await,
            Err(invalid) => *invalid,
        }
    }

    /// Fetches with a job's options, for instance [into a file](Job::save_as).
    pub async fn fetch(&self, job: Job) -> Fetched {
        self.engine.run(&mut Tokio::new(self), job, &mut NoWriter).await.0
    }

    /// Streams a 2xx body into `writer`, in constant memory.
    ///
    /// Once bytes are written, a failure is not retried. They are the whole body only if the
    /// outcome is an answer. The time-out covers the writing too.
    pub async fn fetch_into(&self, mut job: Job, writer: impl AsyncWrite + Unpin) -> Fetched {
        job.output = Output::Writer;
        self.engine.run(&mut Tokio::new(self), job, &mut TokioWriter(writer)).await.0
    }

    /// Fetches as a member of a batch. The member comes back with the slot that it holds.
    pub(super) async fn fetch_as(&self, member: Member, job: Job) -> (Fetched, Option<Member>) {
        let mut io = Tokio { member: Some(member), ..Tokio::new(self) };
        (self.engine.run(&mut io, job, &mut NoWriter).await.0, io.member)
    }

    /// The policy that it carries out.
    pub fn policy(&self) -> &Policy {
        &self.engine.policy
    }

    /// How many requests it has in flight at most.
    pub fn concurrency(&self) -> usize {
        self.concurrency
    }

    /// How many requests the limit on open files lets it have in flight. Any more wait for a
    /// descriptor.
    pub fn capacity(&self) -> usize {
        if self.own_transport { usize::MAX } else { descriptor_capacity() }
    }

    /// Carries out one [`Step::Send`](crate::protocol::Step::Send), for a driver of your own. It
    /// takes no slot.
    ///
    /// It returns at the head of the answer, and leaves the body to you.
    ///
    /// # Errors
    /// If no head arrives. Give that error to [`Policy::settle`].
    pub async fn send<'a>(&self, request: &'a Request) -> Result<Incoming<'a>, Error> {
        let clock = &self.engine.clock;
        let send = |renewed: Option<Box<Request>>| async move {
            let (sent, deadline) = (clock.now(), Deadline::after(request.timeout()));
            if self.checks_names {
                deadline.keep(self.check_name(request)).await??;
            }
            let sending = self.transport.send(renewed.as_deref().unwrap_or(request));
            let answer = deadline.keep(sending).await??;
            Ok(Incoming::new(request, answer, clock.now().since(sent), deadline))
        };
        let (mut incoming, descriptor) =
            self.engine.with_descriptor(request, self.own_transport, send).await?;
        incoming.descriptor = descriptor;
        Ok(incoming)
    }
}

pub(super) struct Tokio<'a> {
    fetcher: &'a AsyncFetcher,
    needs_slot: bool,
    slot: Option<OwnedSemaphorePermit>,
    member: Option<Member>,
}

impl<'a> Tokio<'a> {
    fn new(fetcher: &'a AsyncFetcher) -> Self {
        Self { fetcher, needs_slot: true, slot: None, member: None }
    }

    pub(super) fn without_slots(fetcher: &'a AsyncFetcher) -> Self {
        Self { needs_slot: false, ..Self::new(fetcher) }
    }
}

impl Io for Tokio<'_> {
    async fn sleep(&self, time: Duration, _: bool) {
        if self.fetcher.own_clock {
            let clock = Arc::clone(&self.fetcher.engine.clock);
            Self::offload(move || clock.sleep(time)).await;
        } else {
            tokio::time::sleep(time).await;
        }
    }

    async fn exchange(
        &self,
        request: &Request,
        heard: Heard<'_>,
        writer: &mut impl Writer,
    ) -> Result<Response, Error> {
        // Boxed, so that the many jobs that only wait stay small.
        Box::pin(async { self.fetcher.send(request).await?.receive(heard, writer).await }).await
    }

    async fn offload<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
        offload(work).await
    }

    async fn take_slot(&mut self) {
        if let Some(member) = &mut self.member {
            member.take_slot().await;
        }
        if self.needs_slot && self.slot.is_none() {
            self.slot = Arc::clone(&self.fetcher.slots).acquire_owned().await.ok();
        }
    }

    fn free_slot(&mut self) {
        self.slot = None;
        self.member.iter_mut().for_each(Member::free_slot);
    }

    fn left_line(&mut self) {
        self.member.iter_mut().for_each(Member::make_way);
    }
}

struct TokioWriter<W>(W);

impl<W: AsyncWrite + Unpin> Writer for TokioWriter<W> {
    async fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.write_all(bytes).await
    }

    async fn flush(&mut self) -> io::Result<()> {
        self.0.flush().await
    }
}

/// Counts on from a pair of readings, by tokio's clock.
struct TokioClock {
    start: Timestamp,
    started: Instant,
}

impl Clock for TokioClock {
    fn time_of_day(&self) -> std::time::SystemTime {
        std::time::SystemTime::now()
    }

    fn now(&self) -> Timestamp {
        self.start + self.started.elapsed()
    }

    fn sleep(&self, duration: Duration) {
        SystemClock.sleep(duration);
    }
}
