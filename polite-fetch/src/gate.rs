//! Permits for a caller that does all the waiting and sending itself.

use std::fmt;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use crate::driver::{Engine, Heard, Io, Waiting, Writer};
use crate::protocol::Policy;
use crate::{
    BuildError, Builder, Error, Head, Hold, Intent, Next, Refusal, Request, Response, address,
};

/// Gives [permits](crate::Permit) step by step, for a foreign event loop or another language.
///
/// It keeps the hosts and their lines as a fetcher does, but never sleeps and never sends, not even
/// for robots.txt. Only a [`HostStore`](crate::HostStore) can make it block. Clones share the hosts.
///
/// ```
/// use std::task::Waker;
/// use polite_fetch::{Action, Fetcher, Intent, http};
///
/// let gate = Fetcher::builder("mybot/2.1").build_gate()?;
/// let mut turn = gate.turn(Intent::get("http://site.test/private".parse()?));
/// let Action::Send(request) = turn.poll(Waker::noop()) else { panic!() };
/// assert!(request.is_for_robots());
/// turn.answer(Ok(http::Response::new("User-agent: *\nDisallow: /private").into()));
/// assert!(matches!(turn.poll(Waker::noop()), Action::Refused(_)));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
#[doc(hidden)]
pub struct Gate(Arc<Engine>);

/// One request with all its attempts. Dropping it frees the host, at any point.
#[must_use]
#[doc(hidden)]
pub struct Turn {
    state: State,
    mailbox: Arc<Mutex<Mailbox>>,
}

/// What to do for a [`Turn`].
#[derive(Debug)]
#[must_use]
#[non_exhaustive]
#[allow(clippy::large_enum_variant, reason = "it is consumed at once, and a box would cost more")]
#[doc(hidden)]
pub enum Action {
    /// Send this, and give the result to [`Turn::answer`]. Only robots.txt needs its body.
    Send(Request),
    /// Poll again after this time, or once the waker is woken. An early poll does no harm.
    Wait(Option<Duration>),
    /// The last result is final. An answer keeps the host until the turn is dropped.
    Done,
    /// The request may not be sent, or not again.
    Refused(Refusal),
}

enum State {
    Running(Pin<Box<dyn Future<Output = Result<Hold, Refusal>> + Send>>),
    Ended(Result<Hold, Refusal>),
}

#[derive(Default)]
struct Mailbox {
    action: Option<Action>,
    result: Option<Result<Response, Error>>,
}

impl Builder {
    /// Builds a [`Gate`]. It needs no transport and no runtime.
    ///
    /// # Errors
    /// If a setting is wrong.
    #[doc(hidden)]
    pub fn build_gate(&self) -> Result<Gate, BuildError> {
        self.engine().map(Gate)
    }
}

impl Gate {
    /// The settings that it goes by.
    pub fn policy(&self) -> &Policy {
        &self.0.policy
    }

    /// Starts a request. It joins its host's line when it is first polled.
    pub fn turn(&self, intent: Intent) -> Turn {
        let mailbox = Arc::default();
        let caller = Caller { engine: Arc::clone(&self.0), mailbox: Arc::clone(&mailbox) };
        Turn { state: State::Running(Box::pin(caller.run(intent))), mailbox }
    }
}

impl Turn {
    /// Says what to do now.
    pub fn poll(&mut self, waker: &Waker) -> Action {
        if let State::Running(future) = &mut self.state
            && let Poll::Ready(end) = future.as_mut().poll(&mut Context::from_waker(waker))
        {
            self.state = State::Ended(end);
        }
        match &self.state {
            State::Running(_) => lock(&self.mailbox).action.take().unwrap_or(Action::Wait(None)),
            State::Ended(Ok(_)) => Action::Done,
            State::Ended(Err(refusal)) => Action::Refused(refusal.clone()),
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

impl Caller {
    async fn run(mut self, intent: Intent) -> Result<Hold, Refusal> {
        let mut waiting = Waiting::new(&self.engine, intent);
        loop {
            let cleared = waiting.clear(&mut self).await?;
            let result = self.send(&cleared.request).await.map(Head);
            let keeps_host = result.is_ok();
            waiting = match cleared.report::<Self>(result, keeps_host).await {
                Next::Done(hold) => return Ok(hold),
                Next::Retry(waiting) | Next::Redirect(waiting) => waiting,
                Next::Refused(refusal) => return Err(refusal),
            };
        }
    }

    async fn send(&self, request: &Request) -> Result<Response, Error> {
        *lock(&self.mailbox) =
            Mailbox { action: Some(Action::Send(request.clone())), result: None };
        let result =
            poll_fn(|_| lock(&self.mailbox).result.take().map_or(Poll::Pending, Poll::Ready));
        let mut response = result.await?;
        response.peer = response.peer.or_else(|| address::literal(&request.url));
        response.body.truncate(request.max_body.try_into().unwrap_or(usize::MAX));
        Ok(response)
    }
}

impl Io for Caller {
    async fn sleep(&self, time: Duration) {
        let until = self.engine.clock.now() + time;
        poll_fn(|_| match until.since(self.engine.clock.now()) {
            Duration::ZERO => Poll::Ready(()),
            left => {
                lock(&self.mailbox).action = Some(Action::Wait(Some(left)));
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
        self.send(request).await
    }

    async fn offload<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
        work()
    }
}

impl fmt::Debug for Gate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Gate").field(self.policy()).finish()
    }
}

impl fmt::Debug for Turn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Turn").finish_non_exhaustive()
    }
}
