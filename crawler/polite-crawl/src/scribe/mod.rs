//! The one thread that talks to the stores. In rounds, it takes the tenants' notes, writes them as
//! a group, and hands out URLs and hosts.

mod admission;
mod budget;
mod fleet;
mod start;
mod stores;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, PoisonError};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use crawl_frontier::{Frontier, Lease, Outlook, Release, Renewal, Report};
use foldhash::HashMap;
use polite_fetch::{Clock, SystemClock, Timestamp};
use tokio::sync::mpsc;

use crate::crawl::Setup;
use crate::error::damaged;
use crate::inbox::{Grant, Inbox, Note};
use crate::tenant::{Context, Tenant};
use crate::visit::Finished;
use crate::{End, Error, Progress, Result, Summary};
use admission::Admission;
use budget::Budget;
use stores::Stores;

/// The longest time between rounds, and so the rate at which an idle worker polls.
const TICK: Duration = Duration::from_millis(50);
/// With a tick, this bounds the work that a kill can undo.
const COMMIT_EVERY: Duration = Duration::from_millis(100);
/// The folder's note on whether a refresh is under way.
const REFRESHING: &str = "refreshing";

/// The scribe's side of a lease.
struct Tenancy {
    /// Without its URLs and its state.
    lease: Lease,
    grants: mpsc::UnboundedSender<Grant>,
    /// The URLs that the tenant holds.
    lent: u64,
    renewed: Instant,
}

/// URLs on their way to a tenant, or a mere renewal.
struct Delivery {
    tenant: u64,
    grant: Grant,
}

struct Scribe {
    context: Arc<Context>,
    runtime: tokio::runtime::Handle,
    stores: Stores,
    admission: Admission,
    budget: Budget,
    watches_depth: bool,
    /// The term of a lease, if leases can lapse.
    term: Option<Duration>,
    began: Timestamp,
    tenants: HashMap<u64, Tenancy>,
    next_id: u64,
    clock_read: Option<Instant>,
}

pub(crate) fn run(
    setup: Setup,
    inbox: Arc<Inbox>,
    runtime: tokio::runtime::Handle,
) -> Result<Summary> {
    let started = Instant::now();
    let max_time = setup.max_time;
    let mut scribe = Scribe::start(setup, Arc::clone(&inbox), runtime)?;
    let mut patience = Duration::ZERO;
    let mut timed_out = false;
    let mut quiet_since = None;
    let (end, outlook) = loop {
        if !inbox.is_stopping() && max_time.is_some_and(|limit| started.elapsed() >= limit) {
            timed_out = true;
            inbox.stop();
        }
        let (outlook, has_room) = scribe.round(inbox.collect(patience))?;
        let can_lease = has_room && !inbox.is_stopping() && scribe.free_slots() > 0;
        let due_in =
            outlook.next_due.map(|due| Timestamp::from(due).since(scribe.context.clock.earliest()));
        patience = due_in
            .filter(|_| can_lease)
            .map_or(TICK, |wait| wait.clamp(Duration::from_millis(1), TICK));

        let quiet = scribe.tenants.is_empty()
            && outlook.leased == 0
            && (!has_room || !scribe.waits_for(&outlook));
        if scribe.tenants.is_empty() && inbox.is_stopping() {
            break (if timed_out { End::TimeLimit } else { End::Stopped }, outlook);
        } else if !quiet {
            quiet_since = None;
        // A scan of a shared frontier is not atomic, so a later one must agree.
        } else if scribe.term.is_none()
            || quiet_since.get_or_insert_with(Instant::now).elapsed() >= 2 * TICK
        {
            break (
                if has_room || outlook.counts.queued == 0 { End::Finished } else { End::PageLimit },
                outlook,
            );
        }
    };
    scribe.budget.reserve(&mut scribe.stores, 0)?;
    if end == End::Finished {
        scribe.stores.folder.keep_note(REFRESHING, "no", true)?;
    }
    scribe.stores.commit()?;
    Ok(Summary {
        end,
        counts: outlook.counts,
        pages: scribe.budget.spent,
        elapsed: started.elapsed(),
    })
}

