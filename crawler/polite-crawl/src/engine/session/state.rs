//! A session's states, and the events that change them.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use crawl_frontier::{LoggedRequest, Postponed, Release};
use foldhash::HashMap;
use polite_fetch::protocol::Host;
use polite_fetch::{Timestamp, Url};

use super::doubts::Doubts;
use super::events::{Action, Event, RequestId};
use crate::Result;
use crate::engine::fetch::Fetch;
use crate::engine::last_origin::LastOrigin;
use crate::engine::message::{Assignment, HookJob, Message, Order};
use crate::engine::settings::Settings;
use crate::engine::supply::Supply;
use crate::engine::time::Now;
use crate::error::damaged;

pub(super) const AT_ONCE: Release = Release::ReadyAt(UNIX_EPOCH);

#[derive(Debug)]
pub(super) enum State {
    /// It takes its next steps when it has a slot.
    Ready,
    /// It waits for URLs, for a renewal of its lease, or for one of its requests to end.
    Blocked,
    /// The host is not ready before this local time.
    Sleeping(Timestamp),
    /// This URL's robots.txt is on another host, whose pause has been asked for.
    AskingPause(Box<Fetch>),
    /// The host keeps failing, and a URL from this far into its queue has been asked for.
    AskingSample(f64),
    /// It starts nothing more, and ends once what is under way has.
    Leaving(Release),
    Ended,
}

/// Where the first of the hooks' jobs stands.
#[derive(Debug)]
pub(super) enum HookState {
    /// It wants a slot. If its robots.txt is on another host, this may be that host's pause.
    Ready(Option<Timestamp>),
    /// Until this local time.
    Sleeping(Timestamp),
    AskingPause,
    InFlight(RequestId, LoggedRequest),
}

#[derive(Debug)]
pub(super) struct InFlight {
    pub(super) fetch: Box<Fetch>,
    pub(super) log: LoggedRequest,
    pub(super) is_stalled: bool,
}

#[derive(Debug)]
pub(crate) struct Session {
    pub(super) settings: Arc<Settings>,
    pub(super) state: State,
    pub(super) actions: VecDeque<Action>,
    pub(super) host: Host,
    pub(super) seeds: Vec<Url>,
    pub(super) origin: LastOrigin,
    /// The local time at which the lease may lapse, if it can.
    pub(super) expires: Option<Timestamp>,
    pub(super) must_make_way: bool,
    /// What the scheduler was last told by [`Message::Idle`].
    is_idle: bool,
    /// It has said why the host waits, and has sent nothing since.
    pub(super) has_explained: bool,
    pub(super) supply: Supply,
    /// The place of the last sample in this streak of failures.
    pub(super) sampled: Option<f64>,
    /// The URLs that are taken up, and go before the supply.
    pub(super) fetches: VecDeque<Box<Fetch>>,
    pub(super) in_flight: HashMap<RequestId, InFlight>,
    pub(super) requests_sent: u64,
    pub(super) doubts: Doubts,
    pub(super) processing: usize,
    pub(super) hook_jobs: VecDeque<HookJob>,
    pub(super) hook_state: HookState,
    /// It must send nothing more, not even for a hook.
    pub(super) is_cut_off: bool,
}

impl Session {
    pub(crate) fn new(settings: Arc<Settings>, assignment: Assignment, now: Now) -> Result<Self> {
        let Assignment { lease, seeds, hook_jobs, is_last, expires, began, last_page } = assignment;
        let restored = settings.policy.restore(&lease.state);
        let mut host = restored.map_err(|cause| damaged(format!("{}: {cause}", lease.host)))?;
        settings.policy.resume(&mut host, began, last_page, now.range());
        if lease.lapsed {
            host.recover(now.latest);
        }
        host.pause(lease.paused_until.into());
        let mut session = Self {
            settings,
            state: State::Ready,
            actions: VecDeque::new(),
            host,
            seeds,
            origin: LastOrigin::default(),
            expires,
            must_make_way: false,
            is_idle: false,
            has_explained: false,
            supply: Supply::new(lease.urls, is_last),
            sampled: None,
            fetches: VecDeque::new(),
            in_flight: HashMap::default(),
            requests_sent: 0,
            doubts: Doubts::default(),
            processing: 0,
            hook_jobs: VecDeque::new(),
            hook_state: HookState::Ready(None),
            is_cut_off: false,
        };
        hook_jobs.into_iter().for_each(|job| session.add_hook_job(job));
        Ok(session)
    }

    pub(crate) fn handle(&mut self, event: Event, now: Now) {
        // Any event may remove what it waits for, and taking the steps again finds that out.
        if !matches!(event, Event::Slot) {
            self.wake();
            if matches!(self.hook_state, HookState::Sleeping(_)) {
                self.hook_state = HookState::Ready(None);
            }
        }
        match event {
            Event::Order(order) => self.obey(order, now),
            Event::Slot if self.has_ready_hook_job() => self.step_hook_job(now),
            Event::Slot => self.take_steps(now),
            Event::Paused(id, pause) => self.pause(id, pause, now),
            Event::Stalled(id) => {
                self.in_flight.entry(id).and_modify(|request| request.is_stalled = true);
            }
            Event::Ended(id, ended) if self.is_hooks(id) => {
                self.settle_hook_job(&ended.0, ended.1, now)
            }
            Event::Ended(id, ended) => self.settle(id, ended.0, ended.1, now),
            Event::Processed => {
                self.processing -= 1;
                self.supply.may_have_grown();
            }
            Event::Timeout => {}
        }
        match self.state {
            State::Leaving(release) if self.under_way() == 0 && self.hook_jobs.is_empty() => {
                self.end(release, now)
            }
            State::Ended => {}
            _ => self.report_idleness(),
        }
    }

