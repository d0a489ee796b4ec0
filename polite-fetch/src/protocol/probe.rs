//! When to ask again for a page that answered well, to see whether its host still does.

use host_throttle::Timestamp;
use url::Url;

use super::host::Host;
use super::job::Job;
use super::origin::Standing;
use super::policy::Policy;
use super::step::Step;
use crate::{Fetched, Outcome};

const MAX_HELD: usize = 8;
/// The most bytes of bodies to hold. A larger answer is no server's error page.
pub(super) const MAX_HELD_BYTES: u64 = 512 << 10;

/// What a driver has in hand for one host.
#[derive(Clone, Copy, Debug, Default)]
pub struct Backlog {
    /// How many [doubtful](super::Diagnosis::Doubtful) results it holds.
    pub held: usize,
    /// The size of their bodies.
    pub held_bytes: u64,
    /// It has URLs to ask for.
    pub has_urls: bool,
    /// It would give the host back now, but for those results.
    pub wants_to_leave: bool,
}

impl Policy {
    /// The probe to send before any other request, if one is needed and a page is known for it. Only
    /// jobs [with probes](Job::with_probes) leave such pages. Its result is only a diagnosis.
    pub fn probe(&self, host: &mut Host, backlog: Backlog, now: Timestamp) -> Option<Job> {
        let is_full = backlog.held >= MAX_HELD || backlog.held_bytes > MAX_HELD_BYTES;
        let must_decide = backlog.held > 0 && (is_full || backlog.wants_to_leave);
        // During an outage probes take turns with the queue, since the good pages may have broken.
        let is_due = if host.health.is_down {
            !host.health.probed_last
        } else {
            host.pacing.keeps_failing()
        };
        if !(must_decide || is_due && backlog.has_urls) {
            return None;
        }
        loop {
            let page = host.health.good_pages.last()?.clone();
            let allowed = Url::parse(&page.url).ok().filter(|url| {
                match host.find(url).map(|origin| origin.standing(now)) {
                    Some(Standing::Rules(robots)) => robots.forbids(url, self.purposes()).is_none(),
                    Some(Standing::Unreachable(_)) => false,
                    _ => self.check_url(url, page.allow_private).is_ok(),
                }
            });
            let Some(url) = allowed else {
                host.forget_page(&page.url);
                continue;
            };
            let job = Job::get(url).allow_private(page.allow_private).follow_redirects(false);
            return Some(Job { is_probe: true, ..job.with_probes().discard_body() });
        }
    }
}

impl Host {
    /// Without a page to probe, an outage can no longer be confirmed.
    pub(super) fn forget_page(&mut self, url: &str) {
        self.health.good_pages.retain(|page| page.url != url);
        if self.health.good_pages.is_empty() {
            self.end_outage();
        }
    }
}

impl Job {
    /// Whether `step` is a result that its driver can hold until the host has been probed.
    pub(super) fn can_be_held(&self, step: &Step) -> bool {
        let is_small = match step {
            Step::Done(Fetched { outcome: Outcome::Failed(_), .. }) => true,
            other => other.response().is_some_and(|response| response.size <= MAX_HELD_BYTES),
        };
        is_small && self.has_probes && self.gate.is_none()
    }
}
