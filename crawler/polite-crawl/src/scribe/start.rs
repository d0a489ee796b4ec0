//! Opening a crawl: its folder and its plan.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crawl_frontier::{Folder, Frontier, Session};
use foldhash::HashMap;
use page_links::Extractor;
use polite_fetch::{Clock, SystemClock};
use serde::de::DeserializeOwned;
use tokio::sync::Semaphore;

use super::admission::Admission;
use super::fleet::{CRAWL, OWN, check_identity, check_manners, join};
use super::stores::{ARCHIVE_END, Stores};
use super::{Budget, REFRESHING, Scribe};
use crate::archive::{Archive, FILE_SIZE};
use crate::clock::StoreClock;
use crate::crawl::Setup;
use crate::error::damaged;
use crate::inbox::Inbox;
use crate::judge::Judge;
use crate::plan::Plan;
use crate::read::MEMO;
use crate::tenant::Context;
use crate::visit::Examiner;
use crate::{Error, Result};

const PLAN: &str = "plan";
/// Whether the last run had a filter.
const FILTERED: &str = "filtered";

fn parse<T: DeserializeOwned>(note: Option<String>) -> Result<Option<T>> {
    note.map(|note| {
        serde_json::from_str(&note)
            .map_err(|cause| damaged(format!("a note of the crawl is damaged: {cause}")))
    })
    .transpose()
}

fn is_vacant(dir: &Path) -> bool {
    !dir.exists() || dir.read_dir().is_ok_and(|mut entries| entries.next().is_none())
}

fn nothing_to_crawl() -> Error {
    Error::Settings("there is no crawl to go on with; give a URL to start from".into())
}

impl Scribe {
    pub(super) fn start(
        mut setup: Setup,
        inbox: Arc<Inbox>,
        runtime: tokio::runtime::Handle,
    ) -> Result<Self> {
        let policy = setup.fetcher.policy();
        let is_shared = setup.frontier.is_some();
        // Neither store is changed until both are known to fit.
        let shared_plan = match &mut setup.frontier {
            Some(frontier) => match parse(frontier.note(PLAN)?)? {
                None if setup.seeds.is_empty() => return Err(nothing_to_crawl()),
                plan => check_manners(&mut **frontier, policy).map(|()| plan)?,
            },
            None if setup.seeds.is_empty() && is_vacant(&setup.dir) => {
                return Err(nothing_to_crawl());
            }
            None => None,
        };
        let mut folder = Folder::open(&setup.dir)?.with_clock(|| SystemClock.now().into());
        let identity = match &mut setup.frontier {
            Some(frontier) => {
                folder.sync_each_commit()?;
                check_identity(folder.note(CRAWL)?, frontier.note(CRAWL)?)?;
                join(&mut **frontier, policy)?
            }
            None => OWN.into(),
        };
        check_identity(Some(folder.keep_note(CRAWL, &identity, false)?), Some(identity))?;
        let earlier: Option<Plan> = parse(folder.note(PLAN)?)?;
        let plan = match (shared_plan, &earlier) {
            (Some(shared), _) => setup.plan.or(shared),
            (None, Some(earlier)) if setup.seeds.is_empty() => setup.plan.or(earlier.clone()),
            (None, None) if setup.seeds.is_empty() => return Err(nothing_to_crawl()),
            (None, _) => setup.plan,
        };
        let archive = Archive::open(
            &setup.dir,
            parse(folder.note(ARCHIVE_END)?)?.unwrap_or_default(),
            FILE_SIZE,
        )?;
        let plan_note = serde_json::to_string(&plan).unwrap_or_default();
        folder.keep_note(PLAN, &plan_note, true)?;
        setup.memo.iter().try_for_each(|memo| folder.keep_note(MEMO, memo, true).map(drop))?;
        // A refresh that has used up its page limit cannot go on, so it is over.
        let pages = folder.counts().fetched + folder.counts().failed;
        let is_under_way = folder.note(REFRESHING)?.as_deref() == Some("yes")
            && plan.max_pages.is_none_or(|limit| pages < limit);
        // Nothing tells whether a filter is that of the run before.
        let mut judges_again = setup.filter.is_some()
            || folder.note(FILTERED)?.as_deref() == Some("yes")
            || earlier.is_some_and(|earlier| !earlier.admits_the_same(&plan));
        folder.keep_note(FILTERED, if setup.filter.is_some() { "yes" } else { "no" }, true)?;
        if setup.refresh && !is_under_way {
            // What was fetched may lie outside the scope by now.
            judges_again = true;
            folder.queue_again()?;
            folder.keep_note(REFRESHING, "yes", true)?;
        }

        let examiner = Examiner {
            product_token: policy.product_token().into(),
            extractor: Extractor::new(policy.product_token()).assets(plan.assets == Some(true)),
            hooks: setup.hooks,
            archive: plan.archive != Some(false),
            sitemaps: plan.sitemaps == Some(true),
            keeps_pages: setup.sink.is_some(),
        };
        let mut stores = Stores {
            folder,
            shared: setup.frontier,
            archive,
            sink: setup.sink,
            inbox: Arc::clone(&inbox),
            committed: Instant::now(),
        };
        // The folder's own leases end with the process, and not before.
        let term = is_shared.then_some(setup.lease);
        let mut session = Session::new(term.unwrap_or(Duration::MAX));
        session.watches_depth = plan.max_depth.is_some();
        stores.frontier(|frontier| frontier.begin(&session))?;
        stores.frontier(|frontier| frontier.keep_note(PLAN, &plan_note, true))?;
        let began = stores.frontier(|frontier| frontier.now())?;

        let mut admission = Admission::new(Judge::new(&plan, setup.filter)?, examiner.sitemaps);
        admission.start(&mut stores, setup.seeds, judges_again)?;
        stores.commit()?;

        let slots = Arc::new(Semaphore::new(setup.fetcher.concurrency()));
        let context = Context {
            fetcher: setup.fetcher,
            inbox,
            clock: StoreClock::default(),
            examiner,
            slots,
        };
        Ok(Self {
            context: Arc::new(context),
            runtime,
            stores,
            admission,
            budget: Budget::new(&plan),
            watches_depth: session.watches_depth,
            term,
            began: began.into(),
            tenants: HashMap::default(),
            next_id: 0,
            clock_read: None,
        })
    }
}
