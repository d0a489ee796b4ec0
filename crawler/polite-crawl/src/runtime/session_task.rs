//! The tokio task that drives one session.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use futures_util::stream::{FuturesUnordered, StreamExt};
use polite_fetch::{Clock, Request, SystemClock};
use tokio::sync::OwnedSemaphorePermit;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender, WeakUnboundedSender};
use tokio::task::unconstrained;

use super::context::Context;
use crate::engine::session::{Action, Event, RequestId, Session};
use crate::engine::{Assignment, Order, SessionId};
use crate::page::Answer;
use crate::{Error, Result};

/// Starts the task, and returns the way to give it events. It ends if that is dropped.
pub(super) fn spawn(
    context: &Arc<Context>,
    id: SessionId,
    assignment: Box<Assignment>,
) -> UnboundedSender<Event> {
    let (sender, events) = mpsc::unbounded_channel();
    let mut task = Task {
        context: Arc::clone(context),
        id,
        events,
        to_self: sender.downgrade(),
        work: FuturesUnordered::new(),
        slot: None,
        result: Err(Error::CutOff),
    };
    tokio::spawn(async move {
        task.result = task.run(*assignment).await;
        drop(task);
    });
    sender
}

struct Task {
    context: Arc<Context>,
    id: SessionId,
    events: UnboundedReceiver<Event>,
    to_self: WeakUnboundedSender<Event>,
    /// The requests in flight and the pages being processed. Each ends in an event.
    work: FuturesUnordered<BoxFuture<'static, Result<Event>>>,
    slot: Option<OwnedSemaphorePermit>,
    /// An error until the session has ended well, so that a panic or a shutdown is reported too.
    result: Result<()>,
}

impl Task {
    async fn run(&mut self, assignment: Assignment) -> Result<()> {
        let context = Arc::clone(&self.context);
        let mut session =
            Session::new(Arc::clone(&context.settings), assignment, context.clock.now())?;
        while !session.has_ended() {
            let event = self.next_event(&session).await?;
            session.handle(event, context.clock.now());
            while let Some(action) = session.poll_action() {
                match action {
                    Action::Send(id, request) => self.send(id, request),
                    Action::Process(answer) => self.process(*answer),
                    Action::Message(message) => context.inbox.post(self.id, message),
                }
            }
            if !session.keeps_slot() {
                self.slot = None;
            }
        }
        Ok(())
    }

    async fn next_event(&mut self, session: &Session) -> Result<Event> {
        if session.wants_slot() {
            // Other sessions read their answers first, so that requests leave in bursts and cost
            // fewer switches between threads.
            tokio::task::yield_now().await;
        }
        let wait = session.poll_timeout().map(|at| at.since(SystemClock.now()));
        let sleep = async { tokio::time::sleep(wait?).map(Some).await };
        let slots = Arc::clone(&self.context.slots);
        // Whatever has happened may be a pause, so a slot is looked at last. Unconstrained, so that
        // tokio cannot hold back an event that is there.
        unconstrained(async {
            tokio::select! {
                biased;
                // Without a sender the store has failed, and nothing that follows could be kept.
                event = self.events.recv() => event.ok_or(Error::CutOff),
                Some(event) = self.work.next() => event,
                Some(()) = sleep => Ok(Event::Timeout),
                slot = slots.acquire_owned(), if session.wants_slot() => {
                    self.slot = slot.ok();
                    Ok(match self.context.inbox.forbids_requests() {
                        true => Event::Order(Order::Leave),
                        false => Event::Slot,
                    })
                }
            }
        })
        .await
    }

    fn send(&mut self, id: RequestId, request: Request) {
        let context = Arc::clone(&self.context);
        let to_self = self.to_self.clone();
        let slot = self.slot.take();
        let exchange = async move {
            let on_pause =
                |pause| drop(to_self.upgrade().map(|to| to.send(Event::Paused(id, pause))));
            let result = context.fetcher.send(&request, on_pause).await;
            drop(slot);
            Event::Ended(id, Box::new((request, result)))
        };
        self.work.push(match self.context.settings.policy.per_host() {
            1 => exchange.map(Ok).boxed(),
            // A request must not stall, and time out, while another's page is processed.
            _ => tokio::spawn(exchange).map(|ended| ended.map_err(|_| Error::CutOff)).boxed(),
        });
    }

    fn process(&mut self, answer: Answer) {
        let context = Arc::clone(&self.context);
        let id = self.id;
        self.work.push(Box::pin(async move {
            let output = if context.processor.may_block(&answer) {
                let context = Arc::clone(&context);
                let process = move || context.processor.process(answer);
                tokio::task::spawn_blocking(process).await.map_err(|_| Error::CutOff)?
            } else {
                context.processor.process(answer)
            };
            context.inbox.post_output(id, output).await;
            Ok(Event::Processed)
        }));
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        if let Err(error) = std::mem::replace(&mut self.result, Ok(())) {
            self.context.inbox.fail(error);
        }
    }
}
