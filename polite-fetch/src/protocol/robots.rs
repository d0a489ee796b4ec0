//! The steps for robots.txt.

use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::Arc;
use std::time::Duration;

use host_throttle::Timestamp;
use http::{HeaderName, Method, header};
use retry_policy::{Decision, Reason};
use robots_rfc9309::{Access, MAX_AGE, MAX_REDIRECTS, Robots};
use url::Url;

use super::host::{ROBOTS_LIMIT, RobotsFile};
use super::job::{Job, Output, Phase};
use super::policy::{Policy, Reading, cause};
use super::{Host, Step};
use crate::{
    Error, ErrorKind, EventKind, Outcome, Request, Response, Unreachable, WaitReason, address,
};

/// How long an unreachable robots.txt is remembered, so that it is not asked once for each URL.
const UNREACHABLE_FOR: Duration = Duration::from_secs(5 * 60);

/// The user means these for pages. A part of robots.txt, or a 304 or 412, would read as "no rules".
const PARTIAL_OR_CONDITIONAL: [HeaderName; 6] = [
    header::RANGE,
    header::IF_RANGE,
    header::IF_MATCH,
    header::IF_NONE_MATCH,
    header::IF_MODIFIED_SINCE,
    header::IF_UNMODIFIED_SINCE,
];

/// The next request on the way to a robots.txt.
#[derive(Clone, Debug)]
pub(super) struct Hop {
    pub(super) url: Url,
    pub(super) hops: u32,
    /// Those that have failed.
    pub(super) attempts: u32,
    pub(super) not_before: Timestamp,
    /// Whether a `Retry-After` set that time.
    pub(super) asked_for: bool,
    /// False once a public host has redirected.
    pub(super) allow_private: bool,
}

/// Where the fetch of a robots.txt stands.
#[derive(Clone, Debug)]
pub(super) enum Progress {
    Next(Hop),
    Known(Arc<RobotsFile>),
    Unreachable {
        since: Timestamp,
        cause: String,
    },
    /// The job may not reach the origin. That says nothing about the origin, so nothing is kept.
    Refused(Error),
}

impl Policy {
    /// The rules for the job's origin, or the step that brings them nearer.
    pub(super) fn robots(
        &self,
        job: &mut Job,
        host: &mut Host,
        now: Timestamp,
    ) -> ControlFlow<Step, Arc<RobotsFile>> {
        let origin = host.origin(&job.url);
        if let Some(file) = origin.file.as_ref().filter(|file| now < file.fetched_at + MAX_AGE) {
            return Continue(Arc::clone(file));
        }
        let hop = match origin.progress.as_deref() {
            _ if origin.claimed => return Break(Step::Busy),
            Some(Progress::Unreachable { since, cause }) if now < *since + UNREACHABLE_FOR => {
                if let Some(expired) = &origin.file {
                    return Continue(Arc::clone(expired));
                }
                let unreachable =
                    Unreachable { cause: cause.clone(), until: *since + UNREACHABLE_FOR };
                return Break(Step::Done(job.end(Outcome::Unreachable(unreachable))));
            }
            Some(Progress::Next(hop)) => hop.clone(),
            _ => {
                let mut url = job.url.clone();
                url.set_query(None);
                url.set_path("/robots.txt");
                Hop {
                    url,
                    hops: 0,
                    attempts: 0,
                    not_before: Timestamp::ZERO,
                    asked_for: false,
                    allow_private: true,
                }
            }
        };
        if now < hop.not_before {
            let reason = if hop.asked_for { WaitReason::RetryAfter } else { WaitReason::Backoff };
            return Break(self.wait(job, now, hop.not_before, reason));
        }
        let step = if address::host_name(&hop.url) == job.host() {
            match host.pacing.acquire_exempt(&self.0.pacing, now) {
                Ok(pacing) => host.pacing = pacing,
                Err(refusal) => return Break(self.not_yet(job, host, now, refusal)),
            }
            let request = self.robots_request(job, &hop);
            job.phase = Phase::Robots(Box::new(hop));
            Step::Send(request)
        } else {
            // Holding the other host could deadlock two hosts that redirect to each other.
            job.phase = Phase::Away(Box::new(hop));
            Step::Continue
        };
        host.origin(&job.url).claimed = true;
        self.hold(host, now);
        Break(step)
    }

