//! Fetches the URLs of one leased host.
//!
//! A session carries out the policy's steps for one URL after another, without waiting for a
//! commit. It gives the host back as soon as that would have to wait.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use crawl_frontier::{LoggedRequest, Queued, Release};
use foldhash::HashMap;
use polite_fetch::protocol::{Host, Settled, Step, host_name};
use polite_fetch::{Error, Fetched, Request, Response, Timestamp, Url};

use super::fetch::Fetch;
use super::message::{Assignment, Message, Order};
use super::settings::Settings;
use super::supply::Supply;
use super::time::Now;
use crate::error::damaged;
use crate::page::{Answer, Output};
use crate::{Outcome, Result};

/// A wait up to this long costs less than a new lease.
const LINGER: Duration = Duration::from_millis(10);
const AT_ONCE: Release = Release::ReadyAt(UNIX_EPOCH);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct RequestId(u64);

#[derive(Debug)]
pub(crate) enum Event {
    Order(Order),
    /// The driver has one of the slots for requests in flight. An [`Action::Send`] uses it up.
    Slot,
    /// The head of an answer asks for this pause. Its body may take much longer.
    Paused(RequestId, Duration),
    /// A request has ended. It comes back with its result.
    Ended(RequestId, Box<(Request, std::result::Result<Response, Error>)>),
    /// The output of an [`Action::Process`] is on its way to the scheduler.
    Processed,
    Timeout,
}

#[derive(Debug)]
pub(crate) enum Action {
    /// Send this at once.
    Send(RequestId, Request),
    /// Turn this into an output, and give that to the scheduler.
    Process(Box<Answer>),
    Message(Message),
}

#[derive(Debug)]
enum State {
    /// It takes its next steps when it has a slot.
    Ready,
    /// It waits for URLs, for a renewal of its lease, or for one of its requests to end.
    Blocked,
    /// The host is not ready before this local time.
    Sleeping(Timestamp),
    /// This URL's robots.txt is on another host, whose pause has been asked for.
    AskingPause(Box<Fetch>),
    /// It starts nothing more, and ends once what is under way has.
    Leaving(Release),
    Ended,
}

#[derive(Debug)]
pub(crate) struct Session {
    settings: Arc<Settings>,
    state: State,
    actions: VecDeque<Action>,
    host: Host,
    seeds: Vec<Url>,
    /// The local time at which the lease may lapse, if it can.
    expires: Option<Timestamp>,
    must_make_way: bool,
    supply: Supply,
    /// The URLs that are taken up, and go before the supply.
    fetches: VecDeque<Box<Fetch>>,
    in_flight: HashMap<RequestId, (Box<Fetch>, LoggedRequest)>,
    requests_sent: u64,
    processing: usize,
}

impl Session {
    pub(crate) fn new(settings: Arc<Settings>, assignment: Assignment, now: Now) -> Result<Self> {
        let Assignment { lease, seeds, is_last, expires, began, last_page } = assignment;
        let restored = settings.policy.restore(&lease.state);
        let mut host = restored.map_err(|cause| damaged(format!("{}: {cause}", lease.host)))?;
        if lease.lapsed {
            host.recover(now.latest);
        }
        host.pause(lease.paused_until.into());
        host.forget_unreachable(began);
        host.keep_unreachable(last_page, now.earliest);
        Ok(Self {
            settings,
            state: State::Ready,
            actions: VecDeque::new(),
            host,
            seeds,
            expires,
            must_make_way: false,
            supply: Supply::new(lease.urls, is_last),
            fetches: VecDeque::new(),
            in_flight: HashMap::default(),
            requests_sent: 0,
            processing: 0,
        })
    }

    pub(crate) fn handle(&mut self, event: Event, now: Now) {
        // Any event may remove what it waits for, and taking the steps again finds that out.
        if matches!(self.state, State::Blocked | State::Sleeping(_)) {
            self.state = State::Ready;
        }
        match event {
            Event::Order(order) => self.obey(order, now),
            Event::Slot => self.take_steps(now),
            Event::Paused(id, pause) => self.pause(id, pause, now),
            Event::Ended(id, ended) => self.settle(id, ended.0, ended.1, now),
            Event::Processed => {
                self.processing -= 1;
                self.supply.may_have_grown();
            }
            Event::Timeout => {}
        }
        if let State::Leaving(release) = self.state
            && self.under_way() == 0
        {
            self.end(release, now);
        }
    }

    pub(crate) fn poll_action(&mut self) -> Option<Action> {
        self.actions.pop_front()
    }

    /// The local time at which it wants an [`Event::Timeout`].
    pub(crate) fn poll_timeout(&self) -> Option<Timestamp> {
        match self.state {
            State::Sleeping(until) => Some(until),
            _ => None,
        }
    }

