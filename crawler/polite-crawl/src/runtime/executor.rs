//! Carries out the scheduler's calls on the store. It needs no thread and no clock, so the
//! simulation uses it too.

use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use crawl_frontier::Renewal;
use polite_fetch::Url;
use polite_fetch::protocol::Policy;

use crate::engine::{Call, Draft, Order, Reply, Settings};
use crate::login::Missing;
use crate::scope::{Admission, Patterns, Rules};
use crate::setup::Setup;
use crate::store::{Logins, Opened, Store, notes};
use crate::{End, Error, Result};

pub(crate) struct Executor {
    store: Box<dyn Store>,
    admission: Admission,
    policy: Policy,
    logins: Logins,
    has_sequel: bool,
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
        let patterns = Patterns::new(&plan)?;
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
        store.commit()?;
        let Setup { has_sequel, max_time, .. } = setup;
        let executor =
            Self { store, admission, policy: policy.clone(), logins, has_sequel, remarks };
        let settings = Settings {
            policy,
            plan,
            patterns: Arc::new(patterns),
            missing,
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

    pub(crate) fn finish(mut self, end: End) -> Result<()> {
        if end == End::Finished && !self.has_sequel {
            notes::REFRESHING.set(self.store.folder(), false)?;
        }
        self.store.commit()
    }

    /// Takes each page through the scope and into the store.
    fn report(&mut self, drafts: Vec<Draft>) -> Result<Vec<Option<Renewal>>> {
        let mut reports = Vec::with_capacity(drafts.len());
        for Draft { mut report, outputs } in drafts {
            for mut output in outputs {
                output.unpack_links();
                self.admission.apply(self.store.folder(), &mut output.visit)?;
                report.visits.push(self.store.keep(output)?);
            }
            reports.push(report);
        }
        self.store.record(&reports)?;
        self.admission.publish(&mut *self.store)?;
        self.store.acknowledge(&reports)
    }
}
