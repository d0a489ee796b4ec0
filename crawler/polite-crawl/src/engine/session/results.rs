//! What a session does with the result of a request, and with a job that has ended.

use std::time::Duration;

use crawl_frontier::{LoggedRequest, Queued, Release};
use polite_fetch::protocol::{Finding, Settled, Step, host_name};
use polite_fetch::{Error, Fetched, Job, Request, Response, Timestamp, WaitReason};

use super::doubts::{self, Doubt};
use super::events::RequestId;
use super::state::{InFlight, Session};
use crate::engine::fetch::Fetch;
use crate::engine::message::{Explanation, Message};
use crate::engine::time::Now;
use crate::page::{Answer, Output};
use crate::tag::RequestTag;
use crate::{Outcome, archive};

impl Session {
    pub(super) fn pause(&mut self, id: RequestId, pause: Duration, now: Now) {
        let hooks = self.hook_jobs.front().filter(|_| self.is_hooks(id)).map(|hook| &hook.job);
        let own = self.in_flight.get(&id).map(|request| &request.fetch.job);
        let Some(job) = own.or(hooks) else { return };
        let until = self.settings.policy.pause_at_head(job, &mut self.host, now.range(), pause);
        self.tell(Message::Pause(job.host().into(), until));
    }

    pub(super) fn settle(
        &mut self,
        id: RequestId,
        request: Request,
        result: Result<Response, Error>,
        now: Now,
    ) {
        let Some(InFlight { mut fetch, log, .. }) = self.in_flight.remove(&id) else { return };
        let (step, finding) = self.take_result(&mut fetch.job, log, &request, result, now);
        match finding {
            Finding::Well => {
                let cleared = self.doubts.take_before(id);
                self.keep(cleared, now);
            }
            Finding::Down => self.queue_doubts_again(now),
            _ => {}
        }
        match step {
            Step::Done(fetched)
                if finding == Finding::Doubtful
                    && fetch.gate.is_none()
                    && can_be_held(&fetched) =>
            {
                let after = RequestId(self.requests_sent);
                self.doubts.push(Doubt { fetch: *fetch, fetched, request, after });
            }
            Step::Done(fetched) => self.conclude(*fetch, fetched, Some(request), now),
            step => self.carry_out(fetch, step, now),
        }
    }

    /// Gives a result to the policy, logs it, and passes on the site's wishes.
    pub(super) fn take_result(
        &mut self,
        job: &mut Job,
        mut log: LoggedRequest,
        request: &Request,
        result: Result<Response, Error>,
        now: Now,
    ) -> (Step, Finding) {
        let other_host = job.other_host().map(String::from);
        log.status = result.as_ref().ok().map(|response| response.status().as_u16());
        if let Ok(response) = &result
            && request.is_for_robots()
            && self.settings.plan.archives()
        {
            self.tell(Message::Evidence(
                archive::evidence(request, response, now.latest),
                now.latest,
            ));
        }
        let policy = &self.settings.policy;
        let Settled { step, ended, pause, also_paused, finding, wait, .. } =
            policy.settle_between(job, &mut self.host, now.range(), result);
        log.took = ended.since(log.started.into());
        log.pause = pause;
        log.tag = RequestTag { is_probe: job.is_probe() && !log.for_robots, wait }.into();
        self.tell(Message::Sent(other_host, log));
        let paused = pause.map(|pause| (host_name(request.url()).into(), ended + pause));
        for (host, until) in paused.into_iter().chain(also_paused) {
            self.tell(Message::Pause(host, until));
        }
        if request.is_for_robots() || pause.is_some() || wait.is_some() {
            self.tell(Message::State(self.host.to_bytes()));
        }
        (step, finding)
    }

    pub(super) fn keep(&mut self, doubts: Vec<Doubt>, now: Now) {
        for Doubt { fetch, fetched, request, .. } in doubts {
            self.conclude(fetch, fetched, Some(request), now);
        }
    }

    fn queue_doubts_again(&mut self, now: Now) {
        for Doubt { mut fetch, .. } in self.doubts.take_all() {
            fetch.job = fetch.job.resume(0, Timestamp::ZERO);
            self.postpone(fetch, now.earliest, self.trouble().unwrap_or_default(), true);
        }
    }

