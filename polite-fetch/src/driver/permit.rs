//! The steps of a permit, for both fetchers.

use std::sync::Arc;
use std::time::Duration;

use host_throttle::Timestamp;

use super::engine::{Call, Engine};
use super::io::Io;
use super::running::Running;
use crate::protocol::Step;
use crate::{Error, Fetcher, Head, Intent, Outcome, Refusal, Request, Url};

/// What to do after a report. `P` waits for the next permit.
#[derive(Debug)]
#[must_use]
#[non_exhaustive]
pub enum Next<P> {
    /// What you got is final, be it an answer or an error.
    Done(Hold),
    /// Drop what you got, and send the request again with the next permit.
    Retry(P),
    /// Drop the answer, and send the request that the next permit describes.
    Redirect(P),
    /// It would go on, but may not: the wait is too long, say, or the redirects are too many.
    Refused(Refusal),
}

/// After a report of the head alone, this keeps the host until it is dropped.
#[derive(derive_more::Debug)]
#[debug("Hold({})", running.job.host())]
pub struct Hold {
    running: Box<Running>,
}

impl Hold {
    pub(super) fn new(running: Running) -> Self {
        Self { running: Box::new(running) }
    }

    /// How many attempts the request took.
    pub fn attempts(&self) -> u32 {
        self.running.job.attempts()
    }
}

/// A request that needs a [`Permit`], as for a retry or a redirect. It holds nothing.
#[derive(derive_more::Debug)]
#[debug("Pending({})", self.url())]
#[must_use]
pub struct Pending<F = Fetcher> {
    pub(crate) fetcher: F,
    running: Running,
    delay: Duration,
}

/// The right to send one request now. Dropping it frees the host.
#[derive(derive_more::Debug)]
#[debug("Permit({})", request.url())]
#[must_use]
pub struct Permit<F = Fetcher> {
    fetcher: F,
    running: Running,
    request: Request,
    since: Timestamp,
}

impl<F> Pending<F> {
    pub(crate) fn new(fetcher: F, engine: &Arc<Engine>, intent: Intent) -> Self {
        Self { fetcher, running: Running::new(engine, intent.0), delay: Duration::ZERO }
    }

    /// The URL that is to be asked.
    pub fn url(&self) -> &Url {
        self.running.job.url()
    }

    /// The wait before the retry. Its host may need a longer one.
    pub fn delay(&self) -> Duration {
        self.delay
    }

    pub(crate) async fn clear(self, io: &mut impl Io) -> Result<Permit<F>, Refusal> {
        let engine = Arc::clone(&self.running.engine);
        let cleared = engine.until_cleared(io, self.running).await;
        let (running, request) = cleared.map_err(|fetched| Refusal::of(fetched.outcome))?;
        Ok(Permit { fetcher: self.fetcher, running, request, since: engine.clock.now() })
    }
}

impl<F> Permit<F> {
    /// What to send. After a redirect, its URL and its method may differ from the first. Its
    /// headers are those that the fetcher itself would send.
    pub fn request(&self) -> &Request {
        &self.request
    }

    /// Whether the credentials of the first request may go with this one. They may not once a
    /// redirect has led to another origin.
    pub fn keeps_credentials(&self) -> bool {
        self.running.job.is_trusted()
    }

    /// If it `keeps_host`, a final answer leaves the host held.
    pub(crate) async fn settle<I: Io>(
        self,
        result: Result<Head, Error>,
        keeps_host: bool,
    ) -> Next<Pending<F>> {
        let Self { fetcher, mut running, since, .. } = self;
        let took = running.engine.clock.now().since(since);
        let was_answered = result.is_ok();
        let result = result.map(|Head(head)| head.with_time_to_head(took));
        let redirects = running.job.redirects();
        running.job.keeps_host = keeps_host;
        let (running, step, now) = running.step::<I>(Call::Settle(result)).await;

        match step {
            Step::Done(fetched) => match fetched.outcome {
                Outcome::Answered(_) => Next::Done(Hold::new(running)),
                Outcome::Failed(_) if !was_answered => Next::Done(Hold::new(running)),
                refused => Next::Refused(Refusal::of(refused)),
            },
            Step::Retry(at) => Next::Retry(Pending { fetcher, running, delay: at.since(now) }),
            _ if running.job.redirects() > redirects => {
                Next::Redirect(Pending { fetcher, running, delay: Duration::ZERO })
            }
            _ => Next::Retry(Pending { fetcher, running, delay: Duration::ZERO }),
        }
    }
}
