//! Carries out the scheduler's calls on the store. It needs no thread and no clock, so the
//! simulation uses it too.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use crawl_frontier::{Lease, Renewal, WaitingHost, host_of};
use polite_fetch::protocol::Policy;

use crate::engine::{Assignment, Call, Draft, Order, Reply, Settings};
use crate::login::Missing;
use crate::plan::Plan;
use crate::scope::{Admission, Identity, ON_TRIAL_AT_ONCE, Patterns, Rules, Traps, disown};
use crate::setup::Setup;
use crate::store::{Domains, Logins, Opened, Store, notes};
use crate::{End, Error, Login, Reason, Result, Scope};

pub(crate) struct Executor {
    store: Box<dyn Store>,
    admission: Admission,
    traps: Traps,
    domains: Domains,
    policy: Policy,
    logins: Logins,
    has_sequel: bool,
    /// A URL of a seed's host has been put off for longer than this run waits.
    has_set_aside: bool,
    /// What the user should know of this run.
    pub(super) remarks: Vec<String>,
}

impl Executor {
    /// Queues the seeds, and returns the settings for the engine too.
    pub(crate) fn start(
        opened: Opened,
        setup: Setup,
        policy: Policy,
        (concurrency, max_sessions): (usize, usize),
        tick: Duration,
    ) -> Result<(Self, Settings)> {
        let Opened { mut store, plan, term, rules_changed, .. } = opened;
        let policy = policy
            .with_purposes(plan.purposes())
            .with_meta_reader(page_links::reservations)
            .with_host_pacing(plan.host_pacing.clone().unwrap_or_default())
            .map_err(|cause| Error::Settings(cause.to_string()))?;
        let patterns = Patterns::new(&plan)?.with_login(Login::is_given(&setup.seeds, &policy));
        let mut admission =
            Admission::new(Rules::new(&plan, patterns.clone(), setup.filter), &plan);
        admission.start(&mut *store, setup.seeds)?;
        for batch in setup.targets.into_iter().flatten() {
            admission.add(&mut *store, batch?)?;
        }
        if rules_changed {
            admission.apply_to_all(&mut *store)?;
        }
        admission.retake_traps(&mut *store, plan.trap_limit())?;
        // A fleet never changes its name.
        if term.is_none() {
            admission.retake_blocked(&mut *store, policy.product_token())?;
        }
        let policy = policy.with_seeds(admission.origins());
        let mut remarks = Vec::new();
        let (logins, mut missing) =
            Logins::compare(store.frontier(), &policy, admission.origins())?;
        if setup.anonymous {
            missing = Missing::default();
        }
        missing.left = setup.left;
        if !notes::lost_logins(store.frontier())?.is_empty() {
            notes::set_lost_logins(store.frontier(), &BTreeSet::new())?;
        }
        // A worker that set their URLs aside would take them from the workers that have the login.
        if let Some(reason) = missing.reasons().next().filter(|_| term.is_some()) {
            return Err(Error::MissingLogin(reason));
        }
        let lost_header =
            |name| format!("earlier runs sent the header {name}, and this one did not");
        remarks.extend(missing.headers.iter().map(lost_header));
        if missing.signature {
            remarks.push("earlier runs signed their requests, and this one did not".into());
        }
        if setup.retry_failed {
            admission.retry_failed(&mut *store)?;
        }
        if plan.assets == Some(true) && notes::OWES_ASSETS.get(store.folder())? {
            let unread = admission.find_assets(&mut *store, &setup.dir, policy.product_token())?;
            notes::OWES_ASSETS.set(store.folder(), false)?;
            let remark = "earlier pages that are not archived, and whose assets are unknown";
            remarks.extend((unread > 0).then(|| format!("{remark}: {unread}")));
        }
        notes::CUT_SHORT.set(store.folder(), true)?;
        store.commit()?;
        let Setup { has_sequel, max_time, refresh: is_refresh, .. } = setup;
        let executor = Self {
            store,
            admission,
            traps: Traps::new(&plan),
            domains: Domains::default(),
            policy: policy.clone(),
            logins,
            has_sequel,
            has_set_aside: false,
            remarks,
        };
        let settings = Settings {
            identity: Identity::new(&plan),
            documents: crate::page::Documents::default(),
            policy,
            plan,
            patterns: Arc::new(patterns),
            missing,
            is_refresh,
            concurrency,
            max_sessions,
            max_time,
            term,
            tick,
        };
        Ok((executor, settings))
    }

