//! What the result of a page's request says about its host.
//!
//! This only sorts the results. `outage` counts the failures, `spell` compares the answers, and `login`
//! and `refusals` watch for theirs.

use std::time::Duration;

use host_throttle::Timestamp;

use super::answer::{Class, fault};
use super::diagnosis::{Diagnosis, Doubt};
use super::health::Health;
use super::host::Host;
use super::job::{Job, Question};
use super::look::Look;
use super::policy::Policy;
use super::spell::{MAX_ASIDES, Meaning};
use crate::{Error, EventKind, Response, WaitReason};

impl Policy {
    /// Takes in what a page's result says about its host. It may leave a doubt with the job.
    pub(super) fn assess(
        &self,
        job: &mut Job,
        host: &mut Host,
        now: Timestamp,
        class: Class,
        result: &mut Result<Response, Error>,
    ) -> Diagnosis {
        if let Some(time) = result.as_ref().ok().and_then(Response::time_to_head) {
            let rested = host.pacing.rests_until();
            host.pacing = host.pacing.answered_after(time, now);
            if host.pacing.rests_until() > rested {
                job.emit(None, || EventKind::Paused { time, reason: WaitReason::Rest });
            }
        }
        job.doubt = Doubt::default();
        let mut diagnosis = Diagnosis::default();
        let meaning = match result {
            Ok(response) if job.has_probes && job.gate.is_none() && class != Class::Transient => {
                host.health.interpret(job, response, class, &mut diagnosis)
            }
            _ => Meaning::Plain,
        };
        let response = result.as_ref().ok();
        let refusals = &mut host.health.refusals;
        match (job.question, class, meaning) {
            (Some(Question::Place), ..) => {
                host.health.login.find_place(response.is_some_and(is_login))
            }
            (Some(Question::Refusal), Class::Good | Class::Ordinary, _) => {
                Diagnosis { disowned: host.find_limit(), clears_failures: true, ..diagnosis }
            }
            (Some(Question::Refusal), Class::Refusal | Class::Broken, _) => refusals.stand(),
            // That URL has never been good, so its failure says nothing about the host.
            (Some(Question::Refusal), Class::Transient, _) => refusals.stay_open(),
            (_, Class::Transient, _) => self.count_failure(job, host, now, fault(result)),
            (.., Meaning::Nothing) => diagnosis,
            (.., Meaning::Outage(look)) => {
                host.health.is_down = true;
                let target = response.and_then(|response| response.redirect(&job.url)?.ok());
                self.count_failure(job, host, now, look.fault(target))
            }
            (_, Class::Refusal, _) if job.has_probes => {
                let was_refused =
                    job.background.earlier.is_some_and(|it| matches!(it.status, 401..=403));
                if !was_refused && !job.is_probe() && !job.may_be_limited(refusals.are_limits) {
                    job.note_in(&mut refusals.urls);
                    refusals.has_turned |= job.background.good_copy().is_some();
                }
                self.count_failure(job, host, now, fault(result))
            }
            (Some(_), Class::Good, _) if response.is_some_and(Response::is_from_cache) => {
                host.find_cache(job)
            }
            (None, Class::Good, _)
                if response.is_some_and(|it| host.health.passes_over(job, it)) =>
            {
                diagnosis
            }
            (_, Class::Good, _) => {
                let clears_failures = !self.prepares_test(job, host, now);
                response.inspect(|response| host.recover_with(job, response));
                Diagnosis { clears_failures, ..diagnosis }
            }
            (Some(_), Class::Ordinary | Class::Broken, _) => {
                host.forget_page(job.url.as_str());
                diagnosis
            }
            // Nothing better can be expected of a host that has no good page.
            (_, Class::Ordinary | Class::Refusal, _) if host.health.witnesses.is_empty() => {
                host.end_outage();
                host.health.suspects.clear();
                Diagnosis { clears_failures: true, ..diagnosis }
            }
            // A server in front of a dead application still redirects, so that ends no outage.
            (_, Class::Ordinary | Class::Refusal, _) if !host.health.is_down => {
                host.end_outage();
                diagnosis
            }
            _ => diagnosis,
        }
    }
}

fn is_login(response: &Response) -> bool {
    response.leads_to_login || response.look.and_then(Look::asks_for_password) == Some(true)
}

impl Health {
    /// Whether a page of a refresh says nothing about a host that fails, since a cache still has it.
    /// After many in a row, the host is taken to work.
    fn passes_over(&mut self, job: &Job, response: &Response) -> bool {
        let is_at_stake = self.is_down || self.refusals.has_turned;
        let is_mute =
            is_at_stake && job.background.good_copy().is_some() && response.is_from_cache();
        self.cached_pages = if is_mute { self.cached_pages.saturating_add(1) } else { 0 };
        is_mute && self.cached_pages <= MAX_ASIDES
    }

    /// Gives a crawl's answer its look, and finds what it means beyond its status.
    fn interpret(
        &mut self,
        job: &mut Job,
        response: &mut Response,
        class: Class,
        diagnosis: &mut Diagnosis,
    ) -> Meaning {
        let look = Look::of(job, response);
        response.look = Some(look);
        response.leads_to_login = self.leads_to_login(job, look, response);
        if matches!(job.question, Some(Question::Place | Question::Refusal)) {
            return Meaning::Plain;
        }
        if job.background.has_login {
            self.watch_login(job, look, response);
        }
        match class {
            _ if job.background.has_login && response.leads_to_login => Meaning::Nothing,
            Class::Refusal => Meaning::Plain,
            _ => self.compare(job, look, response, diagnosis),
        }
    }
}

impl Host {
    /// Takes in a good answer.
    fn recover_with(&mut self, job: &Job, response: &Response) {
        let is_as_usual = job.doubt.is_cleared() && !response.is_from_cache();
        for origin in &mut self.origins {
            origin.trust = origin.trust.after_page(self.health.is_down, is_as_usual);
        }
        self.end_outage();
        let health = &mut self.health;
        health.suspects.clear();
        health.culprits.retain(|culprit| culprit.url != job.url.as_str());
        health.excused.retain(|url| url != job.url.as_str());
        // A body that was not read may be too large for a probe.
        if let Some(look) = response.look.filter(|it| it.is_good() && !job.leaves_unread(response))
        {
            let trusted = job.doubt.look.and(job.background.good_copy()).unwrap_or(look);
            health.witnesses.remember(job, trusted, response.size());
        }
        if job.is_probe() {
            self.pacing = self.pacing.with_backoff(Duration::ZERO);
        }
    }

    /// A cache has answered a probe, which shows nothing. Failures that lose no page are believed
    /// all the same, so that a healthy site is not held up.
    fn find_cache(&mut self, probe: &Job) -> Diagnosis {
        if probe.question != Some(Question::Health) {
            return Diagnosis::default();
        }
        if !self.health.may_lose_pages && !self.health.is_down {
            self.end_outage();
            self.health.suspects.clear();
        }
        self.health.is_cached = true;
        // Or a page that has changed would be asked for again with each failure that follows it.
        let clears_looks = self.health.has_lone_answer();
        Diagnosis { clears_harmless: true, clears_looks, ..Diagnosis::default() }
    }
}
