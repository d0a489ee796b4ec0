//! The fetcher, and how it waits and sends.

use std::future::ready;
use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use host_throttle::{Clock, SystemClock, Timestamp};
use pollster::block_on;

use super::transport::Transport;
use crate::driver::{Engine, Heard, Io, NoWriter, Wire, Writer, receive};
use crate::protocol::Policy;
use crate::request::Output;
use crate::{Body, BuildError, Builder, Error, Fetched, Job, Request, Response};

/// Fetches politely, and blocks while it waits. It needs no async runtime.
///
/// Clones are cheap, and share their hosts: threads that ask one host are served in order.
#[derive(Clone, derive_more::Debug)]
#[debug("Fetcher({:?})", engine.policy)]
pub struct Fetcher {
    pub(super) engine: Arc<Engine>,
    transport: Arc<dyn Transport>,
    /// The user gave the transport. The ready one counts descriptors, and allows for a freeze.
    own_transport: bool,
}

impl Builder {
    /// Builds the ready transport alone, with the proxy, roots and resolver set so far. Wrap it, and
    /// give the result to [`transport`](Self::transport).
    ///
    /// # Errors
    /// If one of those settings is wrong.
    #[cfg(feature = "ureq")]
    pub fn build_transport(&self) -> Result<crate::UreqTransport, BuildError> {
        crate::UreqTransport::new(&self.network).map_err(BuildError::new)
    }

    /// Builds the blocking fetcher.
    ///
    /// # Errors
    /// If a setting is wrong, or there is neither a transport nor the `ureq` feature.
    pub fn build(self) -> Result<Fetcher, BuildError> {
        let engine = self.engine()?;
        let own_transport = self.transport.is_some();
        let transport = match self.transport {
            Some(transport) => transport,
            #[cfg(feature = "ureq")]
            None => Arc::new(self.build_transport()?),
            #[cfg(not(feature = "ureq"))]
            None => return Err(BuildError::new("give a transport, or enable the `ureq` feature")),
        };
        Ok(Fetcher { engine, transport, own_transport })
    }
}

impl Request {
    /// Reads the answer to this request as a fetcher would, for a driver of your own: decoded, within
    /// the limit, and to where the job wants it.
    ///
    /// # Errors
    /// If the body fails, cannot be decoded or is too large.
    pub fn read(&self, answer: http::Response<Body>) -> Result<Response, Error> {
        let (head, body) = answer.into_parts();
        let body = Timed { body, clock: &SystemClock, deadline: None, timeout: self.timeout() };
        block_on(receive::<Blocking<&Fetcher>>(self, head, body, &mut NoWriter))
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
        block_on(self.engine.run(&mut Blocking(self), job, &mut NoWriter)).0
    }

    /// Streams a 2xx body into `writer`, in constant memory.
    ///
    /// Once bytes are written, a failure is not retried. They are the whole body only if the
    /// outcome is an answer.
    pub fn fetch_into(&self, mut job: Job, writer: impl Write) -> Fetched {
        job.output = Output::Writer;
        block_on(self.engine.run(&mut Blocking(self), job, &mut Blocking(writer))).0
    }

    /// The policy that it carries out.
    pub fn policy(&self) -> &Policy {
        &self.engine.policy
    }
}

/// Gives blocking calls the async shape that the driver asks for.
pub(super) struct Blocking<T>(pub(super) T);

impl Io for Blocking<&Fetcher> {
    async fn sleep(&self, time: Duration, _: bool) {
        self.0.engine.clock.sleep(time);
    }

    async fn exchange(
        &self,
        request: &Request,
        heard: Heard<'_>,
        writer: &mut impl Writer,
    ) -> Result<Response, Error> {
        let Fetcher { engine, transport, own_transport } = self.0;
        let clock = &*engine.clock;
        let send = |renewed: Option<Box<Request>>| {
            let sent = clock.now();
            ready(transport.send(renewed.as_deref().unwrap_or(request)).map(|head| (head, sent)))
        };
        #[cfg(feature = "ureq")]
        let ((answer, sent), _descriptor) =
            engine.with_descriptor(request, *own_transport, send).await?;
        #[cfg(not(feature = "ureq"))]
        let (answer, sent) = send(None).await?;
        let time_to_head = clock.now().since(sent);
        let (head, body) = answer.into_parts();
        heard(&head);
        let timeout = request.timeout();
        let body = Timed { body, clock, deadline: own_transport.then(|| sent + timeout), timeout };
        Ok(receive::<Self>(request, head, body, writer).await?.with_time_to_head(time_to_head))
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

/// Ends a dripping body on time, even if the user's transport would not.
struct Timed<'a> {
    body: Body,
    clock: &'a dyn Clock,
    deadline: Option<Timestamp>,
    timeout: Duration,
}

impl Wire for Timed<'_> {
    async fn chunk(&mut self) -> Result<Option<Bytes>, Error> {
        match self.body.chunk()? {
            Some(_) if self.deadline.is_some_and(|at| self.clock.now() > at) => {
                Err(scrapekit_wire::Error::timeout(self.timeout).into())
            }
            chunk => Ok(chunk),
        }
    }
}