    /// Passes on a URL whose job has ended, with the request that ended it, if one did.
    pub(super) fn conclude(
        &mut self,
        mut fetch: Fetch,
        fetched: Fetched,
        request: Option<Request>,
        now: Now,
    ) {
        use polite_fetch::Outcome::{Answered, Blocked, Deferred, Failed, Unreachable};
        let repeats = fetch.repeats;
        let is_probe = fetch.job.is_probe();
        let has_ended = !matches!(fetched.outcome(), Unreachable(_) | Deferred(_));
        if let Some(gate) = fetch.gate.take_if(|_| has_ended) {
            return self.take_hop(gate, &fetched, repeats);
        }
        match (fetched.into_outcome(), request) {
            (Unreachable(why), _) => {
                self.postpone(fetch, why.until(), why.to_string(), false);
                if why.is_for_host() {
                    self.explain(None, why.to_string());
                    self.leave(Release::ParkedUntil(why.until().into()));
                }
            }
            (Deferred(why), _) => {
                self.postpone(fetch, why.until(), why.to_string(), false);
                // With so long a delay, every run would stop at the same doubt.
                if why.reason() == WaitReason::CrawlDelay {
                    let doubts = self.doubts.take_all();
                    self.keep(doubts, now);
                }
                // A probe is in no queue, so it would be made again at once.
                if why.is_for_host() || is_probe {
                    self.explain_wait(why.until(), why.reason());
                    self.leave(Release::ParkedUntil(why.until().into()));
                }
            }
            (Failed(error), request)
                if is_probe && request.as_ref().is_none_or(Request::is_for_robots) =>
            {
                self.explain(None, format!("its host cannot be probed: {error}"));
                self.leave(Release::ParkedUntil(Timestamp::MAX.into()));
            }
            _ if is_probe => {}
            (Answered(response), Some(request)) => {
                let queued = fetch.into_queued();
                let answer = Answer { queued, request, response, at: now.latest };
                self.take_answer(Box::new(answer), repeats);
            }
            (Answered(_), None) => {
                let Fetch { queued, job, .. } = fetch;
                let named = self.host.sitemaps(job.url()).unwrap_or_default();
                self.finish(Output::sitemaps(queued, job.url(), named, now.latest));
            }
            (Blocked(rule), _) => {
                let stated = self.settings.policy.purposes();
                self.finish(Output::blocked(fetch.into_queued(), &rule, stated, now.latest));
            }
            (Failed(error), _) => {
                self.finish(Output::failed(fetch.into_queued(), &error, now.latest))
            }
        }
    }

    /// How the host fails, if it does.
    pub(super) fn trouble(&self) -> Option<String> {
        let cause = self.host.failure()?;
        Some(match self.settings.policy.wait_reason(&self.host) {
            WaitReason::Refusal => format!("its host refuses us ({cause})"),
            _ => format!("its host is down ({cause})"),
        })
    }

    pub(super) fn explain_wait(&mut self, until: Timestamp, reason: WaitReason) {
        let until = humantime::format_rfc3339_seconds(until.into());
        let text = match (reason, self.trouble()) {
            (WaitReason::Outage | WaitReason::Refusal, Some(trouble)) => trouble,
            (WaitReason::Rest, _) => format!("its host answered slowly, and rests until {until}"),
            (WaitReason::Backoff, _) => format!("its host gets a back-off until {until}"),
            _ => format!("its host's {reason} asks to wait until {until}"),
        };
        self.explain(Some(reason), text);
    }

    fn explain(&mut self, wait: Option<WaitReason>, text: String) {
        self.has_explained = true;
        self.tell(Message::Explain(Some(Explanation { wait, text })));
    }

    pub(super) fn fail(&mut self, queued: Queued, cause: String, now: Now) {
        self.finish(Output::unanswered(queued, Outcome::Failed, cause, now.latest));
    }

    pub(super) fn finish(&mut self, output: Output) {
        self.supply.may_have_grown();
        self.tell(Message::Output(Box::new(output)));
    }

    pub(super) fn postpone(&mut self, fetch: Fetch, until: Timestamp, why: String, awaited: bool) {
        if !fetch.job.is_probe() {
            self.tell(Message::Postponed(Box::new(fetch.postpone(until, why, awaited))));
        }
    }
}

fn can_be_held(fetched: &Fetched) -> bool {
    match fetched.outcome() {
        polite_fetch::Outcome::Answered(response) => response.size() <= doubts::MAX_BYTES,
        other => matches!(other, polite_fetch::Outcome::Failed(_)),
    }
}
