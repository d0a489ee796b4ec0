//! The session's one loop: choosing the next job, and taking the policy's steps for it.

use std::time::Duration;

use crawl_frontier::{LoggedRequest, Postponed, Queued, Release};
use polite_fetch::protocol::{Host, Step};
use polite_fetch::{Cause, Fault, Request, Timestamp, Url, WaitReason, host_name};

use super::events::{Action, RequestId};
use super::state::{AT_ONCE, HostSession, InFlight, State};
use crate::engine::message::Message;
use crate::engine::time::Now;
use crate::engine::work::{Source, Work};
use crate::page::{Findings, Output};
use crate::tag::Tag;
use crate::{Outcome, Reason};

/// A wait up to this long costs less than a new lease.
const LINGER: Duration = Duration::from_millis(10);

impl HostSession {
    /// Takes steps until one is a request, or a wait.
    pub(super) fn take_steps(&mut self, now: Now) {
        let sent_before = self.requests_sent;
        while self.wants_slot() && self.requests_sent == sent_before {
            // A request must end within the lease. The scheduler renews it, or says to leave.
            let ends_by = now.local + self.policy.timeout();
            let is_probing = self.in_flight.values().any(|request| request.work.is_probe());
            if is_probing || self.expires.is_some_and(|expires| expires <= ends_by) {
                self.state = State::Blocked;
            } else if let Some(work) = self.take_urgent() {
                self.advance(work, now);
            } else if self.inquire(now) {
                // That was its step.
            } else if let Some(place) = self.place_to_sample() {
                self.tell(Message::WantSample(place));
                self.state = State::AskingSample(place);
            } else if let Some(work) = self.take_waiting().or_else(|| self.take_up(now)) {
                self.advance(work, now);
            } else {
                self.run_out();
            }
        }
    }

    pub(super) fn advance(&mut self, mut work: Box<Work>, now: Now) {
        // A turn has at least one request. The URLs behind an unreachable robots.txt are
        // explained first, since that takes none, and the finding may not last until the next.
        let has_had_turn = self.must_make_way
            && self.requests_sent > 0
            && !(work.is_reply() || work.job.is_midway() || self.must_keep_host())
            && !self.host.is_unreachable(work.job.url(), now.earliest);
        if has_had_turn {
            self.put_back(work);
            self.leave(AT_ONCE);
        } else if work.is_away() {
            self.tell(Message::AskPause(work.job.host().into()));
            self.works.push_front(work);
            self.state = State::AskingPause;
        } else if let Some(question) = self.question_of_identity(&work) {
            self.tell(question);
            self.works.push_front(work);
            self.state = State::AskingFirst;
        } else {
            let step = self.policy.next(&mut work.job, &mut self.host, now);
            self.carry_out(work, step, now);
        }
    }

    /// A URL may have been queued before its robots.txt, or the user, named one of its parameters.
    fn question_of_identity(&self, work: &Work) -> Option<Message> {
        let Source::Queue(queued) = &work.source else { return None };
        let is_untried = queued.previous.is_empty() && work.job.attempts() == 0;
        if work.is_first || !is_untried || work.job.is_holding() || work.job.is_midway() {
            return None;
        }
        let key =
            self.settings.identity.key(&queued.url, Some(&self.host.clean_params(work.job.url())));
        (key != queued.url).then(|| Message::AskFirst { key: key.into(), url: queued.url.clone() })
    }

    pub(super) fn take_first(&mut self, url: &str, first: Option<String>, now: Now) {
        if matches!(self.state, State::AskingFirst) {
            self.state = State::Ready;
        }
        let is_it =
            |work: &Work| matches!(&work.source, Source::Queue(queued) if queued.url == url);
        let Some(mut work) =
            self.works.iter().position(|work| is_it(work)).and_then(|at| self.works.remove(at))
        else {
            return;
        };
        let is_exempt = |queued: &Queued| {
            matches!(queued.tag.into(), Tag { seed: true, .. } | Tag { is_own_page: true, .. })
        };
        match (first, work.source) {
            (Some(first), Source::Queue(queued)) if !is_exempt(&queued) => {
                self.finish(Output::unanswered(
                    queued,
                    Outcome::Skipped,
                    &Reason::SamePage(first),
                    now.latest,
                ));
            }
            (_, source) => {
                (work.source, work.is_first) = (source, true);
                self.works.push_front(work);
            }
        }
    }

    /// Goes on with the job whose robots.txt has led to another host. Of that, only the pause counts.
    pub(super) fn step_on_other_host(&mut self, name: &str, paused_until: Timestamp, now: Now) {
        let place = self.works.iter().position(|work| work.job.host() == name);
        let place = place.filter(|_| matches!(self.state, State::AskingPause));
        let Some(mut work) = place.and_then(|place| self.works.remove(place)) else { return };
        self.state = State::Ready;
        let mut other = Host::default();
        other.pause(paused_until);
        let step = self.policy.next(&mut work.job, &mut other, now);
        self.carry_out(work, step, now);
    }

    fn take_urgent(&mut self) -> Option<Box<Work>> {
        self.works.remove(self.urgent_job()?)
    }

    fn take_waiting(&mut self) -> Option<Box<Work>> {
        self.works.remove(self.works.iter().position(|work| !work.is_reply())?)
    }

    pub(super) fn has_urls(&self) -> bool {
        !self.supply.is_empty() || self.works.iter().any(|work| !work.is_reply())
    }

    fn place_to_sample(&mut self) -> Option<f64> {
        let place = self.has_urls().then(|| self.host.elsewhere())?;
        let before = std::mem::replace(&mut self.sampled, place);
        place.filter(|_| place != before)
    }

