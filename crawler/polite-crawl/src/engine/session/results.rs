//! What a session does with the result of a request, and with a job that has ended.

use crawl_frontier::{Postponed, Queued, Release};
use polite_fetch::protocol::{Host, Settled, Sight, Step};
use polite_fetch::{
    Cause, Error, Fetched, Outcome, Request, Response, SiteFile, Timestamp, Url, WaitReason,
    host_name,
};

use super::events::{Action, RequestId};
use super::state::{HostSession, InFlight};
use crate::engine::loops::Redirect;
use crate::engine::message::{Explanation, Message};
use crate::engine::time::Now;
use crate::engine::work::{Source, Work, is_for_sitemaps};
use crate::page::{Answer, Content, Findings, Output, sight};
use crate::tag::RequestTag;
use crate::{Reason, archive};

impl HostSession {
    /// Takes a pause from the head of an answer, whose body may still be arriving.
    pub(super) fn pause(&mut self, id: RequestId, until: Timestamp, now: Now) {
        let Some(InFlight { work, .. }) = self.in_flight.get(&id) else { return };
        if !work.is_away() {
            self.host.hear_pause(until, now.earliest);
        }
        self.tell(Message::Pause(work.job.host().into(), until));
    }

    /// Gives a result to the policy, logs it, and passes on the site's wishes.
    pub(super) fn settle(
        &mut self,
        id: RequestId,
        request: &Request,
        result: Result<Response, Error>,
        now: Now,
    ) {
        let Some(InFlight { mut work, mut log, .. }) = self.in_flight.remove(&id) else { return };
        let name = host_name(request.url());
        log.status = result.as_ref().ok().map(|response| response.status().as_u16());
        if let Ok(response) = &result
            && self.settings.plan.archives()
            && (request.is_for_robots()
                || work.evidence().is_some() && response.raw_body().is_some())
        {
            let records = archive::evidence(
                work.evidence().unwrap_or_default(),
                request,
                response,
                now.of_day,
                &self.settings.plan,
            );
            self.tell(Message::Evidence(records, now.of_day));
        }
        let result = result.map(|response| {
            let is_page = !request.is_for_robots() && !work.is_reply();
            let seen;
            (seen, work.content) = if is_page {
                sight(request.url(), &response, work.render(&self.settings.plan))
            } else {
                (Sight::Nothing, Content::default())
            };
            response.with_sight(seen)
        });
        let mut other = work.is_away().then(Host::default);
        let host = other.as_mut().unwrap_or(&mut self.host);
        let Settled { step, diagnosis, ended, pause, also_paused, wait, .. } =
            self.policy.settle(&mut work.job, host, now, result);

        log.took = ended.since(log.started.into());
        log.pause = pause;
        log.tag = RequestTag { is_probe: work.is_probe() && !log.for_robots, wait }.into();
        self.tell(Message::Sent(other.map(|_| name.into()), log));
        if let Some(pause) = pause {
            for name in [name.into()].into_iter().chain(also_paused) {
                self.tell(Message::Pause(name, ended + pause));
            }
        }
        let asked = work.job.url().as_str();
        self.apply(diagnosis, id, Some(asked).filter(|_| !work.is_probe()), now);
        match step {
            Step::Done(fetched) => self.end_job(work, fetched, !request.is_for_robots(), now),
            step => self.carry_out(work, step, now),
        }
        if request.is_for_robots() || pause.is_some() || wait.is_some() {
            self.tell(Message::State(self.host.to_bytes()));
        }
    }

    /// Passes on the result of a job that has ended, which `was_sent` if its own request ended it.
    pub(super) fn conclude(&mut self, mut work: Work, fetched: Fetched, was_sent: bool, now: Now) {
        if let Source::Reply(ticket) = work.source {
            return self.tell(Message::HookDone(ticket, Ok(Box::new(fetched))));
        }
        match fetched.into_outcome() {
            Outcome::Unreachable(why) if why.is_for_host() => {
                let reason = Reason::HostUnreachable(why.fault().clone());
                self.postpone(work, why.until(), &reason, false);
                self.explain(None, reason);
                self.leave(Release::ParkedUntil(why.until().into()));
            }
            Outcome::Unreachable(why) => {
                let reason = match why.file() {
                    Some(SiteFile::TdmRep) => Reason::TdmrepUnreachable(why.fault().clone()),
                    _ => Reason::RobotsUnreachable(why.fault().clone()),
                };
                self.postpone(work, why.until(), &reason, false);
            }
            Outcome::Deferred(why) => {
                if let Some(fault) = why.fault().filter(|fault| fault.cause == Cause::Gate) {
                    // The next run gets it at once, and this one never.
                    work.job = work.job.resume(0, Timestamp::ZERO);
                    return self.postpone(
                        work,
                        Timestamp::MAX,
                        &Reason::Failed(fault.clone()),
                        false,
                    );
                }
                // A probe is in no queue, so it would be made again at once.
                let must_leave = why.is_for_host() || work.is_probe();
                self.postpone(work, why.until(), &self.waiting(why.until(), why.reason()), false);
                // With so long a delay, every run would stop at the same doubt.
                self.keep_held(|_| why.reason() == WaitReason::CrawlDelay, now);
                if must_leave {
                    self.explain_wait(why.until(), why.reason());
                    self.leave(Release::ParkedUntil(why.until().into()));
                }
            }
            Outcome::Failed(error) if work.is_probe() && !was_sent => {
                self.explain(None, Reason::CannotProbe(error.fault().clone()));
                self.leave(Release::ParkedUntil(Timestamp::MAX.into()));
            }
            outcome => self.record(work, outcome, now),
        }
    }

