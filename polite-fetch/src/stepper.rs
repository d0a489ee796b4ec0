//! A fetcher for a caller that does all the waiting and sending itself.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use crate::driver::{Engine, Heard, Io, NoWriter, Writer};
use crate::protocol::Policy;
use crate::{BuildError, Builder, Error, Fetched, Hold, Job, Request, Response};

/// Fetches step by step, for a foreign event loop or another language.
///
/// It keeps the hosts and their lines as a fetcher does, but never sleeps and never sends, not even
/// for robots.txt. Only a [`HostStore`](crate::HostStore) can make it block. Clones share the hosts.
///
/// ```
/// use std::task::Waker;
/// use polite_fetch::{Action, Fetcher, Job, Outcome, http};
///
/// let stepper = Fetcher::builder("mybot/2.1").build_stepper()?;
/// let mut turn = stepper.turn(Job::get("http://site.test/private".parse()?));
/// let Action::Send(request) = turn.poll(Waker::noop()) else { panic!() };
/// turn.answer(request.read(http::Response::new("User-agent: *\nDisallow: /private".into())));
/// let Action::Done(fetched) = turn.poll(Waker::noop()) else { panic!() };
/// assert!(matches!(fetched.outcome(), Outcome::Blocked(_)));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, derive_more::Debug)]
#[debug("Stepper({:?})", _0.policy)]
pub struct Stepper(Arc<Engine>);

/// One job with all its attempts. Dropping it frees the host, at any point.
#[derive(derive_more::Debug)]
#[must_use]
#[debug("Turn")]
pub struct Turn {
    state: State,
    mailbox: Arc<Mutex<Mailbox>>,
}

/// What to do for a [`Turn`].
#[derive(Debug)]
#[must_use]
#[allow(clippy::large_enum_variant, reason = "it is consumed at once, and a box would cost more")]
pub enum Action {
    /// Send this, and give the result to [`Turn::answer`].
    Send(Request),
    /// Poll again after a time. An early poll does no harm.
    Sleep {
        /// How long.
        time: Duration,
        /// It is the wait before a retry, and not for the host's turn.
        is_retry: bool,
    },
    /// Poll again once the waker is woken.
    Wait,
    /// The job has ended. That of an [`Intent`](crate::Intent) keeps the host until the turn is dropped.
    Done(Fetched),
}

#[allow(clippy::large_enum_variant, reason = "a turn is boxed by whoever keeps many")]
enum State {
    Running(Pin<Box<dyn Future<Output = (Fetched, Option<Hold>)> + Send>>),
    Ended { fetched: Fetched, _hold: Option<Hold> },
}

#[derive(Default)]
struct Mailbox {
    action: Option<Action>,
    result: Option<Result<Response, Error>>,
}

impl Builder {
    /// Builds a [`Stepper`]. It needs no transport and no runtime.
    ///
    /// # Errors
    /// If a setting is wrong.
    pub fn build_stepper(&self) -> Result<Stepper, BuildError> {
        self.engine().map(Stepper)
    }

    /// Builds one that shares the hosts of `other`, and so their pace, but goes by its own user agent.
    ///
    /// # Errors
    /// If a setting is wrong.
    pub fn build_stepper_beside(&self, other: &Stepper) -> Result<Stepper, BuildError> {
        self.engine_over(Arc::clone(&other.0.hosts)).map(Stepper)
    }
}

impl Stepper {
    /// The settings that it goes by.
    pub fn policy(&self) -> &Policy {
        &self.0.policy
    }

    /// Starts a job, or an [`Intent`](crate::Intent). It joins its host's line when it is first polled.
    pub fn turn(&self, job: impl Into<Job>) -> Turn {
        let (engine, job, mailbox) = (Arc::clone(&self.0), job.into(), Arc::default());
        let mut caller = Caller { engine: Arc::clone(&engine), mailbox: Arc::clone(&mailbox) };
        let run = async move { engine.run(&mut caller, job, &mut NoWriter).await };
        Turn { state: State::Running(Box::pin(run)), mailbox }
    }

    /// Takes in the pause that the head of an answer asks for, while its body is still arriving.
    pub fn pause(&self, request: &Request, pause: Duration) {
        self.0.pause(request, pause);
    }
}

impl Turn {
    /// Says what to do now.
    pub fn poll(&mut self, waker: &Waker) -> Action {
        if let State::Running(future) = &mut self.state
            && let Poll::Ready((fetched, _hold)) =
                future.as_mut().poll(&mut Context::from_waker(waker))
        {
            self.state = State::Ended { fetched, _hold };
        }
        match &self.state {
            State::Running(_) => lock(&self.mailbox).action.take().unwrap_or(Action::Wait),
            State::Ended { fetched, .. } => Action::Done(fetched.clone()),
        }
    }

    /// Takes the result of an [`Action::Send`]. It counts from the next poll, so poll at once.
    pub fn answer(&mut self, result: Result<Response, Error>) {
        lock(&self.mailbox).result = Some(result);
    }
}

fn lock(mailbox: &Mutex<Mailbox>) -> MutexGuard<'_, Mailbox> {
    mailbox.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Hands each sleep and each exchange to whoever polls the turn.
struct Caller {
    engine: Arc<Engine>,
    mailbox: Arc<Mutex<Mailbox>>,
}

impl Io for Caller {
    async fn sleep(&self, time: Duration, is_retry: bool) {
        let until = self.engine.clock.now() + time;
        let mut whole = Some(time);
        poll_fn(|_| match whole.take().unwrap_or_else(|| until.since(self.engine.clock.now())) {
            Duration::ZERO => Poll::Ready(()),
            time => {
                lock(&self.mailbox).action = Some(Action::Sleep { time, is_retry });
                Poll::Pending
            }
        })
        .await;
    }

    async fn exchange(
        &self,
        request: &Request,
        _: Heard<'_>,
        _: &mut impl Writer,
    ) -> Result<Response, Error> {
        let sent = self.engine.clock.now();
        *lock(&self.mailbox) =
            Mailbox { action: Some(Action::Send(request.clone())), result: None };
        let result =
            poll_fn(|_| lock(&self.mailbox).result.take().map_or(Poll::Pending, Poll::Ready));
        let mut response = result.await?;
        response.time_to_head.get_or_insert_with(|| self.engine.clock.now().since(sent));
        Ok(response)
    }

    async fn offload<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
        work()
    }
}
