//! Choosing the next URL, and taking the policy's steps for it.

use std::time::Duration;

use crawl_frontier::{LoggedRequest, Postponed, Queued, Release};
use polite_fetch::protocol::Step;
use polite_fetch::{Request, Timestamp, WaitReason};

use super::events::{Action, RequestId};
use super::state::{AT_ONCE, InFlight, Session, State};
use crate::Outcome;
use crate::engine::fetch::Fetch;
use crate::engine::message::Message;
use crate::engine::time::Now;
use crate::page::Output;

/// A wait up to this long costs less than a new lease.
const LINGER: Duration = Duration::from_millis(10);

impl Session {
    /// Takes steps until one is a request, or a wait.
    pub(super) fn take_steps(&mut self, now: Now) {
        let sent_before = self.requests_sent;
        while self.can_take_steps() && self.requests_sent == sent_before {
            // A request must end within the lease. The scheduler renews it, or says to leave.
            let ends_by = now.local + self.settings.policy.timeout();
            let is_probing = self.in_flight.values().any(|request| request.fetch.job.is_probe());
            if is_probing || self.expires.is_some_and(|expires| expires <= ends_by) {
                self.state = State::Blocked;
            } else if let Some(fetch) = self.probe(now) {
                self.advance(fetch, now);
            } else if let Some(place) = self.place_to_sample() {
                self.tell(Message::WantSample(place));
                self.state = State::AskingSample(place);
            } else if let Some(fetch) = self.fetches.pop_front().or_else(|| self.take_up(now)) {
                self.advance(fetch, now);
            } else {
                self.run_out(now);
            }
        }
    }

