//! The steps for robots.txt, which are those for `tdmrep.json` too.

use std::sync::Arc;

use host_throttle::Timestamp;
use http::{HeaderName, Method, header};
use retry_policy::{Decision, Reason};
use robots_rfc9309::{Access, MAX_REDIRECTS, Robots};

use super::answer::{Reading, fault};
use super::host::Host;
use super::job::{Job, Phase};
use super::origin::{Hop, Progress, ROBOTS_LIMIT, RobotsFile};
use super::policy::Policy;
use super::step::{Step, TimeRange};
use super::waiting::still_holds;
use crate::consent::Intention;
use crate::request::Output;
use crate::{
    Cause, Error, ErrorKind, EventKind, Fault, Outcome, Permissions, Request, Response, SiteFile,
    WaitReason,
};

/// The user means these for pages. A part of robots.txt, or a 304 or 412, would read as "no rules".
const PARTIAL_OR_CONDITIONAL: [HeaderName; 6] = [
    header::RANGE,
    header::IF_RANGE,
    header::IF_MATCH,
    header::IF_NONE_MATCH,
    header::IF_MODIFIED_SINCE,
    header::IF_UNMODIFIED_SINCE,
];

impl Policy {
    /// The step that brings the job's robots.txt nearer. Only that of the host's first origin can
    /// be exempt from the interval.
    pub(super) fn ask_for_file(
        &self,
        job: &mut Job,
        kind: SiteFile,
        host: &mut Host,
        time: TimeRange,
    ) -> Step {
        let now = time.earliest;
        job.site_file = kind;
        let origin = host.origin(&job.url, kind);
        let hop = match origin.progress.as_deref() {
            _ if origin.claimed => return Step::Busy,
            Some(Progress::Next(hop)) => hop.clone(),
            _ => Hop::first(&job.url, kind),
        };
        if now < hop.not_before {
            let reason = if hop.asked_for { WaitReason::RetryAfter } else { WaitReason::Backoff };
            return self.wait(job, host, now, hop.not_before, reason);
        }
        let step = if scrapekit_wire::host_name(&hop.url) == job.host() {
            if let Some(wait) = self.acquire(job, host, time, host.is_exempt(&job.url, kind)) {
                return wait;
            }
            let request = self.robots_request(job, &hop);
            job.phase = Phase::Robots(Box::new(hop));
            self.send(job, request, now)
        } else {
            // Holding the other host could deadlock two hosts that redirect to each other.
            self.hold(job, host, host.pacing, now);
            job.phase = Phase::Away(Box::new(hop));
            Step::Continue
        };
        host.origin(&job.url, kind).claimed = true;
        step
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
        self.send(job, request, now)
    }

    fn robots_request(&self, job: &mut Job, hop: &Hop) -> Request {
        job.emit(Some(&hop.url), || EventKind::Sent(hop.attempts + 1));
        let trusted = job.trusted && scrapekit_wire::keeps_credentials(&job.url, &hop.url);
        let mut request = self.request(job, hop.url.clone(), trusted);
        for name in PARTIAL_OR_CONDITIONAL {
            if request.wire.headers.contains_key(&name) {
                Arc::make_mut(&mut request.wire.headers).remove(name);
            }
        }
        request.wire.method = Method::GET;
        request.wire.allow_private &= hop.allow_private;
        request.wire.new_connection |= hop.is_repeat;
        Request {
            site_file: Some(job.site_file),
            follows: true,
            max_body: ROBOTS_LIMIT,
            body_filter: None,
            intention: Intention::default(),
            output: Output::Memory,
            ..request
        }
    }

    pub(super) fn settle_robots(
        &self,
        job: &mut Job,
        hop: Hop,
        host: &mut Host,
        now: Timestamp,
        result: &Result<Response, Error>,
    ) -> Step {
        let reading = self.read(job, Some(&hop.url), host, now, result);
        self.release(job, host, now, reading.signal);
        if let Some(progress) = self.repeat_hop(job, &hop, host, now, result) {
            return self.record(job, host, progress);
        }
        let progress = self.progress_after(job, hop, reading, now, result);
        self.record(job, host, progress)
    }

    /// The job does not hold the other host. It takes what it has learnt back to its own.
    pub(super) fn settle_other_host(
        &self,
        job: &mut Job,
        hop: Hop,
        other: &mut Host,
        now: Timestamp,
        result: &Result<Response, Error>,
    ) -> Step {
        let reading = self.read(job, Some(&hop.url), other, now, result);
        let repeat = self.repeat_hop(job, &hop, other, now, result);
        let progress =
            repeat.unwrap_or_else(|| self.progress_after(job, hop, reading, now, result));
        job.phase = Phase::Back(Box::new(progress));
        Step::Continue
    }