    /// Passes on a URL of the queue that has ended.
    fn record(&mut self, Work { job, source, content, .. }: Work, outcome: Outcome, now: Now) {
        let at = now.of_day;
        let Source::Queue(mut queued) = source else { return };
        queued.attempts = job.attempts();
        let clean_params = self.host.clean_params(job.url());
        // In a fleet, only the worker that a URL is handed to records its end. An observer hears only of jobs.
        let may_judge = self.settings.term.is_none() && !self.settings.policy.is_observed();
        let rules = self.host.rules(job.url(), now.earliest).filter(|_| may_judge);
        let findings = Findings { content, clean_params, rules };
        match outcome {
            Outcome::Answered(_) if is_for_sitemaps(job.url(), &self.settings.plan) => {
                let named = self.host.sitemaps(job.url()).unwrap_or_default();
                self.finish(Output::sitemaps(queued, job.url(), named, at));
            }
            Outcome::Answered(response) => {
                if let Some(Ok(target)) = response.redirect(job.url()) {
                    let redirect =
                        Redirect { target: target.into(), sets_cookies: response.sets_cookies() };
                    self.tell(Message::Redirected(queued.url.clone(), redirect));
                }
                if findings.content.needs_browser {
                    self.settings.documents.add(job.url(), &response);
                }
                self.process(queued, job.url().clone(), response, findings, now);
            }
            Outcome::Blocked(rule) => {
                let mut output = Output::blocked(queued, &rule, self.policy.purposes(), at);
                output.findings.clean_params = findings.clean_params;
                self.finish(output);
            }
            Outcome::Failed(error) => self.finish(Output::failed(queued, &error, at)),
            Outcome::Unreachable(_) | Outcome::Deferred(_) => {}
        }
    }

    pub(super) fn process(
        &mut self,
        queued: Queued,
        url: Url,
        response: Response,
        findings: Findings,
        now: Now,
    ) {
        self.processing += 1;
        let has_login = self.has_login(&url, now);
        let answer =
            Answer { queued, url, response, at: now.of_day, has_login, findings, shown: None };
        self.actions.push_back(Action::Process(Box::new(answer)));
    }

    /// How the host fails, if it does.
    pub(super) fn trouble(&self) -> Option<Reason> {
        self.host.fault().cloned().map(Reason::of_host)
    }

    fn waiting(&self, until: Timestamp, wait: WaitReason) -> Reason {
        let trouble =
            self.trouble().filter(|_| matches!(wait, WaitReason::Outage | WaitReason::Refusal));
        trouble.unwrap_or(Reason::Waiting { wait, until })
    }

    pub(super) fn explain_wait(&mut self, until: Timestamp, wait: WaitReason) {
        self.explain(Some(wait), self.waiting(until, wait));
    }

    fn explain(&mut self, wait: Option<WaitReason>, reason: Reason) {
        self.has_explained = true;
        self.tell(Message::Explain(Some(Explanation { wait, reason })));
    }

    pub(super) fn finish(&mut self, output: Output) {
        self.supply.may_have_grown();
        self.tell(Message::Output(Box::new(output)));
    }

    /// Gives a URL back to the queue, with the attempts that it has cost.
    pub(super) fn postpone(&mut self, work: Work, until: Timestamp, why: &Reason, awaited: bool) {
        if let Source::Queue(mut queued) = work.source {
            (queued.attempts, queued.not_before) = (work.job.attempts(), until.into());
            self.tell(Message::Postponed(Box::new(Postponed::new(queued, why.stored(), awaited))));
        }
    }
}
