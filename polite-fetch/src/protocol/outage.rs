//! Telling a host's trouble from a page's.
//!
//! Transient failures in a row make a streak, and a long streak backs the host off. A crawl can
//! know more: it holds a doubtful result until the host has answered something else well, and asks
//! again for a recent good page if it must. That request is a probe.

use std::time::Duration;

use host_throttle::Timestamp;
use retry_policy::{Decision, Failure, Reason};

use super::answer::{Class, fault};
use super::diagnosis::{Diagnosis, Doubt};
use super::health::{Health, push_bounded};
use super::host::Host;
use super::job::{Job, Question};
use super::look::Look;
use super::policy::Policy;
use super::spell::{MAX_ASIDES, Meaning};
use super::step::TimeRange;
use crate::{Error, EventKind, Fault, Response, WaitReason};

/// A host that has never answered well is left once its back-off has grown to this.
const HOPELESS: Duration = Duration::from_secs(8);
/// Behind a cache, a host is down once so many URLs have failed in a row.
const MANY: usize = 5;
/// A fetcher that is seldom used must not add old failures to new ones.
const SHORT_STREAK_LASTS: Duration = Duration::from_secs(15 * 60);

impl Policy {
    /// Prepares a host that comes out of a store, in a run that `began` at one time and was last seen
    /// to fetch a page at another.
    ///
    /// A new run tries a failing host afresh. Within a run, a host that was given up is tried again
    /// only if a page has been fetched since, or enough dead hosts would keep it going for ever.
    pub fn resume(
        &self,
        host: &mut Host,
        began: Timestamp,
        last_page: Timestamp,
        now: impl Into<TimeRange>,
    ) {
        let now = now.into();
        host.rewind(now.latest);
        host.forget_unreachable(began);
        host.keep_unreachable(last_page, now.earliest);
        if host.updated < began {
            host.health.login.begin_run();
            if host.health.ends_with_run() {
                host.end_outage();
            }
        }
        if host.pacing.failures() == 0 {
            return;
        }
        if host.updated < began && host.pacing.outage_wait().reason == WaitReason::Refusal {
            // A robots.txt that was refused with all the rest may have rules after all.
            for origin in &mut host.origins {
                origin.file.take_if(|file| matches!(file.status, 401..=403));
            }
        }
        if host.updated < began && host.health.witnesses.is_empty() {
            host.end_outage();
        }
        host.pacing = host.pacing.restart_outage(began);
        let was_given_up = host.health.is_down && self.has_given_up(host, host.updated);
        if was_given_up && began.max(last_page) <= host.updated && self.ready_at(host) <= now.latest
        {
            host.pacing = host.pacing.renew_backoff(now.latest);
        }
    }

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

    fn count_failure(
        &self,
        job: &mut Job,
        host: &mut Host,
        now: Timestamp,
        fault: Fault,
    ) -> Diagnosis {
        let is_stale =
            !host.pacing.keeps_failing() && host.pacing.failing_since() + SHORT_STREAK_LASTS < now;
        if is_stale && !job.has_probes {
            host.end_outage();
        }
        let Host { pacing, health, .. } = host;
        let is_harmless = fault.is_refusal() && job.background.good_copy().is_none();
        if is_harmless && health.is_cached && !health.is_down {
            return Diagnosis::default();
        }
        // Attempts that went on finding the host's limit do not count.
        let is_limited =
            fault.status == Some(429) && pacing.paused_until() <= now && job.has_probes;
        let is_last = || {
            self.decide(job.attempts, Failure::status(429))
                == Decision::GiveUp(Reason::OutOfAttempts)
        };
        if is_limited && is_last() && job.attempts > 1 && health.excuses(job.url.as_str()) {
            job.attempts = 0;
        }
        *pacing = pacing.fail(now, fault.is_refusal());
        health.fault = Some(fault);
        health.may_lose_pages |= !is_harmless;
        health.probed_last = job.is_probe();
        health.cached_pages = 0;
        if job.is_probe() {
            let others = health.witnesses.len().min(1);
            health.witnesses.rotate_right(others);
            health.confirm_outage();
        } else if job.has_probes || job.attempts <= 1 {
            push_bounded(&mut health.suspects, job.url.as_str());
        }
        let can_be_probed = job.has_probes && !job.is_probe();
        health.is_down |= health.is_cached && health.suspects.len() >= MANY;
        let awaits_probe = can_be_probed && !health.witnesses.is_empty();
        if health.is_down || pacing.keeps_failing() && !awaits_probe {
            *pacing = pacing.back_off(&self.settings.pacing, job.sent_at, now);
            let (time, reason) = (pacing.outage_backoff(), pacing.outage_wait().reason);
            health.is_down |= can_be_probed && time >= HOPELESS && health.suspects.len() > 1;
            job.emit(None, || EventKind::Paused { time, reason });
        }
        // If its failures were free, the crawl would bring the host down again without end.
        if can_be_probed && health.blames(job.url.as_str()) {
            return Diagnosis::default();
        }
        if !health.is_down || !job.has_probes {
            job.doubt = Doubt { failure: true, is_harmless, ..Doubt::default() };
            return Diagnosis::default();
        }
        host.go_down()
    }

    /// Takes a spell for an outage.
    pub(super) fn condemn(&self, host: &mut Host, look: Look, now: Timestamp) -> Diagnosis {
        let disowned = host.health.condemn_spell();
        host.pacing = host.pacing.fail(now, false).back_off(&self.settings.pacing, now, now);
        host.health.fault = Some(look.fault(None));
        host.health.probed_last = true;
        host.health.is_down = true;
        Diagnosis { disowned, ..host.go_down() }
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
    /// The failures so far were the host's, and so may the answers before them have been.
    fn go_down(&mut self) -> Diagnosis {
        let health = &mut self.health;
        for url in std::mem::take(&mut health.suspects) {
            if !health.blames(&url) {
                push_bounded(&mut health.forgiven, &url);
            }
        }
        health.login.end_round();
        let mut disowned = health.interrupt_spell();
        if health.fault.as_ref().is_some_and(Fault::is_refusal) {
            disowned.append(&mut self.find_limit());
        }
        Diagnosis { is_down: true, disowned, ..Diagnosis::default() }
    }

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
