//! One run of one worker. It plays the runtime, one action at a time.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use polite_fetch::Timestamp;
use polite_fetch::protocol::Policy;
use rand::rngs::SmallRng;

use super::clock::{Clock, millis};
use super::web::Web;
use crate::End;
use crate::engine::scheduler::{self, Scheduler};
use crate::engine::session::{Action, Ended, Event, HostSession, RequestId};
use crate::engine::{Message, Now, SessionId, Settings};
use crate::page::{Answer, Processor};
use crate::runtime::Executor;
use crate::setup::Setup;

/// Longer than the real one, so that a fleet can wait for minutes in few steps.
pub(super) const TICK: Duration = Duration::from_millis(500);

/// A request that takes longer gives its slot back.
const STALL: Duration = Duration::from_secs(2);

/// Who takes the next step.
#[derive(Clone, Copy)]
pub(super) enum Actor {
    Scheduler,
    Session(SessionId),
    /// The entry of [`Worker::pending`] at this place.
    Pending(usize),
}

/// What will come back to a session.
enum Pending {
    Head(RequestId, Duration),
    Stall(RequestId),
    /// With the time at which it stalls, if it takes so long.
    End(RequestId, Box<Ended>, Timestamp),
    Processing(Box<Answer>),
}

struct Task {
    session: HostSession,
    events: VecDeque<Event>,
    actions: VecDeque<Action>,
}

pub(super) struct Worker {
    pub(super) run: usize,
    clock: Clock,
    /// How far this machine's clock is ahead, and how well it knows the store's.
    skew: Duration,
    uncertainty: Duration,
    settings: Arc<Settings>,
    scheduler: Scheduler,
    executor: Option<Executor>,
    processor: Processor,
    mail: Vec<scheduler::Event>,
    has_urgent_mail: bool,
    /// During a round, when the store has finished its last call.
    round_goes_on: Option<Timestamp>,
    tasks: BTreeMap<SessionId, Task>,
    pending: Vec<(Timestamp, SessionId, Pending)>,
}

impl Worker {
    pub(super) fn start(
        run: usize,
        mut setup: Setup,
        policy: Policy,
        concurrency: usize,
        clock: &Clock,
        random: &mut SmallRng,
    ) -> Self {
        let [skew, uncertainty] = match setup.frontier {
            Some(_) => [millis(random, 0..100_000), millis(random, 0..5)],
            None => [Duration::ZERO; 2],
        };
        let opened = crate::store::open(&mut setup, &policy, clock.for_store(), |it| it).unwrap();
        let processor = Processor::new(policy.product_token(), &opened.plan, Vec::new(), false);
        let (executor, settings) =
            Executor::start(opened, setup, policy, (concurrency, 4 * concurrency), TICK).unwrap();
        let settings = Arc::new(settings);
        Self {
            run,
            clock: clock.clone(),
            skew,
            uncertainty,
            scheduler: Scheduler::new(Arc::clone(&settings), now(clock, skew, uncertainty)),
            settings,
            executor: Some(executor),
            processor,
            mail: Vec::new(),
            has_urgent_mail: false,
            round_goes_on: None,
            tasks: BTreeMap::new(),
            pending: Vec::new(),
        }
    }

    pub(super) fn stop(&mut self) {
        self.mail.push(scheduler::Event::Stop);
        self.has_urgent_mail = true;
    }

    /// Everyone who has a step to take, with the true time from which they can.
    pub(super) fn actors(&self) -> impl Iterator<Item = (Timestamp, Actor)> {
        let true_time = |local: Timestamp| local - self.skew;
        let round = match self.has_urgent_mail {
            true => Some(Timestamp::ZERO),
            false => self.scheduler.poll_timeout().map(true_time),
        };
        let scheduler = self.round_goes_on.or(round).map(|at| (at, Actor::Scheduler));
        let sessions = self.tasks.iter().filter_map(move |(id, task)| {
            let can_go = !task.actions.is_empty()
                || !task.events.is_empty()
                || task.session.wants_slot() && self.has_free_slot();
            let timeout = task.session.poll_timeout().map(true_time);
            Some((can_go.then_some(Timestamp::ZERO).or(timeout)?, Actor::Session(*id)))
        });
        let pending = self.pending.iter().enumerate();
        let pending = pending.map(|(place, (at, ..))| (*at, Actor::Pending(place)));
        scheduler.into_iter().chain(sessions).chain(pending)
    }

    /// Returns how the run ended, if it has.
    pub(super) fn step(&mut self, actor: Actor, web: &mut Web, r: &mut SmallRng) -> Option<End> {
        match actor {
            Actor::Scheduler => return self.step_scheduler(r),
            Actor::Session(id) => self.step_session(id, web, r),
            Actor::Pending(place) => self.deliver(place),
        }
        None
    }