    fn progress_after(
        &self,
        job: &mut Job,
        hop: Hop,
        Reading { failure, wait, .. }: Reading,
        now: Timestamp,
        result: &Result<Response, Error>,
    ) -> Progress {
        let status = result.as_ref().ok().map(|response| response.status.as_u16());
        let access = Access::after(status);
        let hop = Hop { is_repeat: false, ..hop };
        let fault = match (self.decide(hop.attempts + 1, failure), result) {
            (Decision::Retry { after }, _)
                if wait.is_some() || job.would_wait_until(now + after) =>
            {
                job.will_retry(Some(&hop.url), after, || fault(result));
                return Progress::Next(Hop {
                    attempts: hop.attempts + 1,
                    not_before: now + after,
                    asked_for: wait.is_some(),
                    ..hop
                });
            }
            (_, Err(error)) if error.kind() == ErrorKind::PrivateAddress && hop.hops == 0 => {
                return Progress::Refused(error.clone());
            }
            (_, Ok(response)) if access != Access::Closed => match response.redirect(&hop.url) {
                Some(Ok(url)) if hop.hops < MAX_REDIRECTS => {
                    let allow_private = response.may_lead_to_private();
                    match self.check_url(&url, allow_private) {
                        Ok(()) => {
                            return Progress::Next(Hop {
                                url,
                                hops: hop.hops + 1,
                                not_before: wait.map_or(hop.not_before, |wait| now + wait),
                                asked_for: wait.is_some(),
                                allow_private,
                                ..hop
                            });
                        }
                        Err(error) => error.fault().clone(),
                    }
                }
                // The start of a robots.txt can be obeyed, but not that of a JSON list.
                _ if job.site_file == SiteFile::TdmRep
                    && response.size >= ROBOTS_LIMIT
                    && response.body.trim_ascii_start().starts_with(b"[") =>
                {
                    Fault::new(Cause::TooLarge, "it has over 4 MiB")
                }
                _ => {
                    return Progress::Known(Arc::new(self.compile(
                        job.site_file,
                        response,
                        access,
                        now,
                    )));
                }
            },
            (Decision::GiveUp(why @ Reason::WaitTooLong(_)), _) => {
                let fault = fault(result);
                let message = format!("{fault}; {why}");
                Fault { cause: Cause::Wait(WaitReason::RetryAfter), message, ..fault }
            }
            _ => fault(result),
        };
        let fault = if hop.hops > 0 { behind_redirect(fault) } else { fault };
        job.emit(Some(&hop.url), || EventKind::Unreachable(fault.clone()));
        Progress::Unreachable { since: now, fault }
    }

    fn compile(
        &self,
        kind: SiteFile,
        response: &Response,
        access: Access,
        now: Timestamp,
    ) -> RobotsFile {
        let body: &[u8] = if access == Access::Obey { &response.body } else { &[] };
        RobotsFile {
            fetched_at: now,
            status: response.status.as_u16(),
            from_private: response.may_lead_to_private(),
            packed: RobotsFile::pack(body).into(),
            permissions: self.permissions(kind, body),
        }
    }

    pub(super) fn permissions(&self, kind: SiteFile, body: &[u8]) -> Permissions {
        match kind {
            SiteFile::Robots => Permissions::new(&Robots::parse(body), self.product_token()),
            SiteFile::TdmRep => Permissions::of_tdmrep(body),
        }
    }

    /// Tells the job's own host what was learnt, and gives up the claim.
    pub(super) fn record(&self, job: &Job, host: &mut Host, progress: Progress) -> Step {
        let is_late = !still_holds(job, host);
        self.unclaim(job, host);
        let origin = host.origin(&job.url, job.site_file);
        match progress {
            Progress::Known(file) => {
                origin.learn(file);
                host.update_crawl_delay();
            }
            Progress::Refused(error) => return job.done(Outcome::Failed(error)),
            // Another job has taken the fetch over.
            _ if is_late => {}
            pending => origin.progress = Some(Box::new(pending)),
        }
        Step::Continue
    }
}

/// The site has answered, so a server that cannot be had further on says nothing about its pages.
fn behind_redirect(fault: Fault) -> Fault {
    use Cause::{ConnectionRefused, InvalidUrl, Tls, UnknownHost, UnknownIssuer};
    match fault.cause {
        UnknownHost | ConnectionRefused | Tls | UnknownIssuer | InvalidUrl => {
            Fault::new(Cause::RobotsUnreachable, format!("after a redirect, {fault}"))
        }
        _ => fault,
    }
}
