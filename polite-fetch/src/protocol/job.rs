//! One URL on its way.

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use host_throttle::Signal;
use http::{HeaderMap, HeaderValue, Method};
use percent_encoding::percent_decode_str;
use retry_policy::Failure;
use url::Url;

use super::diagnosis::{Background, Doubt};
use super::gate::{Gate, HopFilter};
use super::origin::{Hop, Progress};
use super::step::Step;
use crate::request::{BodyFilter, Output};
use crate::{
    Blocked, Destination, Event, EventKind, Fault, Fetched, Outcome, Response, SiteFile, Timestamp,
};

/// What a job holds, and so what it must give back.
#[derive(Clone, Debug)]
pub(super) enum Phase {
    /// Nothing.
    Ready,
    /// The host, for the page.
    Page,
    /// The host, while the page's body arrives. Its head gave this signal.
    Body(Signal),
    /// The host and the claim on its robots.txt.
    Robots(Box<Hop>),
    /// The claim, while robots.txt is sought on another host.
    Away(Box<Hop>),
    /// The claim, with news from that other host.
    Back(Box<Progress>),
}

/// Where an attempt stands with its one free repeat of a request that was never processed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Repeat {
    Unused,
    Due,
    Used,
}

/// What a probe is to find out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Question {
    /// Whether failures are the host's.
    Health,
    /// Whether every page has the answer of a spell.
    Spell,
    /// Whether the login still works.
    Login,
    /// Whether the target of a redirect is a login page.
    Place,
    /// Whether a refusal stands.
    Refusal,
}

/// How long a job waits in all.
#[derive(Clone, Copy, Debug)]
pub(super) enum Patience {
    /// It has not begun.
    For(Duration),
    Until(Timestamp),
}

#[derive(Clone, Debug)]
pub(super) struct Payload {
    pub(super) content_type: HeaderValue,
    pub(super) bytes: Bytes,
}

/// A URL to fetch, with its options.
#[derive(Clone, Debug)]
#[must_use]
pub struct Job {
    pub(super) url: Url,
    /// Set by the first redirect.
    pub(super) first_url: Option<Url>,
    pub(super) method: Method,
    pub(super) body: Option<Box<Payload>>,
    /// Whether it may be sent again. `None` leaves that to its method.
    pub(super) repeatable: Option<bool>,
    /// A redirect that would send the body again is the final answer.
    pub(crate) has_single_use_body: bool,
    /// Its result comes before its body, so it keeps the host until it is cancelled.
    pub(crate) keeps_host: bool,
    pub(super) headers: Option<Box<HeaderMap>>,
    /// Its `Cookie` header does not replace the fetcher's.
    pub(super) adds_cookies: bool,
    pub(super) destination: Option<Destination>,
    pub(super) credentials: Option<HeaderValue>,
    /// Whether the user's headers and credentials are meant for this origin.
    pub(super) trusted: bool,
    pub(super) allow_private: bool,
    pub(super) follows: bool,
    /// Its driver queues the target of a redirect as a URL of its own.
    pub(super) queues_redirects: bool,
    pub(super) hop_filter: Option<HopFilter>,
    /// Set while it asks for a hop behind its own redirect.
    pub(super) gate: Option<Box<Gate>>,
    /// How often it has asked again with new cookies.
    pub(super) gate_repeats: u8,
    pub(super) keep_raw: bool,
    pub(super) body_filter: Option<BodyFilter>,
    pub(super) sits_out_outages: bool,
    pub(super) robots_only: bool,
    /// The file that it is fetching, while it has the claim on one.
    pub(super) site_file: SiteFile,
    pub(super) max_body: Option<u64>,
    pub(crate) output: Output,
    pub(super) hops: u32,
    /// One of its redirects has set a cookie.
    pub(super) was_sent_cookies: bool,
    /// Whether the jar has the cookies of the answer to its request. Its clones share this.
    #[cfg(feature = "cookies")]
    pub(super) cookies_taken: Option<Arc<std::sync::atomic::AtomicBool>>,
    pub(super) attempts: u32,
    /// The next request continues the attempt, as a redirect hop does.
    pub(super) mid_attempt: bool,
    pub(super) repeat: Repeat,
    pub(super) not_before: Timestamp,
    pub(super) phase: Phase,
    pub(super) has_probes: bool,
    pub(super) background: Background,
    /// Set if it is a probe.
    pub(super) question: Option<Question>,
    /// About its last result.
    pub(super) doubt: Doubt,
    /// Those of its request in flight.
    pub(super) sent_headers: Option<Arc<HeaderMap>>,
    /// Its next wait is the one before a retry.
    pub(crate) is_retrying: bool,
    /// When it last acquired its host.
    pub(super) sent_at: Timestamp,
    /// That request neither waited for the interval nor starts one.
    pub(super) is_exempt: bool,
    /// Its request could go, if its driver had the host's [turn](super::Turn).
    pub(crate) wants_turn: bool,
    /// It has said that it waits for another fetcher.
    pub(super) is_in_line: bool,
    pub(super) patience: Patience,
    /// Its host's count of recoveries when it last acquired something.
    pub(super) recoveries: u64,
    /// Decisions not yet reported; `None` if nobody listens.
    pub(super) events: Option<Vec<Event>>,
    /// Its driver reports them, once it knows that a step stands.
    pub(crate) holds_events: bool,
}