    /// If the store has no URL to give, they are all in the supply.
    pub(super) fn take_sample(&mut self, queued: Option<Queued>, place: f64, now: Now) {
        match queued {
            Some(queued) => self.supply.push_front(queued),
            None => self.supply.bring_forward(place),
        }
        if let Some(work) = self.take_up(now) {
            self.works.push_front(work);
        }
    }

    /// The next URL of the supply that is to be fetched.
    fn take_up(&mut self, now: Now) -> Option<Box<Work>> {
        loop {
            let mut queued = self.supply.pop()?;
            let tag = Tag::from(queued.tag);
            queued.tag = Tag { is_left: false, ..tag }.into();
            // Another worker may have queued it under other patterns.
            let mismatch = self.settings.patterns.rule_out_queued(&queued.url, tag);
            if let Some(why) = mismatch.or(tag.is_left.then_some(Reason::Trap)) {
                self.finish(Output::unanswered(queued, Outcome::Skipped, &why, now.latest));
                continue;
            }
            if let Some((url, document)) = self.settings.documents.of_route(&queued.url) {
                let mut findings = Findings::default();
                findings.content.needs_browser = true;
                self.process(queued, url, document, findings, now);
                if self.takes_urls() { continue } else { return None }
            }
            match self.origin.parse(&queued.url) {
                Ok(url) if let Some(why) = self.reason_to_leave(&url) => {
                    // The next run gets it at once, and this one never.
                    queued.attempts = 0;
                    queued.not_before = Timestamp::MAX.into();
                    let postponed = Postponed::new(queued, why.stored(), false);
                    self.tell(Message::Postponed(Box::new(postponed)));
                }
                Ok(url) => {
                    let has_login = self.has_login(&url, now);
                    return Some(Work::for_url(
                        queued,
                        url,
                        &self.seeds,
                        &self.settings,
                        has_login,
                    ));
                }
                Err(cause) => {
                    let fault = Fault::new(Cause::InvalidUrl, format!("not a URL: {cause}"));
                    let why = Reason::Failed(fault);
                    self.finish(Output::unanswered(queued, Outcome::Failed, &why, now.latest));
                }
            }
        }
    }

    /// Why this run must not ask for a URL, if it must not.
    fn reason_to_leave(&self, url: &Url) -> Option<Reason> {
        let expired = self.host.has_lost_login(url).then_some(Reason::LoginExpired);
        expired.or_else(|| self.settings.missing.reason(url))
    }

    fn run_out(&mut self) {
        self.ask_for_urls();
        if !self.supply.is_exhausted() || self.under_way() > 0 {
            self.state = State::Blocked;
        } else if self.held.is_empty() {
            self.leave(AT_ONCE);
        }
    }

    fn ask_for_urls(&mut self) {
        if let Some(urls) = self.supply.ask() {
            self.tell(Message::Want(urls));
        }
    }

    pub(super) fn carry_out(&mut self, mut work: Box<Work>, step: Step, now: Now) {
        match step {
            Step::Send(request) => self.send(work, request, now),
            Step::Wait(until, reason) => {
                self.put_back(work);
                self.wait(until, reason, now);
            }
            Step::Busy => {
                self.put_back(work);
                self.state = State::Blocked;
            }
            // A reply is in no queue, so it waits here.
            Step::Retry(at) if work.is_reply() => {
                work.due = Some(now.to_local(at));
                self.works.push_back(work);
            }
            Step::Retry(at) => {
                let reason = self.trouble().filter(|_| work.job.attempts() == 0);
                self.postpone(*work, at, &reason.unwrap_or(Reason::Retrying), true);
            }
            // What a job has learnt on another host is told to its own at once, while the lease lasts.
            Step::Continue if work.job.is_holding() && !work.is_away() => {
                let step = self.policy.next(&mut work.job, &mut self.host, now);
                self.carry_out(work, step, now);
            }
            Step::Continue => match work.source {
                Source::Reply(ticket) if host_name(work.job.url()) != self.name => {
                    self.tell(Message::HookMoved(ticket, Box::new(work.job)));
                }
                _ => self.put_back(work),
            },
            Step::Done(fetched) => self.end_job(work, fetched, false, now),
        }
    }

    /// A probe is made anew when the host is ready, since it may not be needed by then.
    fn put_back(&mut self, work: Box<Work>) {
        if !work.is_probe() || work.job.is_holding() {
            self.works.push_front(work);
        }
    }

    fn wait(&mut self, until: Timestamp, reason: WaitReason, now: Now) {
        let is_brief = until.since(now.earliest) <= LINGER || self.under_way() > 0;
        if !is_brief
            && !matches!(reason, WaitReason::Delay | WaitReason::CrawlDelay | WaitReason::Domain)
        {
            self.explain_wait(until, reason);
        }
        match is_brief || self.must_keep_host() {
            true => self.state = State::Sleeping(now.to_local(until)),
            false => self.leave(Release::ReadyAt(until.into())),
        }
    }

    fn send(&mut self, work: Box<Work>, request: Request, now: Now) {
        let mut log = LoggedRequest::new(now.earliest.into(), Duration::ZERO);
        log.for_robots = request.is_for_robots();
        log.delay = self.policy.delay_owed(&self.host);
        log.per_host = self.policy.per_host();
        // A host that needs no wait gets its next URLs before it runs out.
        if log.delay <= LINGER && self.leaving.is_none() && self.supply.is_half_used() {
            self.ask_for_urls();
        }
        if self.leaving.is_none() && std::mem::take(&mut self.has_explained) {
            self.tell(Message::Explain(None));
        }
        self.requests_sent += 1;
        let (id, is_for_reply) = (RequestId(self.requests_sent), work.is_reply());
        self.in_flight.insert(id, InFlight { work, log, is_stalled: false });
        self.actions.push_back(Action::Send { id, request, is_for_reply });
    }
}