    fn advance(&mut self, mut fetch: Box<Fetch>, now: Now) {
        // A turn has at least one request. The URLs behind an unreachable robots.txt are
        // explained first, since that takes none, and the finding may not last until the next.
        if self.must_make_way
            && self.requests_sent > 0
            && !self.must_keep_host()
            && !fetch.job.awaits_repeat()
            && !fetch.is_at_gate()
            && !self.host.is_unreachable(fetch.job.url(), now.earliest)
        {
            self.put_back(fetch);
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

    fn has_urls(&self) -> bool {
        !self.fetches.is_empty() || !self.supply.is_empty()
    }

    /// A URL that has claimed a robots.txt goes first, since the others wait for that.
    pub(super) fn is_on_the_way_to_robots(&self) -> bool {
        self.fetches.front().is_some_and(|fetch| fetch.job.is_holding())
    }

    /// A probe, if the policy wants one, or if no URL of the queue can clear the doubts soon.
    fn probe(&mut self, now: Now) -> Option<Box<Fetch>> {
        let has_run_out = !self.has_urls() && self.supply.is_exhausted() && self.under_way() == 0;
        let is_urgent = has_run_out || self.must_make_way || self.doubts.is_full();
        let is_needed = !self.doubts.is_empty() && is_urgent
            || self.has_urls() && self.settings.policy.wants_probe(&self.host);
        if !is_needed || self.is_on_the_way_to_robots() {
            return None;
        }
        let job = self.settings.policy.probe(&mut self.host, now.earliest)?;
        Some(Box::new(Fetch::probe(job, &self.seeds)))
    }

    fn place_to_sample(&mut self) -> Option<f64> {
        if !self.has_urls() || self.is_on_the_way_to_robots() {
            return None;
        }
        let place = self.host.elsewhere();
        let before = std::mem::replace(&mut self.sampled, place);
        place.filter(|_| place != before)
    }

    /// If the store has no URL to give, they are all in the supply.
    pub(super) fn take_sample(&mut self, queued: Option<Queued>, place: f64, now: Now) {
        match queued {
            Some(queued) => self.supply.push_front(queued),
            None => self.supply.bring_forward(place),
        }
        if let Some(fetch) = self.take_up(now) {
            self.fetches.insert(usize::from(self.is_on_the_way_to_robots()), fetch);
        }
    }

    /// The next URL of the supply that is to be fetched.
    fn take_up(&mut self, now: Now) -> Option<Box<Fetch>> {
        loop {
            let mut queued = self.supply.pop()?;
            // Another worker may have queued it under other patterns.
            if let Some(why) = self.settings.patterns.rule_out_queued(&queued) {
                self.finish(Output::unanswered(queued, Outcome::Skipped, why.into(), now.latest));
                continue;
            }
            let plan = &self.settings.plan;
            match self.origin.parse(&queued.url) {
                Ok(url) if let Some(why) = self.settings.missing.reason(&url) => {
                    // The next run gets it at once, and this one never.
                    queued.attempts = 0;
                    queued.not_before = Timestamp::MAX.into();
                    self.tell(Message::Postponed(Box::new(Postponed::new(queued, why, false))));
                }
                Ok(url) => return Some(Box::new(Fetch::new(queued, url, &self.seeds, plan))),
                Err(cause) => self.fail(queued, format!("not a URL: {cause}"), now),
            }
        }
    }

    fn run_out(&mut self, now: Now) {
        self.ask_for_urls();
        if !self.supply.is_exhausted() || self.under_way() > 0 {
            self.state = State::Blocked;
        } else if self.doubts.is_empty() {
            self.leave(AT_ONCE);
        } else {
            // There is no page to probe, so the failures stand.
            let doubts = self.doubts.take_all();
            self.keep(doubts, now);
        }
    }

    fn ask_for_urls(&mut self) {
        if let Some(urls) = self.supply.ask() {
            self.tell(Message::Want(urls));
        }
    }

    pub(super) fn carry_out(&mut self, fetch: Box<Fetch>, step: Step, now: Now) {
        match step {
            Step::Send(request) => self.send(fetch, request, now),
            Step::Wait(until, reason) => {
                self.put_back(fetch);
                self.wait(until, reason, now);
            }
            Step::Busy => {
                self.put_back(fetch);
                self.state = State::Blocked;
            }
            Step::Retry(at) => {
                let reason = self.trouble().filter(|_| fetch.job.attempts() == 0);
                let reason = reason.unwrap_or_else(|| "it waits for another attempt".into());
                self.postpone(*fetch, at, reason, true);
            }
            Step::Continue => self.put_back(fetch),
            Step::Done(fetched) => self.conclude(*fetch, fetched, None, now),
        }
    }

    /// A probe is made anew when the host is ready, since it may not be needed by then.
    fn put_back(&mut self, fetch: Box<Fetch>) {
        if !fetch.job.is_probe() || fetch.job.is_holding() {
            self.fetches.push_front(fetch);
        }
    }

    fn wait(&mut self, until: Timestamp, reason: WaitReason, now: Now) {
        if until.since(now.earliest) <= LINGER || self.under_way() > 0 {
            self.state = State::Sleeping(now.to_local(until));
            return;
        }
        if !matches!(reason, WaitReason::Delay | WaitReason::CrawlDelay) {
            self.explain_wait(until, reason);
        }
        match self.must_keep_host() {
            true => self.state = State::Sleeping(now.to_local(until)),
            false => self.leave(Release::ReadyAt(until.into())),
        }
    }

    /// Gives a request that goes out now its number, and its entry for the log.
    pub(super) fn number(&mut self, request: &Request, now: Now) -> (RequestId, LoggedRequest) {
        let mut log = LoggedRequest::new(now.earliest.into(), Duration::ZERO);
        log.for_robots = request.is_for_robots();
        log.delay = self.settings.policy.delay_owed(&self.host);
        log.per_host = self.settings.policy.per_host();
        self.requests_sent += 1;
        (RequestId(self.requests_sent), log)
    }

    fn send(&mut self, fetch: Box<Fetch>, request: Request, now: Now) {
        let (id, log) = self.number(&request, now);
        // A host that needs no wait gets its next URLs before it runs out.
        if log.delay <= LINGER && self.supply.is_half_used() {
            self.ask_for_urls();
        }
        if std::mem::take(&mut self.has_explained) {
            self.tell(Message::Explain(None));
        }
        self.in_flight.insert(id, InFlight { fetch, log, is_stalled: false });
        self.actions.push_back(Action::Send(id, request));
    }
}