    /// Whether it wants an [`Event::Slot`].
    pub(crate) fn wants_slot(&self) -> bool {
        matches!(self.state, State::Ready)
            && self.under_way() < self.settings.policy.per_host() as usize
    }

    /// Whether it may still use the slot that it was last given. If not, that slot is free again.
    pub(crate) fn keeps_slot(&self) -> bool {
        matches!(self.state, State::AskingPause(_))
    }

    pub(crate) fn has_ended(&self) -> bool {
        matches!(self.state, State::Ended)
    }

    /// A page counts until it is processed, so that a hook can stop the crawl before the next.
    fn under_way(&self) -> usize {
        self.in_flight.len() + self.processing
    }

    fn obey(&mut self, order: Order, now: Now) {
        match order {
            Order::Urls { urls, is_last } => self.supply.refill(urls, is_last),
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
            Order::Leave => self.leave(AT_ONCE),
        }
    }

    /// Takes steps until one is a request, or a wait.
    fn take_steps(&mut self, now: Now) {
        let sent_before = self.requests_sent;
        while self.wants_slot() && self.requests_sent == sent_before {
            // A request must end within the lease. The scheduler renews it, or says to leave.
            let ends_by = now.local + self.settings.policy.timeout();
            if self.expires.is_some_and(|expires| expires <= ends_by) {
                self.state = State::Blocked;
                return;
            }
            let Some(mut fetch) = self.fetches.pop_front().or_else(|| self.take_up(now)) else {
                return self.run_out();
            };
            // A turn has at least one request. The URLs behind an unreachable robots.txt are
            // explained first, since that takes none, and the finding may not last until the next.
            if self.must_make_way
                && self.requests_sent > 0
                && !self.host.is_unreachable(fetch.job.url(), now.earliest)
            {
                self.fetches.push_front(fetch);
                self.leave(AT_ONCE);
            } else if let Some(other) = fetch.job.other_host() {
                self.tell(Message::AskPause(other.into()));
                self.state = State::AskingPause(fetch);
            } else {
                let policy = &self.settings.policy;
                let step = policy.next_between(&mut fetch.job, &mut self.host, now.range());
                self.carry_out(fetch, step, now);
            }
        }
    }

    /// The next URL of the supply that is to be fetched.
    fn take_up(&mut self, now: Now) -> Option<Box<Fetch>> {
        loop {
            let queued = self.supply.pop()?;
            // Another worker may have queued it under other patterns.
            if let Some(why) = self.settings.patterns.rule_out_queued(&queued) {
                self.finish(Output::unanswered(queued, Outcome::Skipped, why.into(), now.latest));
                continue;
            }
            match Url::parse(&queued.url) {
                Ok(url) => {
                    return Some(Box::new(Fetch::new(
                        queued,
                        url,
                        &self.seeds,
                        &self.settings.plan,
                    )));
                }
                Err(cause) => self.fail(queued, format!("not a URL: {cause}"), now),
            }
        }
    }

    fn run_out(&mut self) {
        self.ask_for_urls();
        if self.supply.is_exhausted() && self.under_way() == 0 {
            self.leave(AT_ONCE);
        } else {
            self.state = State::Blocked;
        }
    }

    fn ask_for_urls(&mut self) {
        if let Some(urls) = self.supply.ask() {
            self.tell(Message::Want(urls));
        }
    }

    fn carry_out(&mut self, fetch: Box<Fetch>, step: Step, now: Now) {
        match step {
            Step::Send(request) => self.send(fetch, request, now),
            Step::Wait(until, _) => {
                self.fetches.push_front(fetch);
                if until.since(now.earliest) > LINGER && self.under_way() == 0 {
                    self.leave(Release::ReadyAt(until.into()));
                } else {
                    self.state = State::Sleeping(now.to_local(until));
                }
            }
            Step::Busy => {
                self.fetches.push_front(fetch);
                self.state = State::Blocked;
            }
            Step::Retry(at) => {
                self.postpone(*fetch, at, "it waits for another attempt".into(), true)
            }
            Step::Continue => self.fetches.push_front(fetch),
            Step::Done(fetched) => self.conclude(*fetch, fetched, None, now),
        }
    }

    fn send(&mut self, fetch: Box<Fetch>, request: Request, now: Now) {
        let mut log = LoggedRequest::new(now.earliest.into(), Duration::ZERO);
        log.for_robots = request.is_for_robots();
        log.delay = self.settings.policy.delay_owed(&self.host);
        log.per_host = self.settings.policy.per_host();
        // A host that needs no wait gets its next URLs before it runs out.
        if log.delay <= LINGER && self.supply.is_half_used() {
            self.ask_for_urls();
        }
        self.requests_sent += 1;
        let id = RequestId(self.requests_sent);
        self.in_flight.insert(id, (fetch, log));
        self.actions.push_back(Action::Send(id, request));
    }

