//! Whether a crawl was polite, from the recorded times of its requests.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::time::Duration;

use crawl_frontier::{LoggedRequest, Outcome, host_of};
use polite_fetch::{Purpose, Purposes, Timestamp};

use super::reader::{Reader, plan};
use crate::page::Details;
use crate::tag::RequestTag;
use crate::{Reason, Result};

/// Workers know their store's clock only this well.
const TOLERANCE: Duration = Duration::from_millis(1);
/// How many of a host's violations are spelt out.
const EXAMPLES: usize = 20;

/// The requests of a crawl, as the sites saw them.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Audit {
    /// Each host that was asked, by name.
    pub hosts: Vec<HostAudit>,
    /// How many requests ended in each status; `None` is no whole answer.
    pub statuses: BTreeMap<Option<u16>, u64>,
    /// How many requests started in each second since the Unix epoch.
    pub timeline: BTreeMap<u64, u64>,
    /// The purposes that the last run stated, and those of earlier runs that still exclude a URL.
    pub purposes: Purposes,
}

/// How one host was treated.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct HostAudit {
    /// Its name.
    pub host: String,
    /// All requests, those for robots.txt too.
    pub requests: u64,
    /// The gaps between its pages, in order of size: from the end of an answer to the next
    /// request, or between starts where several requests were allowed in flight.
    pub gaps: Vec<Duration>,
    /// For each gap that was kept, how much longer it was than the delay owed at that time, in
    /// order of size.
    pub margins: Vec<Duration>,
    /// For each of the other gaps, how much too short it was, in order of size.
    pub shortfalls: Vec<Duration>,
    /// The longest delay that it was owed.
    pub delay: Duration,
    /// The shortest delay that it was owed.
    pub min_delay: Duration,
    /// How many pauses it asked for.
    pub pauses_asked: u64,
    /// How many of those saw no request.
    pub pauses_kept: u64,
    /// How many of its requests were probes, which ask whether a failing host still answers.
    pub probes: u64,
    /// How often it was given more than its usual delay, by the name of the
    /// [reason](polite_fetch::WaitReason).
    pub waits: BTreeMap<String, u64>,
    /// How many of its URLs each line of robots.txt blocked, or each header or meta tag.
    pub blocked: BTreeMap<String, u64>,
    /// How many of those were blocked for each stated purpose.
    pub excluded: BTreeMap<Purpose, u64>,
    /// How many requests came too early, during a pause, or beside too many others.
    pub violations: u64,
    /// The first twenty of those, in words.
    pub examples: Vec<String>,
}

struct Pause {
    from: Timestamp,
    until: Timestamp,
    is_kept: bool,
}

impl HostAudit {
    /// The smallest gap.
    pub fn min_gap(&self) -> Option<Duration> {
        self.gaps.first().copied()
    }

    /// The middle gap.
    pub fn median_gap(&self) -> Option<Duration> {
        self.gaps.get(self.gaps.len().saturating_sub(1) / 2).copied()
    }

