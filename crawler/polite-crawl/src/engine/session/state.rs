//! A session's states, and the events that change them.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use crawl_frontier::{LoggedRequest, Release};
use foldhash::HashMap;
use polite_fetch::protocol::{Host, Policy};
use polite_fetch::{Timestamp, Url, keeps_credentials};

use super::doubts::Held;
use super::events::{Action, Event, RequestId};
use crate::engine::last_origin::LastOrigin;
use crate::engine::message::{Assignment, HookJob, Message, Order, Unserved};
use crate::engine::settings::Settings;
use crate::engine::supply::Supply;
use crate::engine::time::Now;
use crate::engine::work::{Source, Work, with_credentials};
use crate::error::damaged;
use crate::{Login, Reason, Result};

pub(super) const AT_ONCE: Release = Release::ReadyAt(UNIX_EPOCH);

#[derive(Debug)]
pub(super) enum State {
    /// It takes its next steps when it has a slot.
    Ready,
    /// It waits for URLs, for a renewal of its lease, or for one of its requests to end.
    Blocked,
    /// The host is not ready before this local time.
    Sleeping(Timestamp),
    /// The first job's robots.txt is on another host, whose pause has been asked for.
    AskingPause,
    /// It has asked whether another URL stands for the page of its first job.
    AskingFirst,
    /// The host keeps failing, and a URL from this far into its queue has been asked for.
    AskingSample(f64),
    Ended,
}

#[derive(Debug)]
pub(super) struct InFlight {
    pub(super) work: Box<Work>,
    pub(super) log: LoggedRequest,
    pub(super) is_stalled: bool,
}

#[derive(Debug)]
pub(crate) struct HostSession {
    pub(super) settings: Arc<Settings>,
    /// As it holds for this host.
    pub(crate) policy: Policy,
    pub(super) state: State,
    pub(super) actions: VecDeque<Action>,
    pub(super) name: String,
    pub(super) host: Host,
    pub(super) seeds: Vec<Url>,
    pub(super) origin: LastOrigin,
    /// The local time at which the lease may lapse, if it can.
    pub(super) expires: Option<Timestamp>,
    pub(super) must_make_way: bool,
    /// It starts nothing more but replies, and ends in this way once nothing is under way.
    pub(super) leaving: Option<Release>,
    /// It must send nothing more, not even for a reply.
    pub(super) is_cut_off: bool,
    /// What the scheduler was last told by [`Message::Idle`].
    is_idle: bool,
    /// It has said why the host waits, and has sent nothing since.
    pub(super) has_explained: bool,
    pub(super) supply: Supply,
    /// The place of the last sample in this streak of failures.
    pub(super) sampled: Option<f64>,
    /// The jobs that are taken up and not in flight. They go before the supply.
    pub(super) works: VecDeque<Box<Work>>,
    pub(super) in_flight: HashMap<RequestId, InFlight>,
    pub(super) requests_sent: u64,
    pub(super) held: Vec<Held>,
    pub(super) processing: usize,
}

impl HostSession {
    pub(crate) fn new(settings: Arc<Settings>, assignment: Assignment, now: Now) -> Result<Self> {
        let Assignment { lease, seeds, domain, hook_jobs, is_last, expires, began, last_page } =
            assignment;
        let policy = settings.policy.for_host(&lease.host).into_owned();
        let restored = policy.restore(&lease.state);
        let mut host = restored.map_err(|cause| damaged(format!("{}: {cause}", lease.host)))?;
        domain.into_iter().for_each(|domain| host.join(&lease.host, domain));
        policy.resume(&mut host, began, last_page, now);
        if settings.is_refresh {
            host.renew_robots(began);
        }
        if lease.lapsed {
            host.recover(now.latest);
        }
        host.pause(lease.paused_until.into());
        let mut session = Self {
            settings,
            policy,
            state: State::Ready,
            actions: VecDeque::new(),
            name: lease.host,
            host,
            seeds,
            origin: LastOrigin::default(),
            expires,
            must_make_way: false,
            leaving: None,
            is_cut_off: false,
            is_idle: false,
            has_explained: false,
            supply: Supply::new(lease.urls, is_last),
            sampled: None,
            works: VecDeque::new(),
            in_flight: HashMap::default(),
            requests_sent: 0,
            held: Vec::new(),
            processing: 0,
        };
        hook_jobs.into_iter().for_each(|job| session.owe_reply(job));
        Ok(session)
    }