    fn pause(&mut self, id: RequestId, pause: Duration, now: Now) {
        let Some((fetch, _)) = self.in_flight.get(&id) else { return };
        let job = &fetch.job;
        let until = self.settings.policy.pause_at_head(job, &mut self.host, now.range(), pause);
        self.tell(Message::Pause(job.host().into(), until));
    }

    fn settle(
        &mut self,
        id: RequestId,
        request: Request,
        result: std::result::Result<Response, Error>,
        now: Now,
    ) {
        let Some((mut fetch, mut log)) = self.in_flight.remove(&id) else { return };
        let other_host = fetch.job.other_host().map(String::from);
        log.status = result.as_ref().ok().map(|response| response.status().as_u16());
        let Settled { step, ended, pause, .. } = self.settings.policy.settle_between(
            &mut fetch.job,
            &mut self.host,
            now.range(),
            result,
        );
        log.took = ended.since(log.started.into());
        log.pause = pause;
        self.tell(Message::Sent(other_host, log));
        if let Some(pause) = pause {
            self.tell(Message::Pause(host_name(request.url()).into(), ended + pause));
        }
        if request.is_for_robots() || pause.is_some() {
            self.tell(Message::State(self.host.to_bytes()));
        }
        match step {
            Step::Done(fetched) => self.conclude(*fetch, fetched, Some(request), now),
            step => self.carry_out(fetch, step, now),
        }
    }

    /// Passes on a URL whose job has ended, with the request that ended it, if one did.
    fn conclude(&mut self, fetch: Fetch, fetched: Fetched, request: Option<Request>, now: Now) {
        use polite_fetch::Outcome::{Answered, Blocked, Deferred, Failed, Unreachable};
        match (fetched.into_outcome(), request) {
            (Answered(response), Some(request)) => {
                let answer =
                    Answer { queued: fetch.into_queued(), request, response, at: now.latest };
                self.processing += 1;
                self.actions.push_back(Action::Process(Box::new(answer)));
            }
            (Answered(_), None) => {
                let Fetch { queued, job } = fetch;
                let named = self.host.sitemaps(job.url()).unwrap_or_default();
                self.finish(Output::sitemaps(queued, job.url(), named, now.latest));
            }
            (Blocked(rule), _) => {
                let queued = fetch.into_queued();
                self.finish(Output::unanswered(
                    queued,
                    Outcome::Blocked,
                    rule.to_string(),
                    now.latest,
                ));
            }
            (Failed(error), _) => self.fail(fetch.into_queued(), error.to_string(), now),
            (Unreachable(why), _) => self.postpone(fetch, why.until(), why.to_string(), false),
            (Deferred(why), _) => {
                self.postpone(fetch, why.until(), why.to_string(), false);
                if why.is_for_host() {
                    let until = humantime::format_rfc3339_seconds(why.until().into());
                    let reason = format!("its host's {} asks to wait until {until}", why.reason());
                    self.tell(Message::Explain(reason));
                    self.leave(Release::ParkedUntil(why.until().into()));
                }
            }
        }
    }

    fn fail(&mut self, queued: Queued, cause: String, now: Now) {
        self.finish(Output::unanswered(queued, Outcome::Failed, cause, now.latest));
    }

    fn finish(&mut self, output: Output) {
        self.supply.may_have_grown();
        self.tell(Message::Output(Box::new(output)));
    }

    fn postpone(&mut self, fetch: Fetch, until: Timestamp, reason: String, awaited: bool) {
        self.tell(Message::Postponed(Box::new(fetch.postpone(until, reason, awaited))));
    }

    fn leave(&mut self, release: Release) {
        match std::mem::replace(&mut self.state, State::Leaving(release)) {
            State::AskingPause(fetch) => self.fetches.push_front(fetch),
            // A host that is to be parked stays so, and an ended session has nothing to give back.
            kept @ (State::Leaving(Release::ParkedUntil(_)) | State::Ended) => self.state = kept,
            _ => {}
        }
    }

    fn end(&mut self, release: Release, now: Now) {
        for fetch in &mut self.fetches {
            self.settings.policy.cancel(&mut fetch.job, &mut self.host, now.latest);
        }
        self.tell(Message::State(self.host.to_bytes()));
        self.tell(Message::Release(release));
        self.state = State::Ended;
    }

    fn tell(&mut self, message: Message) {
        self.actions.push_back(Action::Message(message));
    }
}