    fn of(host: String, mut requests: Vec<LoggedRequest>) -> Self {
        requests.sort_by_key(|request| request.started);
        let mut audit = Self { host, requests: requests.len() as u64, ..Self::default() };
        // The start and end of the page before, and the ends of the pages in flight.
        let mut before = None;
        let mut flying = BinaryHeap::new();
        // The pauses that are not yet over.
        let mut pauses: Vec<Pause> = Vec::new();
        for request in requests {
            let start = Timestamp::from(request.started);
            let end = start + request.took;
            let soon = start + TOLERANCE;
            let mut fault = None;
            if !request.for_robots {
                audit.delay = audit.delay.max(request.delay);
                let gap: Option<Duration> = before.map(|(started, ended)| {
                    start.since(if request.per_host == 1 { ended } else { started })
                });
                match gap {
                    Some(gap) if gap + TOLERANCE < request.delay => {
                        let owed = request.delay;
                        fault = Some(format!("came after {gap:.3?}, where {owed:?} were owed"));
                        audit.shortfalls.push(owed - gap);
                    }
                    Some(gap) => audit.margins.push(gap.saturating_sub(request.delay)),
                    None => audit.min_delay = request.delay,
                }
                audit.min_delay = audit.min_delay.min(request.delay);
                audit.gaps.extend(gap);
                before = Some((start, before.map_or(end, |(_, ended)| ended.max(end))));
                while flying.peek().is_some_and(|Reverse(ended)| *ended <= soon) {
                    flying.pop();
                }
                if flying.len() >= request.per_host as usize {
                    fault = Some(format!("came while {} more were in flight", flying.len()));
                }
                flying.push(Reverse(end));
            }
            audit.pauses_kept += pauses
                .extract_if(.., |pause| pause.until <= soon)
                .filter(|pause| pause.is_kept)
                .count() as u64;
            for Pause { until, is_kept, .. } in
                pauses.iter_mut().filter(|pause| pause.from + TOLERANCE < start)
            {
                *is_kept = false;
                fault = Some(format!("came {:.3?} before the end of a pause", until.since(start)));
            }
            pauses.extend(request.pause.map(|pause| Pause {
                from: end,
                until: end + pause,
                is_kept: true,
            }));
            audit.pauses_asked += u64::from(request.pause.is_some());

            let RequestTag { is_probe, wait } = request.tag.into();
            audit.probes += u64::from(is_probe);
            if let Some(wait) = wait {
                *audit.waits.entry(wait.to_string()).or_default() += 1;
            }

            audit.violations += u64::from(fault.is_some());
            if let Some(fault) = fault.filter(|_| audit.examples.len() < EXAMPLES) {
                let time = humantime::format_rfc3339_millis(start.into());
                audit.examples.push(format!("the request at {time} {fault}"));
            }
        }
        audit.pauses_kept += pauses.iter().filter(|pause| pause.is_kept).count() as u64;
        audit.gaps.sort_unstable();
        audit.margins.sort_unstable();
        audit.shortfalls.sort_unstable();
        audit
    }
}

impl Reader {
    /// Checks the requests of all folders as one crawler's. It takes about 120 bytes of memory for
    /// each request.
    ///
    /// # Errors
    /// If a folder cannot be read.
    pub fn audit(&self) -> Result<Audit> {
        let mut audit = Audit::default();
        let mut requests: BTreeMap<String, Vec<LoggedRequest>> = BTreeMap::new();
        for logged in self.folders.iter().flat_map(|(_, folder)| folder.requests()) {
            let (host, request) = logged?;
            let second = Timestamp::from(request.started).since(Timestamp::ZERO).as_secs();
            *audit.timeline.entry(second).or_default() += 1;
            *audit.statuses.entry(request.status).or_default() += 1;
            requests.entry(host).or_default().push(request);
        }
        audit.hosts =
            requests.into_iter().map(|(host, requests)| HostAudit::of(host, requests)).collect();
        for (_, folder) in &self.folders {
            audit.purposes = audit.purposes | plan(folder)?.purposes();
        }
        for entry in self.entries() {
            let (_, entry) = entry?;
            if entry.outcome == Outcome::Blocked
                && let Ok(place) = audit
                    .hosts
                    .binary_search_by(|audit| audit.host.as_str().cmp(host_of(&entry.url)))
            {
                let rule = match entry.reason.map(Reason::restore) {
                    Some(Reason::Blocked(rule)) => rule.statement(),
                    other => other.map(|reason| reason.to_string()).unwrap_or_default(),
                };
                let host = &mut audit.hosts[place];
                *host.blocked.entry(rule).or_default() += 1;
                let purposes = Details::or_blank(&entry.details)?.reserved.blocked_for;
                purposes.iter().for_each(|purpose| *host.excluded.entry(purpose).or_default() += 1);
                audit.purposes = audit.purposes | purposes;
            }
        }
        Ok(audit)
    }
}