    pub(super) fn store(&mut self) -> &mut dyn Store {
        &mut *self.store
    }

    /// Adds what the scheduler does not know of a host.
    pub(crate) fn complete(&self, assignment: &mut Assignment) {
        assignment.seeds = self.admission.seeds_on(&assignment.lease.host);
        assignment.domain = self.domains.of(&assignment.lease.host);
    }

    pub(crate) fn call(&mut self, call: Call) -> Result<Option<Reply>> {
        let store = &mut *self.store;
        let reply = match call {
            Call::Log(host, request) => store.folder().log(&host, &request).map(|()| None)?,
            Call::Archive(records, at) => store.files().append(&records, at).map(|_| None)?,
            Call::Pause(host, until) => {
                store.frontier().pause(&host, until.into()).map(|_| None)?
            }
            Call::Explain(host, reason) => {
                notes::explain_host(store.folder(), &host, reason.as_ref()).map(|()| None)?
            }
            Call::LoseLogin(origin) => {
                let mut lost = notes::lost_logins(store.frontier())?;
                lost.insert(origin);
                notes::set_lost_logins(store.frontier(), &lost).map(|()| None)?
            }
            Call::AskPause(id, host) => {
                let until = store.frontier().pause(&host, UNIX_EPOCH)?.into();
                Some(Reply::Order(id, Order::OtherPause(host, until)))
            }
            Call::AskFirst { session, key, url } => {
                let first = store.frontier().first_urls(&[(&key, &url)])?.pop().flatten();
                Some(Reply::Order(session, Order::First { url, first }))
            }
            Call::LeaseHost(host) => {
                let lease = Vec::from_iter(store.frontier().lease_host(&host)?);
                Some(Reply::HostLease(
                    self.domains.take(store.frontier(), &self.policy, lease)?.pop(),
                ))
            }
            Call::Report(drafts) => Some(Reply::Renewals(self.report(drafts)?)),
            Call::QueueAgain(url) => store.folder().queue_url_again(&url).map(|_| None)?,
            Call::Survey => {
                self.admission.catch_up(store)?;
                let mut outlook = store.frontier().outlook()?;
                outlook.counts.skipped = store.folder().counts().skipped;
                Some(Reply::Outlook(outlook))
            }
            Call::Reserve { total, limit } => {
                Some(Reply::Reserved(store.frontier().reserve(total, limit)?))
            }
            Call::Lease { hosts, urls } => Some(Reply::Leases(self.lease(hosts, urls)?)),
            Call::IdleWorkers(term) => {
                Some(Reply::IdleWorkers(store.frontier().idle_workers(term)?))
            }
            Call::CommitFrontier => store.commit_frontier().map(|()| None)?,
            Call::Commit => store.commit().map(|()| None)?,
        };
        Ok(reply)
    }

    fn lease(&mut self, hosts: usize, urls: usize) -> Result<Vec<Lease>> {
        let store = &mut *self.store;
        let leases = store.frontier().lease(hosts, urls)?;
        let mut leases = self.domains.take(store.frontier(), &self.policy, leases)?;
        for lease in &mut leases {
            notes::explain_host(store.folder(), &lease.host, None)?;
            self.traps.mark(store.frontier(), &mut lease.urls)?;
        }
        self.logins.note_cookies(store.frontier(), &self.policy, &leases)?;
        // These may be the pages of a seed that another worker announced a moment ago.
        if !leases.is_empty() {
            self.admission.catch_up(store)?;
        }
        Ok(leases)
    }

    /// The origins for which any worker has found that the login no longer works.
    pub(super) fn lost_logins(&mut self) -> Result<Vec<String>> {
        Ok(notes::lost_logins(self.store.frontier())?.into_iter().collect())
    }