impl Job {
    /// A request for a URL that the user gave. Credentials in it become basic authentication. It is
    /// retried only if its method is idempotent.
    pub fn new(method: Method, mut url: Url) -> Self {
        let credentials = basic_authentication(&url);
        scrapekit_wire::strip(&mut url);
        Self {
            url,
            first_url: None,
            method,
            body: None,
            repeatable: None,
            has_single_use_body: false,
            keeps_host: false,
            headers: None,
            adds_cookies: false,
            destination: None,
            credentials,
            trusted: true,
            allow_private: true,
            follows: true,
            queues_redirects: false,
            hop_filter: None,
            gate: None,
            gate_repeats: 0,
            keep_raw: false,
            body_filter: None,
            sits_out_outages: true,
            robots_only: false,
            site_file: SiteFile::Robots,
            max_body: None,
            output: Output::Memory,
            hops: 0,
            was_sent_cookies: false,
            #[cfg(feature = "cookies")]
            cookies_taken: None,
            attempts: 0,
            mid_attempt: false,
            repeat: Repeat::Unused,
            not_before: Timestamp::ZERO,
            phase: Phase::Ready,
            has_probes: false,
            background: Background::default(),
            question: None,
            doubt: Doubt::default(),
            sent_headers: None,
            is_retrying: false,
            sent_at: Timestamp::ZERO,
            is_exempt: false,
            wants_turn: false,
            is_in_line: false,
            patience: Patience::Until(Timestamp::MAX),
            recoveries: 0,
            events: None,
            holds_events: false,
        }
    }

    /// A GET.
    pub fn get(url: Url) -> Self {
        Self::new(Method::GET, url)
    }

    /// A HEAD.
    pub fn head(url: Url) -> Self {
        Self::new(Method::HEAD, url)
    }

    /// The URL it has reached.
    pub fn url(&self) -> &Url {
        &self.url
    }

    /// Whether it is a [probe](super::Policy::inquire).
    pub fn is_probe(&self) -> bool {
        self.question.is_some()
    }

    /// Whether it knows something that [`resume`](Self::resume) would lose, so that its driver should
    /// keep it while it waits: it is at a cookie gate, or is about to repeat an
    /// [unprocessed](crate::Error::unprocessed) request.
    pub fn is_midway(&self) -> bool {
        self.repeat == Repeat::Due || self.gate.is_some() || self.gate_repeats > 0
    }

    /// How many attempts it has made.
    pub fn attempts(&self) -> u32 {
        self.attempts
    }

    /// The host that the next step is about. Its robots.txt can lead a job to another for a while.
    pub fn host(&self) -> &str {
        scrapekit_wire::host_name(self.asked_url())
    }

    /// The URL of its next request, or of the one in flight. That may be on the way to robots.txt.
    pub(super) fn asked_url(&self) -> &Url {
        match &self.phase {
            Phase::Robots(hop) | Phase::Away(hop) => &hop.url,
            _ => &self.url,
        }
    }

    /// Whether it holds a host or a claim, and so must go on or be
    /// [cancelled](super::Policy::cancel).
    pub fn is_holding(&self) -> bool {
        !matches!(self.phase, Phase::Ready)
    }

