//! The tokio task that drives one session.

use std::ops::ControlFlow;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use futures_util::stream::{FuturesUnordered, StreamExt};
use polite_fetch::{Clock, Request, SystemClock};
use tokio::sync::OwnedSemaphorePermit;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender, WeakUnboundedSender};
use tokio::task::unconstrained;

use super::context::Context;
use super::exchange::exchange;
use super::memory::{Room, SMALL};
use super::transfers::Transfers;
use crate::engine::session::{Action, Ended, Event, HostSession, RequestId};
use crate::engine::{Assignment, Order, SessionId};
use crate::page::{Answer, Output, Processor};
use crate::{Error, Result};

/// Stored bytes up to this length hold rules that are too small to wait for.
const SHORT_STATE: usize = 512;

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
        transfers: Transfers::new(Arc::clone(&context.stalled)),
        slot: None,
        rules: Room::default(),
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
    /// The requests in flight and the pages being processed. Each ends in an event, which comes
    /// with the room for the answer that it holds.
    work: FuturesUnordered<BoxFuture<'static, Result<(Event, Room)>>>,
    transfers: Transfers<RequestId>,
    slot: Option<OwnedSemaphorePermit>,
    /// The room for the host's robots.txt files and rules.
    rules: Room,
    /// An error until the session has ended well, so that a panic or a shutdown is reported too.
    result: Result<()>,
}

impl Task {
    async fn run(&mut self, assignment: Assignment) -> Result<()> {
        let context = Arc::clone(&self.context);
        let mut session = self.start(assignment).await?;
        while !session.has_ended() {
            let (event, room) = self.next_event(&session).await?;
            let is_for_robots =
                matches!(&event, Event::Ended(_, ended) if ended.request.is_for_robots());
            session.handle(event, context.clock.now());
            if is_for_robots && !self.make_room_for_rules(&session) {
                // The rules are stored, and the host's next session waits for room without them.
                session.handle(Event::Order(Order::Leave), context.clock.now());
            }
            self.act(&mut session, room);
            if !session.keeps_slot() {
                self.slot = None;
            }
        }
        Ok(())
    }

    /// Makes the session once there is room for its host's rules. Only compiling them shows their
    /// size, so they are compiled again after a wait.
    async fn start(&mut self, assignment: Assignment) -> Result<HostSession> {
        let context = Arc::clone(&self.context);
        let new = |assignment| {
            HostSession::new(Arc::clone(&context.settings), assignment, context.clock.now())
        };
        let spare = (assignment.lease.state.len() > SHORT_STATE).then(|| assignment.clone());
        let session = new(assignment)?;
        let Some(spare) = spare.filter(|_| !self.make_room_for_rules(&session)) else {
            return Ok(session);
        };
        let mut room = std::pin::pin!(context.memory.rules.take(session.weight()));
        drop(session);
        let mut early = Vec::new();
        // It may be told to leave meanwhile, and needs no room for that.
        while !matches!(early.last(), Some(Event::Order(Order::Leave))) {
            tokio::select! {
                event = self.events.recv() => early.push(event.ok_or(Error::CutOff)?),
                room = &mut room => {
                    self.rules = room;
                    break;
                }
            }
        }
        let mut session = new(spare)?;
        early.into_iter().for_each(|event| session.handle(event, context.clock.now()));
        self.act(&mut session, Room::default());
        Ok(session)
    }

    fn make_room_for_rules(&mut self, session: &HostSession) -> bool {
        let weight = session.weight();
        self.context.memory.rules.resize(&mut self.rules, if weight > SMALL { weight } else { 0 })
    }

    /// Carries out the session's actions. `room` is for the answer that it has just been given.
    fn act(&mut self, session: &mut HostSession, mut room: Room) {
        while let Some(action) = session.poll_action() {
            match action {
                Action::Send { id, request, is_for_reply } => {
                    self.send(id, request, is_for_reply, session.policy.per_host())
                }
                Action::Process(answer) => {
                    if self.process(answer, std::mem::take(&mut room)) {
                        session.handle(Event::Processed, self.context.clock.now());
                    }
                }
                Action::Message(message) => self.context.inbox.post(self.id, message),
            }
        }
    }

