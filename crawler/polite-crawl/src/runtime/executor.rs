//! Carries out the scheduler's calls on the store. It needs no thread and no clock, so the
//! simulation uses it too.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use crawl_frontier::{Renewal, WaitingHost, host_of};
use polite_fetch::Url;
use polite_fetch::protocol::Policy;

use crate::engine::{Call, Draft, Order, Reply, Settings};
use crate::login::Missing;
use crate::plan::Plan;
use crate::scope::{Admission, Patterns, Rules, disown};
use crate::setup::Setup;
use crate::store::{Logins, Opened, Store, notes};
use crate::{End, Error, Login, Reason, Result, Scope};

pub(crate) struct Executor {
    store: Box<dyn Store>,
    admission: Admission,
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
        let policy =
            policy.with_purposes(plan.purposes()).with_meta_reader(page_links::reservations);
        let has_login = policy.has_cookie_file()
            || Login::in_headers(&policy).is_some()
            || setup.seeds.iter().any(|seed| Login::of_seed(seed, &policy).is_some());
        let patterns = Patterns::new(&plan)?.with_login(has_login);
        let mut admission =
            Admission::new(Rules::new(&plan, patterns.clone(), setup.filter), &plan);
        admission.start(&mut *store, setup.seeds)?;
        admission.add(&mut *store, setup.targets)?;
        if rules_changed {
            admission.apply_to_all(&mut *store)?;
        }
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
            policy: policy.clone(),
            logins,
            has_sequel,
            has_set_aside: false,
            remarks,
        };
        let settings = Settings {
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

    pub(crate) fn seeds_on(&self, host: &str) -> Vec<Url> {
        self.admission.seeds_on(host)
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
                Some(Reply::Pause(id, Order::OtherPause(host, until)))
            }
            Call::LeaseHost(host) => Some(Reply::HostLease(store.frontier().lease_host(&host)?)),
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
            Call::Lease { hosts, urls } => {
                let leases = store.frontier().lease(hosts, urls)?;
                for lease in &leases {
                    notes::explain_host(store.folder(), &lease.host, None)?;
                }
                self.logins.note_cookies(store.frontier(), &self.policy, &leases)?;
                // These may be the pages of a seed that another worker announced a moment ago.
                if !leases.is_empty() {
                    self.admission.catch_up(store)?;
                }
                Some(Reply::Leases(leases))
            }
            Call::IdleWorkers(term) => {
                Some(Reply::IdleWorkers(store.frontier().idle_workers(term)?))
            }
            Call::CommitFrontier => store.commit_frontier().map(|()| None)?,
            Call::Commit => store.commit().map(|()| None)?,
        };
        Ok(reply)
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
                true => plan.max_pages_per_host.is_none_or(|limit| host.pages < limit),
                false => host.reason.as_ref().is_some_and(|why| Reason::restore(why).is_outage()),
            };
            if hosts.iter().any(|host| has_seed(&host.name) && is_kept_back(host)) {
                return Ok(true);
            }
        }
        // A worker knows only what it has seen itself, unless all hosts are the seeds' and have no limit.
        let is_any_cause = plan.max_pages_per_host.is_none() && plan.scope != Some(Scope::Any);
        let is_seen = self.has_set_aside || waiting.iter().any(|(host, _)| has_seed(host));
        Ok(is_finished && (is_any_cause || is_seen))
    }

    /// Takes each page through the scope and into the store.
    fn report(&mut self, drafts: Vec<Draft>) -> Result<Vec<Option<Renewal>>> {
        let mut reports = Vec::with_capacity(drafts.len());
        let mut all_disowned = Vec::new();
        for Draft { mut report, outputs, disowned } in drafts {
            all_disowned.extend(disowned);
            self.has_set_aside |= report
                .postponed
                .iter()
                .any(|it| !it.awaited && self.admission.has_seed_on(host_of(&it.queued.url)));
            for mut output in outputs {
                output.unpack_links();
                self.admission.apply(self.store.folder(), &mut output.visit)?;
                report.visits.push(self.store.keep(output)?);
            }
            reports.push(report);
        }
        self.store.record(&reports)?;
        self.admission.publish(&mut *self.store)?;
        let renewals = self.store.acknowledge(&reports)?;
        all_disowned.iter().try_for_each(|answered| disown(&mut *self.store, answered))?;
        Ok(renewals)
    }
}