    /// Starts the count of its [patience](Self::patience), unless that runs already.
    pub(crate) fn begin(&mut self, now: impl FnOnce() -> Timestamp) {
        if let Patience::For(time) = self.patience {
            self.patience = Patience::Until(now() + time);
        }
    }

    pub(crate) fn has_endless_patience(&self) -> bool {
        self.would_wait_until(Timestamp::MAX)
    }

    pub(super) fn would_wait_until(&self, time: Timestamp) -> bool {
        !matches!(self.patience, Patience::Until(end) if end < time)
    }

    /// Whether its request in flight is for a robots.txt that starts no interval.
    pub(crate) fn is_asking_for_free(&self) -> bool {
        self.is_exempt && matches!(self.phase, Phase::Robots(_))
    }

    pub(crate) fn redirects(&self) -> u32 {
        self.hops
    }

    pub(crate) fn is_trusted(&self) -> bool {
        self.trusted
    }

    /// A failure as it counts for this job, which may not be one to send again.
    pub(super) fn own(&self, failure: Failure) -> Failure {
        match self.repeatable {
            _ if self.is_probe() => Failure::permanent(),
            Some(true) => failure,
            Some(false) => Failure::permanent(),
            None => failure.with_method(self.method.as_str()),
        }
    }

    /// Whether a refusal of its request is taken for a 429, given that its host's `are_limits`.
    pub(super) fn may_be_limited(&self, are_limits: bool) -> bool {
        are_limits && self.attempts == 1 && !self.is_probe()
    }

    pub(super) fn leaves_unread(&self, response: &Response) -> bool {
        self.body_filter.is_some_and(|filter| filter.refuses(response.status, &response.headers))
    }

    pub(super) fn take_phase(&mut self) -> Phase {
        std::mem::replace(&mut self.phase, Phase::Ready)
    }

    /// Whether its request in flight was allowed to go to a private address.
    pub(super) fn may_reach_private(&self) -> bool {
        match &self.phase {
            Phase::Robots(hop) | Phase::Away(hop) => self.allow_private && hop.allow_private,
            _ => self.allow_private,
        }
    }

    pub(super) fn start_attempt(&mut self) {
        let attempt = self.attempts.saturating_add(u32::from(!self.mid_attempt));
        self.attempts = attempt;
        self.repeat = match self.repeat {
            Repeat::Due | Repeat::Used if self.mid_attempt => Repeat::Used,
            _ => Repeat::Unused,
        };
        self.mid_attempt = false;
        self.phase = Phase::Page;
        let is_probe = self.is_probe();
        self.emit(None, || if is_probe { EventKind::Probing } else { EventKind::Sent(attempt) });
    }

    /// Records a decision about `url`, or else about the job's own.
    pub(super) fn emit(&mut self, url: Option<&Url>, kind: impl FnOnce() -> EventKind) {
        if let Some(events) = &mut self.events {
            events.push(Event { url: url.unwrap_or(&self.url).clone(), kind: kind() });
        }
    }

    pub(super) fn will_retry(
        &mut self,
        url: Option<&Url>,
        time: Duration,
        why: impl Fn() -> Fault,
    ) {
        self.is_retrying = true;
        self.emit(url, || EventKind::Retrying { time, fault: why() });
    }

    pub(super) fn block(&mut self, blocked: Blocked) -> Step {
        self.emit(None, || EventKind::Blocked(blocked.clone()));
        self.done(Outcome::Blocked(blocked))
    }

    pub(crate) fn done(&self, outcome: Outcome) -> Step {
        let url = self.first_url.as_ref().map(|url| url.as_str().into());
        let final_url = self.url.as_str().into();
        Step::Done(Fetched { url, final_url, attempts: self.attempts, outcome })
    }
}

pub(super) fn basic_authentication(url: &Url) -> Option<HeaderValue> {
    if url.username().is_empty() && url.password().is_none() {
        return None;
    }
    let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
    let encoded = BASE64_STANDARD.encode(percent_decode_str(&pair).collect::<Vec<u8>>());
    let mut value: HeaderValue = format!("Basic {encoded}").try_into().ok()?;
    value.set_sensitive(true);
    Some(value)
}