    async fn next_event(&mut self, session: &HostSession) -> Result<(Event, Room)> {
        if session.wants_slot() {
            // Other sessions read their answers first, so that requests leave in bursts and cost
            // fewer switches between threads.
            tokio::task::yield_now().await;
        }
        let wait = session.poll_timeout().map(|at| at.since(SystemClock.now()));
        let sleep = async { tokio::time::sleep(wait?).map(Some).await };
        let slot = async { Arc::clone(&self.context.slots).acquire_owned().await };
        // Whatever has happened may be a pause, so a slot is looked at last. Unconstrained, so that
        // tokio cannot hold back an event that is there.
        unconstrained(async {
            let event = tokio::select! {
                biased;
                // Without a sender the store has failed, and nothing that follows could be kept.
                event = self.events.recv() => event.ok_or(Error::CutOff)?,
                Some(done) = self.work.next() => return done,
                id = self.transfers.next_stalled() => Event::Stalled(id),
                Some(()) = sleep => Event::Timeout,
                slot = slot, if session.wants_slot() => {
                    self.slot = slot.ok();
                    match self.context.inbox.forbids_requests() {
                        true => Event::Order(Order::Leave),
                        false => Event::Slot,
                    }
                }
            };
            Ok((event, Room::default()))
        })
        .await
    }

    fn send(&mut self, id: RequestId, request: Request, is_for_reply: bool, per_host: u32) {
        let context = Arc::clone(&self.context);
        let to_self = self.to_self.clone();
        let transfer = self.transfers.begin(id, self.slot.take());
        let exchange = async move {
            let on_pause =
                |pause| _ = to_self.upgrade().map(|to| to.send(Event::Paused(id, pause)).is_ok());
            let pool = if is_for_reply { &context.memory.replies } else { &context.memory.bodies };
            let (result, room) = exchange(&context, &request, &transfer, pool, on_pause).await?;
            Ok((Event::Ended(id, Box::new(Ended { request, result })), room))
        };
        self.work.push(match per_host {
            1 => exchange.boxed(),
            // A request must not stall, and time out, while another's page is processed.
            _ => tokio::spawn(exchange).map(|ended| ended.map_err(|_| Error::CutOff)?).boxed(),
        });
    }

    /// Returns whether the page is done with already, as nearly all are. If not, an event follows.
    fn process(&mut self, answer: Box<Answer>, room: Room) -> bool {
        let Context { processor, inbox, .. } = &*self.context;
        let rest = match processor.may_block(&answer) {
            true => Rest::MayBlock(answer),
            false => match processor.process_if_modest(answer) {
                Ok(output) => match inbox.try_post_output(self.id, Box::new(output)) {
                    Ok(()) => return true,
                    Err(output) => Rest::Post(output),
                },
                Err(answer) => Rest::ManyLinks(answer),
            },
        };
        let (context, id) = (Arc::clone(&self.context), self.id);
        self.work.push(Box::pin(async move {
            rest.finish(&context, id).await?;
            drop(room);
            Ok((Event::Processed, Room::default()))
        }));
        false
    }
}

/// What is left to do for a page that has to wait.
enum Rest {
    MayBlock(Box<Answer>),
    ManyLinks(Box<Answer>),
    /// The backlog has no room for it yet.
    Post(Box<Output>),
}

impl Rest {
    async fn finish(self, context: &Arc<Context>, id: SessionId) -> Result<()> {
        let modest = match self {
            Self::MayBlock(answer) => {
                let work = |processor: &Processor| {
                    let rendered = match &processor.rendering {
                        Some(rendering) => rendering.apply(answer),
                        None => ControlFlow::Continue(answer),
                    };
                    match rendered {
                        ControlFlow::Continue(answer) => processor.process_if_modest(answer),
                        ControlFlow::Break(output) => Ok(output),
                    }
                };
                offload(context, work).await?.map(Box::new)
            }
            Self::ManyLinks(answer) => Err(answer),
            Self::Post(output) => Ok(output),
        };
        match modest {
            Ok(output) => context.inbox.post_output(id, output).await,
            Err(answer) => {
                let _turn = context.memory.many_links.acquire().await;
                let output = offload(context, |processor| processor.process(*answer)).await?;
                context.inbox.post_output(id, Box::new(output)).await;
            }
        }
        Ok(())
    }
}

/// Processes a page on a thread that may block.
async fn offload<T: Send + 'static>(
    context: &Arc<Context>,
    work: impl FnOnce(&Processor) -> T + Send + 'static,
) -> Result<T> {
    let context = Arc::clone(context);
    tokio::task::spawn_blocking(move || work(&context.processor)).await.map_err(|_| Error::CutOff)
}

impl Drop for Task {
    fn drop(&mut self) {
        if let Err(error) = std::mem::replace(&mut self.result, Ok(())) {
            self.context.inbox.fail(error);
        }
    }
}
