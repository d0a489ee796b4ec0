//! The fetcher, and how it waits and sends.

use std::fmt;
use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use host_throttle::{Clock, Timestamp};

use super::block_on::block_on;
use super::transport::{Body, Transport};
use crate::driver::{Engine, Heard, Io, NoWriter, Wire, Writer, receive};
use crate::protocol::Policy;
use crate::request::Output;
use crate::{BuildError, Builder, Error, Fetched, Job, Request, Response};

/// Fetches politely, and blocks while it waits. It needs no async runtime.
///
/// Clones are cheap, and share their hosts: threads that ask one host are served in order.
#[derive(Clone)]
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
    pub fn build_transport(&self) -> Result<super::ureq::UreqTransport, BuildError> {
        super::ureq::UreqTransport::new(&self.network)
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
            None => Arc::new(super::ureq::UreqTransport::new(&self.network)?),
            #[cfg(not(feature = "ureq"))]
            None => return Err(BuildError::new("give a transport, or enable the `ureq` feature")),
        };
        Ok(Fetcher { engine, transport, own_transport })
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
pub(super) struct Blocking<T>(pub(super) T);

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
        #[cfg(feature = "ureq")]
        if !self.0.own_transport {
            let since = self.0.engine.clock.now();
            loop {
                let turn = crate::net::Turn::wait(request).await;
                let renewed = self.0.engine.signed_again(request, since);
                let request = renewed.as_deref().unwrap_or(request);
                let result = self.exchange_now(request, heard, writer).await;
                if !turn.repeats(&result) {
                    return result;
                }
            }
        }
        self.exchange_now(request, heard, writer).await
    }

    async fn offload<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
        work()
    }
}

impl Blocking<&Fetcher> {
    async fn exchange_now(
        &self,
        request: &Request,
        heard: Heard<'_>,
        writer: &mut impl Writer,
    ) -> Result<Response, Error> {
        let clock = &*self.0.engine.clock;
        let sent = clock.now();
        let deadline = self.0.own_transport.then(|| sent + request.timeout);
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
                Err(Error::timeout(self.timeout))
            }
            chunk => Ok(chunk),
        }
    }
}