impl Scribe {
    fn free_slots(&self) -> usize {
        self.context.fetcher.concurrency().saturating_sub(self.tenants.len())
    }

    /// An earlier run, or another worker, may have agreed to a longer wait than this one does.
    fn waits_for(&self, outlook: &Outlook) -> bool {
        let longest = self.context.fetcher.policy().longest_wait();
        outlook.awaited.as_ref().is_some_and(|(_, due)| {
            Timestamp::from(*due).since(self.context.clock.latest()) <= longest.saturating_add(TICK)
        })
    }

    /// Returns the outlook, and whether the page limit leaves room.
    fn round(&mut self, notes: Vec<(u64, Note)>) -> Result<(Outlook, bool)> {
        self.read_clock()?;
        let mut reports = HashMap::default();
        let mut urgent = false;
        for (tenant, note) in notes {
            urgent |= matches!(note, Note::State(..) | Note::Pause(..));
            self.take_note(tenant, note, &mut reports)?;
        }
        let mut deliveries = self.report(reports)?;
        self.admission.catch_up(&mut self.stores)?;

        let mut outlook = self.stores.frontier(|frontier| frontier.outlook())?;
        let now = self.context.clock.latest();
        let is_due = outlook.next_due.is_some_and(|due| due <= now.into());
        let has_room = self.budget.has_room(&mut self.stores)?;
        self.context.inbox.crowded.store(is_due && self.free_slots() == 0, Relaxed);
        let mut arrivals = Vec::new();
        if is_due && has_room && self.free_slots() > 0 && !self.context.inbox.is_stopping() {
            arrivals = self.lease(&mut deliveries)?;
        }
        self.apply_limits(&mut deliveries)?;

        // A lease is on disk before its first request, so that a restart knows whom to wait for.
        let must_commit = self.term.is_none() && (urgent || !arrivals.is_empty());
        for Delivery { tenant, mut grant } in deliveries {
            // A shared queue cannot be narrowed at the start, so its URLs are judged as they come.
            if let Some(urls) = grant.urls.as_mut().filter(|_| self.term.is_some()) {
                grant.unwanted = self.admission.take_unwanted(urls);
            }
            self.tenants.get(&tenant).map(|tenancy| tenancy.grants.send(grant));
        }
        if must_commit || self.stores.committed.elapsed() >= COMMIT_EVERY {
            self.stores.commit()?;
        }
        arrivals.into_iter().for_each(|tenant| drop(self.runtime.spawn(tenant.run())));

        outlook.counts.skipped = self.stores.folder.counts().skipped;
        let waiting_for =
            outlook.awaited.clone().map(|(host, due)| (host, Timestamp::from(due).since(now)));
        *self.context.inbox.progress.lock().unwrap_or_else(PoisonError::into_inner) = Progress {
            counts: outlook.counts,
            pages: self.budget.spent,
            hosts: self.tenants.len(),
            waiting_for,
            outage: None,
        };
        Ok((outlook, has_room))
    }

    fn read_clock(&mut self) -> Result<()> {
        if self.term.is_none() || self.clock_read.is_some_and(|read| read.elapsed() < TICK) {
            return Ok(());
        }
        let (asked, time) =
            self.stores.frontier(|frontier| Ok((SystemClock.now(), frontier.now()?)))?;
        self.context.clock.observe(asked, time.into());
        self.clock_read = Some(Instant::now());
        Ok(())
    }