    /// Ends the run, which has left the `waiting` hosts. Returns whether a site has cut it short.
    pub(crate) fn finish(
        mut self,
        end: End,
        settings: &Settings,
        waiting: &[(String, Reason)],
    ) -> Result<bool> {
        let is_cut_short = self.is_cut_short(end, &settings.plan, waiting)?;
        let has_lost_login = !self.lost_logins()?.is_empty();
        let is_whole = !is_cut_short && !has_lost_login && end != End::Stopped;
        notes::CUT_SHORT.set(self.store.folder(), !is_whole)?;
        if end == End::Finished && !self.has_sequel {
            notes::REFRESHING.set(self.store.folder(), false)?;
        }
        self.store.commit()?;
        Ok(is_cut_short)
    }

    /// Whether URLs of a seed's host stay queued for a cause that lies with the site. Once nothing
    /// more can be done, that is any cause but the user's limit for a host.
    fn is_cut_short(
        &mut self,
        end: End,
        plan: &Plan,
        waiting: &[(String, Reason)],
    ) -> Result<bool> {
        if self.store.frontier().outlook()?.counts.queued == 0 {
            return Ok(false);
        }
        let has_seed = |host: &str| self.admission.has_seed_on(host);
        let is_finished = end == End::Finished;
        if waiting.iter().any(|(host, why)| has_seed(host) && why.is_outage()) {
            return Ok(true);
        }
        let mut after = String::new();
        while let Some(hosts) = self.store.waiting_hosts(&after)? {
            let Some(last) = hosts.last() else { return Ok(false) };
            after.clone_from(&last.name);
            let is_kept_back = |host: &WaitingHost| match is_finished {
                true => plan.page_limit(&host.name).is_none_or(|limit| host.pages < limit),
                false => host.reason.as_ref().is_some_and(|why| Reason::restore(why).is_outage()),
            };
            if hosts.iter().any(|host| has_seed(&host.name) && is_kept_back(host)) {
                return Ok(true);
            }
        }
        // A worker knows only what it has seen itself, unless all hosts are the seeds' and have no limit.
        let is_any_cause = !plan.limits_hosts() && plan.scope != Some(Scope::Any);
        let is_seen = self.has_set_aside || waiting.iter().any(|(host, _)| has_seed(host));
        Ok(is_finished && (is_any_cause || is_seen))
    }

    /// Takes each page through the scope and into the store.
    fn report(&mut self, mut drafts: Vec<Draft>) -> Result<Vec<Option<Renewal>>> {
        for output in drafts.iter_mut().flat_map(|draft| &mut draft.outputs) {
            output.unpack_links();
            self.admission.apply(self.store.folder(), &mut output.visit)?;
        }
        self.traps.judge(&mut *self.store, &mut drafts)?;
        self.admission
            .merge(&mut *self.store, drafts.iter_mut().flat_map(|draft| &mut draft.outputs))?;
        let mut reports = Vec::with_capacity(drafts.len());
        let mut all_disowned = Vec::new();
        for Draft { mut report, outputs, disowned } in drafts {
            all_disowned.extend(disowned);
            self.has_set_aside |= report
                .postponed
                .iter()
                .any(|it| !it.awaited && self.admission.has_seed_on(host_of(&it.queued.url)));
            for output in outputs {
                report.visits.push(self.store.keep(output)?);
            }
            if report.visits.last().is_some_and(|it| it.queued.is_last && it.outcome.is_page()) {
                report.want = report.want.min(ON_TRIAL_AT_ONCE);
            }
            reports.push(report);
        }
        // A worker that gets one of these hosts next should find its domain free.
        let are_lost = self.domains.report(self.store.frontier(), &reports)?;
        self.store.record(&reports)?;
        self.admission.publish(&mut *self.store)?;
        let mut renewals = self.store.acknowledge(&reports)?;
        for (renewal, is_lost) in renewals.iter_mut().zip(are_lost) {
            renewal.take_if(|_| is_lost);
            if let Some(renewal) = renewal {
                self.traps.mark(self.store.frontier(), &mut renewal.urls)?;
            }
        }
        all_disowned.iter().try_for_each(|answered| disown(&mut *self.store, answered))?;
        Ok(renewals)
    }
}
