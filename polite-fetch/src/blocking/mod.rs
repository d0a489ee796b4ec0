//! The blocking fetcher.

mod transport;
#[cfg(feature = "ureq")]
mod ureq;

use std::fmt;
use std::io::{self, Write};
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::Duration;

use bytes::Bytes;
use host_throttle::{Clock, Timestamp};

use crate::driver::{Engine, Heard, Io, NoWriter, Wire, Writer, receive};
use crate::protocol::Policy;
use crate::request::Output;
use crate::{BuildError, Builder, Error, Fetched, Job, Request, Response};
pub use transport::{Body, Transport};

/// Fetches politely, and blocks while it waits. It needs no async runtime.
///
/// Clones are cheap, and share their hosts: threads that ask one host are served in order.
#[derive(Clone)]
pub struct Fetcher {
    engine: Arc<Engine>,
    transport: Arc<dyn Transport>,
}

impl Builder {
    /// Builds the blocking fetcher.
    ///
    /// # Errors
    /// If a setting is wrong, or there is neither a transport nor the `ureq` feature.
    pub fn build(self) -> Result<Fetcher, BuildError> {
        let engine = self.engine()?;
        let transport = match self.transport {
            Some(transport) => transport,
            #[cfg(feature = "ureq")]
            None => Arc::new(ureq::Ureq::new(&self.network)?),
            #[cfg(not(feature = "ureq"))]
            None => return Err(BuildError::new("give a transport, or enable the `ureq` feature")),
        };
        Ok(Fetcher { engine, transport })
    }
}

impl Fetcher {
    /// Starts the settings. The user agent's first word selects the rules of robots.txt.
    pub fn builder(user_agent: impl Into<String>) -> Builder {
        Builder::new(user_agent.into())
    }

    /// Fetches a URL into memory.
    pub fn get(&self, url: impl AsRef<str>) -> Fetched {
        Fetched::parse(url.as_ref())
            .map_or_else(|invalid| *invalid, |url| self.fetch(Job::get(url)))
    }

    /// Fetches a URL's head.
    pub fn head(&self, url: impl AsRef<str>) -> Fetched {
        Fetched::parse(url.as_ref())
            .map_or_else(|invalid| *invalid, |url| self.fetch(Job::head(url)))
    }

    /// Fetches with a job's options, for instance [into a file](Job::save_as).
    pub fn fetch(&self, job: Job) -> Fetched {
        block_on(self.engine.run(&mut Blocking(self), job, &mut NoWriter))
    }

    /// Streams a 2xx body into `writer`, in constant memory.
    ///
    /// Once bytes are written, a failure is not retried. They are the whole body only if the
    /// outcome is an answer.
    pub fn fetch_into(&self, mut job: Job, writer: impl Write) -> Fetched {
        job.output = Output::Writer;
        block_on(self.engine.run(&mut Blocking(self), job, &mut Blocking(writer)))
    }

    /// The policy that it carries out.
    pub fn policy(&self) -> &Policy {
        &self.engine.policy
    }
}

impl fmt::Debug for Fetcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Fetcher").field(self.policy()).finish()
    }
}

/// Gives blocking calls the async shape that the driver asks for.
struct Blocking<T>(T);

impl Io for Blocking<&Fetcher> {
    async fn sleep(&self, time: Duration) {
        self.0.engine.clock.sleep(time);
    }

    async fn exchange(
        &self,
        request: &Request,
        heard: Heard<'_>,
        writer: &mut impl Writer,
    ) -> Result<Response, Error> {
        let clock = &*self.0.engine.clock;
        let sent = clock.now();
        let deadline = sent + request.timeout;
        let (head, body) = self.0.transport.send(request)?.into_parts();
        let time_to_head = clock.now().since(sent);
        heard(&head);
        receive::<Self>(
            request,
            head,
            Timed { body, clock, deadline, timeout: request.timeout },
            writer,
        )
        .await
        .map(|response| response.with_time_to_head(time_to_head))
    }

    async fn offload<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
        work()
    }
}

impl<W: Write> Writer for Blocking<W> {
    async fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.write_all(bytes)
    }

    async fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Ends a dripping body on time, even if the transport would not.
struct Timed<'a> {
    body: Body,
    clock: &'a dyn Clock,
    deadline: Timestamp,
    timeout: Duration,
}

impl Wire for Timed<'_> {
    async fn chunk(&mut self) -> Result<Option<Bytes>, Error> {
        match self.body.chunk()? {
            Some(_) if self.clock.now() > self.deadline => Err(Error::timeout(self.timeout)),
            chunk => Ok(chunk),
        }
    }
}

/// The future is pending only while its job waits for another thread's.
fn block_on<T>(future: impl Future<Output = T>) -> T {
    struct Unpark(Thread);

    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }

    let mut future = pin!(future);
    if let Poll::Ready(value) = future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
        return value;
    }
    let waker = Arc::new(Unpark(thread::current())).into();
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(value) => return value,
            Poll::Pending => thread::park(),
        }
    }
}
