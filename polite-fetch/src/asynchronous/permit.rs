//! Permits of the async fetcher.

use std::fmt;
use std::time::Duration;

use scrapekit_wire::Deadline;

use super::fetcher::{AsyncFetcher, Tokio};
use super::incoming::Incoming;
use super::transport::AsyncBody;
use crate::driver::{Cleared, Heard, Io, Waiting, Writer};
use crate::{Error, Head, Intent, Next, Refusal, Request, Response, Url};

impl AsyncFetcher {
    /// Reads robots.txt and waits for the host's turn, for a request that you send yourself.
    /// Permits and the fetcher's own requests share one pace. A permit does not count against the
    /// concurrency.
    ///
    /// # Errors
    /// If the request may not be sent.
    pub async fn permit(&self, intent: Intent) -> Result<AsyncPermit, Refusal> {
        self.pending(intent).permit().await
    }

    /// A request before its first permit, for [`AsyncPending::permit_via`].
    pub fn pending(&self, intent: Intent) -> AsyncPending {
        AsyncPending { fetcher: self.clone(), waiting: Waiting::new(&self.engine, intent) }
    }
}

/// The right to send one request now. Dropping it frees the host.
#[must_use]
pub struct AsyncPermit {
    fetcher: AsyncFetcher,
    cleared: Cleared,
}

/// A request that needs another [permit](AsyncPermit), for a retry or a redirect. It holds nothing.
#[must_use]
pub struct AsyncPending {
    fetcher: AsyncFetcher,
    waiting: Waiting,
}

impl AsyncPermit {
    /// What to send. After a redirect, its URL and its method may differ from the first. Its
    /// headers are those that the fetcher itself would send.
    pub fn request(&self) -> &Request {
        &self.cleared.request
    }

    /// Whether the credentials of the first request may go with this one. They may not once a
    /// redirect has led to another origin.
    pub fn keeps_credentials(&self) -> bool {
        self.cleared.job().is_trusted()
    }

    /// Frees the host, takes in any pause, and says what to do next.
    pub async fn report(self, result: Result<Head, Error>) -> Next<AsyncPending> {
        self.settle(result, false).await
    }

    /// Like [`report`](Self::report), while the body is still arriving. If the answer is final,
    /// the host stays held until the [`Hold`](crate::Hold) is dropped.
    pub async fn report_head(self, head: Head) -> Next<AsyncPending> {
        self.settle(Ok(head), true).await
    }

    async fn settle(self, result: Result<Head, Error>, keeps_host: bool) -> Next<AsyncPending> {
        let Self { fetcher, cleared } = self;
        let next = cleared.report::<Tokio<'_>>(result, keeps_host).await;
        next.map(|waiting| AsyncPending { fetcher, waiting })
    }
}

impl AsyncPending {
    /// The URL that is to be asked.
    pub fn url(&self) -> &Url {
        self.waiting.job().url()
    }

    /// The wait before the retry. Its host may need a longer one.
    pub fn delay(&self) -> Duration {
        self.waiting.delay
    }

    /// Waits for the next permit.
    ///
    /// # Errors
    /// If the request may not be sent.
    ///
    /// # Cancel safety
    /// Dropping the future gives up the request's place in line, and holds nothing.
    pub async fn permit(self) -> Result<AsyncPermit, Refusal> {
        let cleared = self.waiting.clear(&mut Tokio::without_slots(&self.fetcher)).await?;
        Ok(AsyncPermit { fetcher: self.fetcher, cleared })
    }

    /// Like [`permit`](Self::permit), but any robots.txt is fetched by `send`, which has the duties
    /// of a [transport](crate::AsyncTransport).
    ///
    /// # Errors
    /// If the request may not be sent.
    pub async fn permit_via<F>(self, send: impl Fn(Request) -> F) -> Result<AsyncPermit, Refusal>
    where
        F: Future<Output = Result<http::Response<AsyncBody>, Error>>,
    {
        let mut io = Via { tokio: Tokio::without_slots(&self.fetcher), send };
        let cleared = self.waiting.clear(&mut io).await?;
        drop(io);
        Ok(AsyncPermit { fetcher: self.fetcher, cleared })
    }
}

/// Waits as the fetcher does, and sends through the user's client.
struct Via<'a, S> {
    tokio: Tokio<'a>,
    send: S,
}

impl<S, F> Io for Via<'_, S>
where
    S: Fn(Request) -> F,
    F: Future<Output = Result<http::Response<AsyncBody>, Error>>,
{
    async fn sleep(&self, time: Duration, is_retry: bool) {
        self.tokio.sleep(time, is_retry).await;
    }

    async fn exchange(
        &self,
        request: &Request,
        heard: Heard<'_>,
        writer: &mut impl Writer,
    ) -> Result<Response, Error> {
        // Boxed, so that the many permits that need no robots.txt stay small.
        Box::pin(async {
            let deadline = Deadline::after(request.wire.timeout);
            let answer = deadline.keep((self.send)(request.clone())).await??;
            Incoming::new(request, answer, Duration::ZERO, deadline).receive(heard, writer).await
        })
        .await
    }

    async fn offload<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
        Tokio::offload(work).await
    }
}

impl fmt::Debug for AsyncPermit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("AsyncPermit").field(&self.request().url().as_str()).finish()
    }
}

impl fmt::Debug for AsyncPending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("AsyncPending").field(&self.url().as_str()).finish()
    }
}