    fn take_note(
        &mut self,
        tenant: u64,
        note: Note,
        reports: &mut HashMap<u64, Report>,
    ) -> Result<()> {
        let Some(tenancy) = self.tenants.get_mut(&tenant) else { return Ok(()) };
        let report = reports.entry(tenant).or_insert_with(|| Report::new(&tenancy.lease));
        let mut returned = 0;
        match note {
            Note::Finished(mut finished, _room) => {
                finished.visit.links = std::mem::take(&mut finished.links).unpack();
                if self.watches_depth {
                    take_shorter_path(&mut finished, &mut self.stores)?;
                }
                self.admission.judge(&mut finished.visit);
                let pages: u64 = finished.visit.outcome.is_page().into();
                self.budget.spent += pages;
                tenancy.lease.pages += pages;
                returned = 1;
                report.visits.push(self.stores.keep(*finished)?);
            }
            Note::Postponed(postponed) => {
                returned = 1;
                report.postponed.push(*postponed);
            }
            Note::Sent(request) => self.stores.folder.log(&tenancy.lease.host, &request)?,
            Note::State(state, paused_until) => {
                (report.state, report.paused_until) = (Some(state), paused_until)
            }
            Note::Want(urls) => {
                report.want = self.budget.fair_share(urls, self.context.fetcher.concurrency())
            }
            Note::Release(release) => {
                let is_full =
                    self.budget.host_limit.is_some_and(|limit| tenancy.lease.pages >= limit);
                report.release = Some(if is_full {
                    Release::ParkedUntil(Timestamp::MAX.into())
                } else {
                    release
                });
                returned = tenancy.lent;
            }
            Note::SentAway(host, request) => self.stores.folder.log(&host, &request)?,
            Note::Pause(host, until) => {
                self.stores.frontier(|frontier| frontier.pause(&host, until))?;
                // If the host is one of ours, its tenant hears of the pause in this round.
                if let Some((id, tenancy)) =
                    self.tenants.iter().find(|(_, tenancy)| tenancy.lease.host == host)
                {
                    reports.entry(*id).or_insert_with(|| Report::new(&tenancy.lease));
                }
                return Ok(());
            }
            Note::AskPause(host, answer) => {
                let stored = self.stores.frontier(|frontier| frontier.pause(&host, UNIX_EPOCH))?;
                let unreported = reports
                    .values()
                    .filter(|report| report.host == host)
                    .map(|report| report.paused_until);
                // The tenant is gone only if its runtime is.
                let _ = answer.send(unreported.fold(stored, SystemTime::max));
                return Ok(());
            }
            Note::Vanished => return Err(Error::CutOff),
        }
        tenancy.lent = tenancy.lent.saturating_sub(returned);
        self.budget.lent = self.budget.lent.saturating_sub(returned);
        Ok(())
    }

    /// Gives the reports to the frontier, with empty ones for the leases that need renewing.
    fn report(&mut self, mut reports: HashMap<u64, Report>) -> Result<Vec<Delivery>> {
        if let Some(term) = self.term {
            let often = term.saturating_sub(self.context.fetcher.policy().timeout()) / 4;
            for (id, tenancy) in
                self.tenants.iter().filter(|(_, tenancy)| tenancy.renewed.elapsed() >= often)
            {
                reports.entry(*id).or_insert_with(|| Report::new(&tenancy.lease));
            }
        }
        if reports.is_empty() {
            return Ok(Vec::new());
        }
        let (ids, reports): (Vec<u64>, Vec<Report>) = reports.into_iter().unzip();
        if self.term.is_some() {
            self.admission.publish(&mut self.stores)?;
        }
        let asked = Instant::now();
        let renewals = self.stores.report(&reports)?;
        let mut deliveries = Vec::new();
        for ((tenant, report), renewal) in ids.into_iter().zip(reports).zip(renewals) {
            if report.release.is_some() {
                self.tenants.remove(&tenant);
                continue;
            }
            let Some(tenancy) = self.tenants.get_mut(&tenant) else { continue };
            let lost = renewal.is_none();
            let news = renewal.as_ref().is_none_or(|r| r.paused_until > tenancy.lease.paused_until);
            let Renewal { urls, paused_until, .. } =
                renewal.unwrap_or(Renewal::new(Vec::new(), UNIX_EPOCH));
            tenancy.renewed = asked;
            tenancy.lease.paused_until = paused_until;
            let expires = if lost { Some(asked) } else { self.term.map(|term| asked + term) };
            if report.want > 0 || news || expires.is_some() {
                let urls = (report.want > 0).then_some(urls);
                deliveries.push(Delivery {
                    tenant,
                    grant: Grant { urls, last: lost, ..Grant::new(paused_until, expires) },
                });
            }
        }
        Ok(deliveries)
    }

