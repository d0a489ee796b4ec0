//! What the scheduler knows, and the events that reach it.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use crawl_frontier::{Lease, Outlook, Queued};
use polite_fetch::Timestamp;

use super::events::{Action, Event};
use crate::engine::budget::Budget;
use crate::engine::call::Call;
use crate::engine::hook_jobs::HookJobs;
use crate::engine::leases::Held;
use crate::engine::loops::Loops;
use crate::engine::message::{Explanation, Order, SessionId};
use crate::engine::pace::Pace;
use crate::engine::settings::Settings;
use crate::engine::sharing::Sharing;
use crate::engine::time::Now;
use crate::{End, Progress, Reason};

/// The reply that the round waits for.
#[derive(Debug)]
pub(super) enum Phase {
    /// None: it is between rounds.
    Idle,
    /// The renewals for the reports of these sessions.
    Reporting(Vec<Reporter>),
    /// What is left to do.
    Surveying,
    /// Whether the page limit leaves room for one more page.
    CheckingRoom,
    /// The hosts that are due.
    Leasing,
    /// Room under the page limit for the URLs of this round.
    Reserving,
}

/// A session that has reported, and what it has asked for.
#[derive(Debug)]
pub(super) struct Reporter {
    pub(super) id: SessionId,
    pub(super) wants_urls: bool,
    pub(super) wants_sample: bool,
}

/// What a round gathers on its way.
#[derive(Debug, Default)]
pub(super) struct Round {
    /// The local time of the last call that made or renewed leases. Their term counts from then.
    pub(super) asked: Timestamp,
    /// A wish of a site has come in, and must be durable at once.
    pub(super) has_wish: bool,
    pub(super) refills: Vec<(SessionId, Vec<Queued>)>,
    /// Each has one URL, or none.
    pub(super) samples: Vec<(SessionId, Vec<Queued>)>,
    pub(super) new_leases: Vec<Lease>,
}

#[derive(Debug)]
pub(crate) struct Scheduler {
    pub(super) settings: Arc<Settings>,
    pub(super) phase: Phase,
    pub(super) round: Round,
    pub(super) actions: VecDeque<Action>,
    pub(super) held: BTreeMap<SessionId, Held>,
    pub(super) sessions_started: u64,
    /// Why hosts wait, for the user to see.
    pub(super) explanations: BTreeMap<String, Explanation>,
    pub(super) budget: Budget,
    pub(super) hook_jobs: HookJobs,
    pub(super) loops: Loops,
    pub(super) pace: Pace,
    pub(super) sharing: Sharing,
    pub(super) has_room: bool,
    pub(super) outlook: Outlook,
    /// How the run will end, once its sessions have.
    pub(super) stopping: Option<End>,
    pub(super) began: Now,
    /// The store's time when the crawl was last seen to have fetched a page.
    pub(super) last_page: Timestamp,
    // The rest are local times.
    pub(super) committed: Timestamp,
    /// When the last report was made.
    pub(super) reported: Timestamp,
    pub(super) idle_since: Option<Timestamp>,
    pub(super) timeout: Option<Timestamp>,
}

impl Scheduler {
    pub(crate) fn new(settings: Arc<Settings>, now: Now) -> Self {
        Self {
            budget: Budget::new(settings.plan.max_pages),
            sharing: Sharing::new(settings.tick, now.local),
            settings,
            phase: Phase::Idle,
            round: Round::default(),
            actions: VecDeque::new(),
            held: BTreeMap::new(),
            sessions_started: 0,
            explanations: BTreeMap::new(),
            hook_jobs: HookJobs::default(),
            loops: Loops::default(),
            pace: Pace::default(),
            has_room: true,
            outlook: Outlook::default(),
            stopping: None,
            began: now,
            last_page: Timestamp::ZERO,
            committed: now.local,
            reported: Timestamp::ZERO,
            idle_since: None,
            timeout: Some(now.local),
        }
    }

    pub(crate) fn handle(&mut self, event: Event, now: Now) {
        match event {
            Event::Message(id, message) => self.take_message(id, message, now),
            Event::Hook(ticket, job) => self.hook_jobs.add(ticket, *job, true, now.local),
            Event::Stop => self.stop(End::Stopped),
            Event::Wake => self.report(now),
            Event::Reply(reply) => self.take_reply(reply, now),
        }
    }

    pub(crate) fn poll_action(&mut self) -> Option<Action> {
        self.actions.pop_front()
    }

    /// The local time of the next round, unless something urgent comes first.
    pub(crate) fn poll_timeout(&self) -> Option<Timestamp> {
        self.timeout
    }

    pub(crate) fn progress(&self, now: Now) -> Progress {
        let awaited = self.outlook.awaited.clone();
        let explanation = awaited.as_ref().and_then(|(host, _)| self.explanations.get(host));
        Progress {
            wait_reason: explanation.and_then(|explanation| explanation.wait),
            counts: self.outlook.counts,
            pages: self.budget.spent(),
            hosts: self.held.len(),
            waiting_for: awaited.map(|(host, due)| (host, Timestamp::from(due).since(now.latest))),
            pace: self.pace.get(),
            ..Progress::default()
        }
    }

    /// The hosts whose URLs wait, each with the reason.
    pub(crate) fn waiting_hosts(&self) -> Vec<(String, Reason)> {
        self.explanations.iter().map(|(host, why)| (host.clone(), why.reason.clone())).collect()
    }

    /// How many redirect loops set cookies that were not kept.
    pub(crate) fn cookie_loops(&self) -> u64 {
        self.loops.without_jar
    }

    pub(super) fn stop(&mut self, end: End) {
        if self.stopping.is_none() {
            self.stopping = Some(end);
            self.actions.extend(self.held.keys().map(|id| Action::Order(*id, Order::Leave)));
        }
    }

    pub(super) fn enter(&mut self, phase: Phase, call: Call) {
        self.phase = phase;
        self.call(call);
    }

    pub(super) fn call(&mut self, call: Call) {
        self.actions.push_back(Action::Call(call));
    }

    pub(super) fn order(&mut self, id: SessionId, order: Order) {
        self.actions.push_back(Action::Order(id, order));
    }
}