    pub(crate) fn handle(&mut self, event: Event, now: Now) {
        if self.has_ended() {
            return;
        }
        // Any event may remove what it waits for, and taking the steps again finds that out.
        if !matches!(event, Event::Slot)
            && matches!(self.state, State::Blocked | State::Sleeping(_))
        {
            self.state = State::Ready;
        }
        for work in &mut self.works {
            work.due.take_if(|due| *due <= now.local);
        }
        match event {
            Event::Order(order) => self.obey(order, now),
            Event::Slot => self.take_steps(now),
            Event::Paused(id, pause) => self.pause(id, now.latest + pause, now),
            Event::Stalled(id) => {
                self.in_flight.entry(id).and_modify(|request| request.is_stalled = true);
            }
            Event::Ended(id, ended) => self.settle(id, &ended.request, ended.result, now),
            Event::Processed => {
                self.processing -= 1;
                self.supply.may_have_grown();
            }
            Event::Timeout => {}
        }
        if let Some(release) = self.leaving {
            self.drop_unwanted_jobs(now);
            if self.under_way() == 0 && self.works.is_empty() {
                return self.end(release, now);
            }
        }
        self.report_idleness();
    }

    pub(crate) fn poll_action(&mut self) -> Option<Action> {
        self.actions.pop_front()
    }

    /// The local time at which it wants an [`Event::Timeout`].
    pub(crate) fn poll_timeout(&self) -> Option<Timestamp> {
        let woken = if let State::Sleeping(until) = self.state { Some(until) } else { None };
        self.works.iter().filter_map(|work| work.due).chain(woken).min()
    }

    /// Whether it wants an [`Event::Slot`].
    pub(crate) fn wants_slot(&self) -> bool {
        matches!(self.state, State::Ready) && (self.urgent_job().is_some() || self.takes_urls())
    }

    /// The place of the job that goes whatever else is under way. One that has claimed a robots.txt
    /// is first, since the others wait for that. Then come the replies, since the page that waits for
    /// one may be this session's.
    pub(super) fn urgent_job(&self) -> Option<usize> {
        let claims = self.works.iter().position(|work| work.job.is_holding());
        claims.or_else(|| self.works.iter().position(|work| work.is_reply() && work.due.is_none()))
    }

    pub(super) fn takes_urls(&self) -> bool {
        self.leaving.is_none() && self.under_way() < self.policy.per_host() as usize
    }

    /// Whether it may still use the slot that it was last given. If not, that slot is free again.
    pub(crate) fn keeps_slot(&self) -> bool {
        matches!(self.state, State::AskingPause)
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
            Order::OtherPause(name, until) => self.step_on_other_host(&name, until, now),
            Order::First { url, first } => self.take_first(&url, first, now),
            Order::MakeWay => self.must_make_way = true,
            Order::Hook(job) => self.owe_reply(*job),
            Order::Leave => {
                self.is_cut_off = true;
                self.leave(AT_ONCE);
            }
        }
    }

    fn owe_reply(&mut self, HookJob { ticket, job, is_new }: HookJob) {
        let job = if is_new { with_credentials(job, &self.seeds) } else { job };
        self.works.push_back(Work::new(job, Source::Reply(ticket)));
    }

    pub(super) fn has_login(&self, url: &Url, now: Now) -> bool {
        let policy = &self.policy;
        let logs_in =
            |seed: &Url| Login::of_seed(seed, policy).is_some() && keeps_credentials(seed, url);
        self.seeds.iter().any(logs_in)
            || Login::of_host(Some(&self.name), policy).is_some()
            || policy.has_file_cookies_for(url, now.earliest)
    }

    fn all_works(&self) -> impl Iterator<Item = &Work> {
        self.works.iter().chain(self.in_flight.values().map(|sent| &sent.work)).map(|work| &**work)
    }

    /// Held results, replies and jobs that are midway live only in the session.
    pub(super) fn must_keep_host(&self) -> bool {
        !self.held.is_empty()
            || self.all_works().any(|work| work.is_reply() || work.job.is_midway())
    }

    /// A session that only waits must not keep another host from its turn.
    fn report_idleness(&mut self) {
        let waits = match self.in_flight.is_empty() {
            _ if self.processing > 0 || self.all_works().any(Work::is_reply) => false,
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
        self.state = State::Ready;
        // A host that is to be parked stays so.
        if !matches!(self.leaving, Some(Release::ParkedUntil(_))) {
            self.leaving = Some(release);
        }
    }

    /// Gives up the jobs that a leaving session will not send. Their URLs stay queued as they were.
    fn drop_unwanted_jobs(&mut self, now: Now) {
        for mut work in std::mem::take(&mut self.works) {
            if work.is_reply() && !self.is_cut_off {
                self.works.push_back(work);
                continue;
            }
            self.policy.cancel(&mut work.job, &mut self.host, now.latest);
            if let Source::Reply(ticket) = work.source {
                self.tell(Message::HookDone(ticket, Err(Unserved::CutOff)));
            }
        }
    }

    fn end(&mut self, release: Release, now: Now) {
        self.queue_again(|_| true, &Reason::InDoubt, now);
        self.tell(Message::State(self.host.to_bytes()));
        self.tell(Message::Release(release));
        self.state = State::Ended;
    }

    pub(super) fn tell(&mut self, message: Message) {
        self.actions.push_back(Action::Message(message));
    }
}