    fn lease(&mut self, deliveries: &mut Vec<Delivery>) -> Result<Vec<Tenant>> {
        let context = Arc::clone(&self.context);
        let hosts = self.free_slots();
        // One URL more than it can send, so that the policy can say how long the next must wait.
        let urls = self.budget.fair_share(
            context.fetcher.policy().per_host() as usize + 1,
            context.fetcher.concurrency(),
        );
        let asked = Instant::now();
        let leases = self.stores.frontier(|frontier| frontier.lease(hosts, urls))?;
        if self.term.is_some() && !leases.is_empty() {
            // These may be the pages of a seed that was announced a moment ago.
            self.admission.catch_up(&mut self.stores)?;
        }
        let mut arrivals = Vec::with_capacity(leases.len());
        for mut lease in leases {
            let restored = context.fetcher.policy().restore(&std::mem::take(&mut lease.state));
            let mut host = restored.map_err(|cause| damaged(format!("{}: {cause}", lease.host)))?;
            if lease.lapsed {
                host.recover(context.clock.latest());
            }
            host.forget_unreachable(self.began);

            self.next_id += 1;
            let (grants, receiver) = mpsc::unbounded_channel::<Grant>();
            let grant = Grant {
                urls: Some(std::mem::take(&mut lease.urls)),
                seeds: self.admission.seeds_on(&lease.host),
                ..Grant::new(lease.paused_until, self.term.map(|term| asked + term))
            };
            deliveries.push(Delivery { tenant: self.next_id, grant });
            arrivals.push(Tenant::new(Arc::clone(&context), self.next_id, host, receiver));
            self.tenants.insert(self.next_id, Tenancy { lease, grants, lent: 0, renewed: asked });
        }
        Ok(arrivals)
    }

    /// Holds back the URLs beyond the page limits. They return to the queue with their lease.
    fn apply_limits(&mut self, deliveries: &mut [Delivery]) -> Result<()> {
        let wanted: usize = deliveries
            .iter()
            .filter_map(|delivery| delivery.grant.urls.as_ref())
            .map(Vec::len)
            .sum();
        let mut room = self.budget.reserve(&mut self.stores, wanted as u64)?;
        for Delivery { tenant, grant } in deliveries {
            let (Some(urls), Some(tenancy)) = (&mut grant.urls, self.tenants.get_mut(tenant))
            else {
                continue;
            };
            let host_room = self
                .budget
                .host_limit
                .map_or(u64::MAX, |limit| limit.saturating_sub(tenancy.lease.pages + tenancy.lent));
            let given = (urls.len() as u64).min(room).min(host_room);
            grant.last |= given < urls.len() as u64;
            urls.truncate(given as usize);
            room -= given;
            tenancy.lent += given;
            self.budget.lent += given;
        }
        Ok(())
    }
}

/// A shorter path to a URL may have been found since it was handed out.
fn take_shorter_path(finished: &mut Finished, stores: &mut Stores) -> Result<()> {
    let visit = &mut finished.visit;
    if let Some((_, depth)) = stores.folder.find(&visit.queued.url)? {
        let gain = visit.queued.depth.saturating_sub(depth);
        visit.queued.depth -= gain;
        visit.links.iter_mut().for_each(|link| link.depth = link.depth.saturating_sub(gain));
    }
    Ok(())
}