    pub(crate) fn poll_action(&mut self) -> Option<Action> {
        self.actions.pop_front()
    }

    /// The local time at which it wants an [`Event::Timeout`].
    pub(crate) fn poll_timeout(&self) -> Option<Timestamp> {
        match (&self.state, &self.hook_state) {
            (State::Sleeping(one), HookState::Sleeping(other)) => Some(*one.min(other)),
            (State::Sleeping(until), _) | (_, HookState::Sleeping(until)) => Some(*until),
            _ => None,
        }
    }

    /// Whether it wants an [`Event::Slot`].
    pub(crate) fn wants_slot(&self) -> bool {
        self.has_ready_hook_job() || self.can_take_steps()
    }

    pub(super) fn can_take_steps(&self) -> bool {
        matches!(self.state, State::Ready)
            && self.under_way() < self.settings.policy.per_host() as usize
    }

    /// Whether it may still use the slot that it was last given. If not, that slot is free again.
    pub(crate) fn keeps_slot(&self) -> bool {
        matches!(self.state, State::AskingPause(_))
    }

    /// About how much memory its host's robots.txt files and rules take.
    pub(crate) fn weight(&self) -> usize {
        self.host.weight()
    }

    pub(crate) fn has_ended(&self) -> bool {
        matches!(self.state, State::Ended)
    }

    /// A page counts until it is processed, so that a hook can stop the crawl before the next.
    pub(super) fn under_way(&self) -> usize {
        self.in_flight.len() + self.processing
    }

    pub(super) fn wake(&mut self) {
        if matches!(self.state, State::Blocked | State::Sleeping(_)) {
            self.state = State::Ready;
        }
    }

    /// Whether a request is for the job of a hook.
    pub(super) fn is_hooks(&self, request: RequestId) -> bool {
        matches!(self.hook_state, HookState::InFlight(id, _) if id == request)
    }

    fn obey(&mut self, order: Order, now: Now) {
        match order {
            Order::Urls { urls, is_last } => self.supply.refill(urls, is_last),
            Order::Sample(queued) => {
                if let State::AskingSample(place) = self.state {
                    self.state = State::Ready;
                    self.take_sample(queued, place, now);
                }
            }
            Order::Renew(expires) => self.expires = Some(expires),
            Order::Pause(until) => self.host.pause(until),
            Order::OtherPause(until) => match std::mem::replace(&mut self.state, State::Ready) {
                State::AskingPause(mut fetch) => {
                    let policy = &self.settings.policy;
                    let job = &mut fetch.job;
                    let step = policy.next_on_other_host(job, &mut self.host, until, now.earliest);
                    self.carry_out(fetch, step, now);
                }
                other => self.state = other,
            },
            Order::MakeWay => self.must_make_way = true,
            Order::Hook(job) => self.add_hook_job(*job),
            Order::HookPause(until) => {
                if matches!(self.hook_state, HookState::AskingPause) {
                    self.hook_state = HookState::Ready(Some(until));
                }
            }
            Order::Leave => {
                self.is_cut_off = true;
                self.cut_off_hook_jobs(now);
                self.leave(AT_ONCE);
            }
        }
    }

    /// Doubts, gates and the jobs of hooks live only in the session. So does the knowledge that a job has had its free
    /// repeat: one made anew from the queue would get another, without end.
    pub(super) fn must_keep_host(&self) -> bool {
        !self.doubts.is_empty()
            || !self.hook_jobs.is_empty()
            || self.is_at_gate()
            || self.fetches.iter().any(|fetch| fetch.job.awaits_repeat())
    }

    /// A session that only waits must not keep another host from its turn.
    fn report_idleness(&mut self) {
        let waits = match self.in_flight.is_empty() {
            _ if self.processing > 0 || !self.hook_jobs.is_empty() => false,
            // Each renewal of its lease wakes it for a moment.
            true if matches!(self.state, State::Ready) => self.is_idle && self.must_keep_host(),
            true => matches!(self.state, State::Sleeping(_)) && self.must_keep_host(),
            false => self.in_flight.values().all(|request| request.is_stalled),
        };
        if std::mem::replace(&mut self.is_idle, waits) != waits {
            self.tell(Message::Idle(waits));
        }
    }

    pub(super) fn leave(&mut self, release: Release) {
        match std::mem::replace(&mut self.state, State::Leaving(release)) {
            State::AskingPause(fetch) => self.fetches.push_front(fetch),
            // A host that is to be parked stays so, and an ended session has nothing to give back.
            kept @ (State::Leaving(Release::ParkedUntil(_)) | State::Ended) => self.state = kept,
            _ => {}
        }
    }

    pub(super) fn cancel_fetches(&mut self, now: Now) {
        for fetch in &mut self.fetches {
            self.settings.policy.cancel(&mut fetch.job, &mut self.host, now.latest);
        }
    }

    fn end(&mut self, release: Release, now: Now) {
        self.cancel_fetches(now);
        for doubt in self.doubts.take_all() {
            let reason = "it failed, and is asked again since its host may have been down";
            self.tell(Message::Postponed(Box::new(Postponed::new(
                doubt.fetch.queued,
                reason,
                true,
            ))));
        }
        self.tell(Message::State(self.host.to_bytes()));
        self.tell(Message::Release(release));
        self.state = State::Ended;
    }

    pub(super) fn tell(&mut self, message: Message) {
        self.actions.push_back(Action::Message(message));
    }
}