    fn now(&self) -> Now {
        now(&self.clock, self.skew, self.uncertainty)
    }

    fn has_free_slot(&self) -> bool {
        let in_flight = self.pending.iter().filter(
            |(.., it)| matches!(it, Pending::End(_, _, until) if self.clock.now() < *until),
        );
        let kept = self.tasks.values().filter(|task| task.session.keeps_slot());
        in_flight.count() + kept.count() < self.settings.concurrency
    }

    fn step_scheduler(&mut self, random: &mut SmallRng) -> Option<End> {
        use scheduler::{Action, Event};
        let now = self.now();
        if self.round_goes_on.is_none() {
            self.has_urgent_mail = false;
            for event in self.mail.drain(..).chain([Event::Wake]) {
                self.scheduler.handle(event, now);
            }
        }
        let action = self.scheduler.poll_action();
        self.round_goes_on = action.as_ref().map(|_| self.clock.now());
        let executor = self.executor.as_mut()?;
        match action? {
            Action::Call(call) => {
                self.round_goes_on = Some(self.clock.now() + millis(random, 0..2));
                let reply = executor.call(call).unwrap()?;
                self.scheduler.handle(Event::Reply(reply), now);
            }
            Action::Start(id, mut assignment) => {
                executor.complete(&mut assignment);
                let session =
                    HostSession::new(Arc::clone(&self.settings), *assignment, now).unwrap();
                let task = Task { session, events: VecDeque::new(), actions: VecDeque::new() };
                self.tasks.insert(id, task);
            }
            Action::Order(id, order) => {
                self.tasks.get_mut(&id)?.events.push_back(self::Event::Order(order));
            }
            Action::Hook(..) => {}
            Action::End(end) => {
                let has_queued = self.scheduler.progress(now).counts.queued > 0;
                let waiting = self.scheduler.waiting_hosts();
                let is_cut_short =
                    self.executor.take()?.finish(end, &self.settings, &waiting).unwrap();
                // Each site has a seed, and the user sets no limit. A worker may not have seen the cause.
                let may_not_know =
                    end == End::Stopped || self.settings.term.is_some() && has_queued;
                assert!(may_not_know || is_cut_short == has_queued);
                return Some(end);
            }
        }
        None
    }

    fn step_session(&mut self, id: SessionId, web: &mut Web, random: &mut SmallRng) {
        let now = self.now();
        let task = self.tasks.get_mut(&id).unwrap();
        let Some(action) = task.actions.pop_front() else {
            let otherwise = if task.session.wants_slot() { Event::Slot } else { Event::Timeout };
            task.session.handle(task.events.pop_front().unwrap_or(otherwise), now);
            return task.actions.extend(std::iter::from_fn(|| task.session.poll_action()));
        };
        if task.actions.is_empty() && task.session.has_ended() {
            self.tasks.remove(&id);
        }
        match action {
            Action::Send { id: request_id, request, .. } => {
                let result = web.serve(&request, self.run, self.clock.now(), random);
                let hit = web.log.last().unwrap();
                let head = hit.pause.map(|pause| (hit.head, id, Pending::Head(request_id, pause)));
                self.pending.extend(head);
                let stalls = hit.start + STALL;
                self.pending.extend((stalls < hit.end).then_some((
                    stalls,
                    id,
                    Pending::Stall(request_id),
                )));
                self.pending.push((
                    hit.end,
                    id,
                    Pending::End(request_id, Ended { request, result }.into(), stalls),
                ));
            }
            Action::Process(answer) => {
                let done = self.clock.now() + millis(random, 0..3);
                self.pending.push((done, id, Pending::Processing(answer)));
            }
            Action::Message(message) => self.post(id, message),
        }
    }

    fn deliver(&mut self, place: usize) {
        let (_, id, pending) = self.pending.remove(place);
        let event = match pending {
            Pending::Head(request, pause) => Event::Paused(request, pause),
            Pending::Stall(request) => Event::Stalled(request),
            Pending::End(request, ended, _) => Event::Ended(request, ended),
            Pending::Processing(answer) => {
                self.post(id, Message::Output(Box::new(self.processor.process(*answer))));
                Event::Processed
            }
        };
        if let Some(task) = self.tasks.get_mut(&id) {
            task.events.push_back(event);
        }
    }

    fn post(&mut self, from: SessionId, message: Message) {
        self.has_urgent_mail |= message.is_urgent();
        self.mail.push(scheduler::Event::Message(from, message));
    }
}

fn now(clock: &Clock, skew: Duration, uncertainty: Duration) -> Now {
    let now = clock.now();
    Now {
        local: now + skew,
        earliest: now - uncertainty,
        latest: now + uncertainty,
        of_day: now + uncertainty,
    }
}
