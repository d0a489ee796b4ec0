//! The steps of a permit, for both fetchers.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use host_throttle::Timestamp;

use super::engine::{Call, Engine};
use super::io::Io;
use super::running::Running;
use crate::protocol::Step;
use crate::{Error, Head, Intent, Job, Outcome, Refusal, Request};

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

impl<P> Next<P> {
    pub(crate) fn map<Q>(self, convert: impl FnOnce(P) -> Q) -> Next<Q> {
        match self {
            Self::Done(hold) => Next::Done(hold),
            Self::Retry(pending) => Next::Retry(convert(pending)),
            Self::Redirect(pending) => Next::Redirect(convert(pending)),
            Self::Refused(refusal) => Next::Refused(refusal),
        }
    }
}

/// After a report of the head alone, this keeps the host until it is dropped.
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

impl fmt::Debug for Hold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Hold").field(&self.running.job.host()).finish()
    }
}

/// A request that waits for its permit.
pub(crate) struct Waiting {
    running: Running,
    pub(crate) delay: Duration,
}

/// A request that may go now.
pub(crate) struct Cleared {
    running: Running,
    pub(crate) request: Request,
    since: Timestamp,
}

impl Waiting {
    pub(crate) fn new(engine: &Arc<Engine>, intent: Intent) -> Self {
        Self { running: Running::new(engine, intent.0), delay: Duration::ZERO }
    }

    pub(crate) fn job(&self) -> &Job {
        &self.running.job
    }

    pub(crate) async fn clear(self, io: &mut impl Io) -> Result<Cleared, Refusal> {
        let engine = Arc::clone(&self.running.engine);
        match engine.until_cleared(io, self.running).await {
            Ok((running, request)) => Ok(Cleared { running, request, since: engine.clock.now() }),
            Err(fetched) => Err(Refusal::of(fetched.outcome)),
        }
    }
}

impl Cleared {
    pub(crate) fn job(&self) -> &Job {
        &self.running.job
    }

    /// If it `keeps_host`, a final answer leaves the host held.
    pub(crate) async fn report<I: Io>(
        self,
        result: Result<Head, Error>,
        keeps_host: bool,
    ) -> Next<Waiting> {
        let Self { mut running, since, .. } = self;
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
            Step::Retry(at) => Next::Retry(Waiting { running, delay: at.since(now) }),
            _ if running.job.redirects() > redirects => {
                Next::Redirect(Waiting { running, delay: Duration::ZERO })
            }
            _ => Next::Retry(Waiting { running, delay: Duration::ZERO }),
        }
    }
}
