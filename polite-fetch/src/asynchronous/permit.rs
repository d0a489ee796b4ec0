//! Permits of the async fetcher.

use std::time::Duration;

use scrapekit_wire::Deadline;

use super::fetcher::{AsyncFetcher, Tokio};
use super::incoming::Incoming;
use super::transport::AsyncBody;
use crate::driver::{Heard, Io, Writer};
use crate::{Error, Head, Intent, Next, Pending, Permit, Refusal, Request, Response};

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

    /// Looks up the host of a request that you are about to send, unless it may go to any address.
    ///
    /// # Errors
    /// If that has a private address.
    pub async fn check_name(&self, request: &Request) -> Result<(), Error> {
        Ok(self.names.check(&request.wire).await?)
    }

    /// A request before its first permit, for [`AsyncPending::permit_via`].
    pub fn pending(&self, intent: Intent) -> AsyncPending {
        Pending::new(self.clone(), &self.engine, intent)
    }
}

/// The [`Permit`] of the async fetcher.
pub type AsyncPermit = Permit<AsyncFetcher>;

/// The [`Pending`] request of the async fetcher.
pub type AsyncPending = Pending<AsyncFetcher>;

impl AsyncPermit {
    /// Frees the host, takes in any pause, and says what to do next.
    pub async fn report(self, result: Result<Head, Error>) -> Next<AsyncPending> {
        self.settle::<Tokio<'_>>(result, false).await
    }

    /// Like [`report`](Self::report), while the body is still arriving. If the answer is final,
    /// the host stays held until the [`Hold`](crate::Hold) is dropped.
    pub async fn report_head(self, head: Head) -> Next<AsyncPending> {
        self.settle::<Tokio<'_>>(Ok(head), true).await
    }
}

impl AsyncPending {
    /// Waits for the next permit.
    ///
    /// # Errors
    /// If the request may not be sent.
    ///
    /// # Cancel safety
    /// Dropping the future gives up the request's place in line, and holds nothing.
    pub async fn permit(self) -> Result<AsyncPermit, Refusal> {
        let fetcher = self.fetcher.clone();
        self.clear(&mut Tokio::without_slots(&fetcher)).await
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
        let fetcher = self.fetcher.clone();
        self.clear(&mut Via { tokio: Tokio::without_slots(&fetcher), send }).await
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