    /// A hop to another host respects its pause, and nothing else.
    pub(super) fn ask_other_host(
        &self,
        job: &mut Job,
        hop: Hop,
        other: &Host,
        now: Timestamp,
    ) -> Step {
        let not_before = other.paused_until();
        if now < not_before {
            job.phase =
                Phase::Back(Box::new(Progress::Next(Hop { not_before, asked_for: true, ..hop })));
            return Step::Continue;
        }
        let request = self.robots_request(job, &hop);
        job.phase = Phase::Away(Box::new(hop));
        Step::Send(request)
    }

    fn robots_request(&self, job: &mut Job, hop: &Hop) -> Request {
        job.note(Some(&hop.url), || EventKind::Sent(hop.attempts + 1));
        let trusted = job.trusted && address::keeps_credentials(&job.url, &hop.url);
        let mut request = self.request(job, hop.url.clone(), trusted);
        for name in PARTIAL_OR_CONDITIONAL {
            if request.headers.contains_key(&name) {
                Arc::make_mut(&mut request.headers).remove(name);
            }
        }
        Request {
            method: Method::GET,
            allow_private: request.allow_private && hop.allow_private,
            robots: true,
            follows: true,
            max_body: ROBOTS_LIMIT,
            output: Output::Memory,
            ..request
        }
    }

    /// `host` is the one that answered, which the job `holds` if it is its own.
    pub(super) fn settle_robots(
        &self,
        job: &mut Job,
        hop: Hop,
        host: &mut Host,
        now: Timestamp,
        result: Result<Response, Error>,
        holds: bool,
    ) -> Progress {
        let Reading { signal, failure, asked_for } =
            self.read(job, Some(&hop.url), host, now, &result);
        if holds {
            host.pacing = host.pacing.release_exempt(&self.0.pacing, signal);
        }
        let status = result.as_ref().ok().map(|response| response.status.as_u16());
        let access = Access::after(status);
        let cause = match (self.decide(hop.attempts + 1, failure), &result) {
            (Decision::Retry { after }, _) => {
                job.note(Some(&hop.url), || EventKind::Retrying(after, cause(&result)));
                return Progress::Next(Hop {
                    attempts: hop.attempts + 1,
                    not_before: now + after,
                    asked_for,
                    ..hop
                });
            }
            (_, Err(error)) if error.kind() == ErrorKind::PrivateAddress && hop.hops == 0 => {
                return Progress::Refused(error.clone());
            }
            (_, Ok(response)) if access != Access::Closed => match response.redirect(&hop.url) {
                Some(Ok(url)) if hop.hops < MAX_REDIRECTS => {
                    let allow_private = hop.allow_private && response.is_from_private();
                    match self.check_url(&url, allow_private) {
                        Ok(()) => {
                            return Progress::Next(Hop {
                                url,
                                hops: hop.hops + 1,
                                allow_private,
                                ..hop
                            });
                        }
                        Err(error) => error.to_string(),
                    }
                }
                _ => return Progress::Known(Arc::new(self.compile(response, access, now))),
            },
            (Decision::GiveUp(why @ Reason::WaitTooLong(_)), _) => {
                format!("{}; {why}", cause(&result))
            }
            _ => cause(&result),
        };
        job.note(Some(&hop.url), || EventKind::Unreachable(cause.clone()));
        Progress::Unreachable { since: now, cause }
    }

    fn compile(&self, response: &Response, access: Access, now: Timestamp) -> RobotsFile {
        let body: &[u8] = if access == Access::Obey { &response.body } else { &[] };
        RobotsFile {
            fetched_at: now,
            status: response.status.as_u16(),
            from_private: response.is_from_private(),
            packed: RobotsFile::pack(body),
            rules: Robots::parse(body).for_agent(self.product_token()),
        }
    }

    /// Tells the job's own host what was learnt, and gives up the claim.
    pub(super) fn record(&self, job: &Job, host: &mut Host, progress: Progress) -> Step {
        let origin = host.origin(&job.url);
        origin.claimed = false;
        match progress {
            Progress::Known(file) => {
                origin.file = Some(file);
                origin.progress = None;
                host.update_crawl_delay();
            }
            Progress::Refused(error) => return Step::Done(job.end(Outcome::Failed(error))),
            pending => origin.progress = Some(Box::new(pending)),
        }
        Step::Continue
    }
}
