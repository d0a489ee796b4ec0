//! Opening a crawl: its folder, its fleet if it has one, and its plan.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crawl_frontier::{Folder, Frontier, Session};
use polite_fetch::protocol::Policy;

use super::files::Files;
use super::interface::Store;
use super::local::Local;
use super::shared::Shared;
use super::{fleet, notes};
use crate::archive::{Archive, FILE_SIZE};
use crate::plan::{Pass, Plan};
use crate::setup::Setup;
use crate::{Error, Result, SettingChange};

pub(crate) struct Opened {
    pub(crate) store: Box<dyn Store>,
    /// What the user gave, and what it takes over from earlier runs or other workers.
    pub(crate) plan: Plan,
    /// How long a lease lasts without a report, if other workers can take it over.
    pub(crate) term: Option<Duration>,
    /// The rules may want other URLs than those of the last run did.
    pub(crate) rules_changed: bool,
    /// How the plan differs from that of the last run in this folder.
    pub(crate) changes: Vec<SettingChange>,
    /// Where the records went that the archive had and the database did not.
    pub(crate) set_aside: Option<PathBuf>,
}

/// Takes the sink and the frontier out of `setup`. Once the worker has joined that frontier, it
/// goes through `wrap`.
pub(crate) fn open(
    setup: &mut Setup,
    policy: &Policy,
    clock: impl Fn() -> SystemTime + Send + 'static,
    wrap: impl FnOnce(Box<dyn Frontier>) -> Box<dyn Frontier>,
) -> Result<Opened> {
    let pass = setup.plan.pass;
    // The check of a folder on disk has no seeds, and takes over no settings either.
    let has_seeds = !setup.seeds.is_empty() || pass != Pass::Crawl;
    // Neither store is changed until both are known to fit.
    let fleets_plan = match &mut setup.frontier {
        Some(frontier) => fleet::plan(&mut **frontier, policy)?,
        None => None,
    };
    // A worker may add to the purposes of its fleet, and takes none away.
    let purposes = policy.purposes() | fleets_plan.as_ref().map(Plan::purposes).unwrap_or_default();
    setup.plan.purposes = Some(purposes).filter(|purposes| !purposes.is_empty());
    let has_crawl = fleets_plan.is_some() || setup.frontier.is_none() && !is_vacant(&setup.dir);
    if !has_seeds && !has_crawl {
        return Err(nothing_to_crawl());
    }
    let mut folder = Folder::open(&setup.dir)?.with_clock(clock);
    match &mut setup.frontier {
        Some(frontier) => fleet::join(&mut folder, &mut **frontier, policy)?,
        None => fleet::stay_alone(&mut folder)?,
    }

    let earlier: Option<Plan> = notes::read(&mut folder, notes::PLAN)?;
    if earlier.is_some() && notes::IS_CHECK.get(&mut folder)? == (pass == Pass::Crawl) {
        let (is, is_not) =
            if pass == Pass::Crawl { ("link check", "crawl") } else { ("crawl", "link check") };
        let dir = setup.dir.display();
        return Err(Error::Mismatch(format!(
            "{dir} holds a {is}; a {is_not} needs a folder of its own"
        )));
    }
    if pass == Pass::Site {
        keep_to_one_site(&mut folder, setup)?;
        notes::IS_CHECK.set(&mut folder, true)?;
        setup.refresh = !notes::CHECKING.get(&mut folder)?;
        notes::CHECKING.set(&mut folder, true)?;
    }
    let plan = match fleets_plan.or(earlier.clone().filter(|_| !has_seeds)) {
        Some(inherited) => setup.plan.clone().or(inherited),
        None if has_seeds => setup.plan.clone(),
        None => return Err(nothing_to_crawl()),
    };
    let changes = earlier.as_ref().map(|earlier| plan.changes_from(earlier)).unwrap_or_default();
    let archive_end = notes::read(&mut folder, notes::ARCHIVE_END)?.unwrap_or_default();
    let archive = Archive::open(&setup.dir, archive_end, FILE_SIZE)?;
    let set_aside = archive.set_aside.clone();

    let wants_assets = |plan: &Plan| plan.assets == Some(true);
    if wants_assets(&plan) && earlier.as_ref().is_some_and(|earlier| !wants_assets(earlier)) {
        notes::OWES_ASSETS.set(&mut folder, true)?;
    }
    // Nothing tells whether a filter is that of the run before.
    let mut rules_changed = setup.filter.is_some()
        || notes::FILTERED.get(&mut folder)? && pass == Pass::Crawl
        || pass == Pass::Site
        || pass == Pass::Crawl
            && earlier.as_ref().is_some_and(|earlier| !earlier.admits_the_same(&plan));
    notes::FILTERED.set(&mut folder, setup.filter.is_some())?;
    // The folder remembers the plan of a check's first run.
    let remembered = earlier.as_ref().filter(|_| pass == Pass::Targets).unwrap_or(&plan);
    notes::write(&mut folder, notes::PLAN, remembered)?;
    if let Some(memo) = &setup.memo {
        folder.keep_note(notes::MEMO, memo, true)?;
    }
    if setup.refresh && !is_refreshing(&mut folder, &plan)? {
        folder.queue_again()?;
        notes::REFRESHING.set(&mut folder, true)?;
        // What was fetched may lie outside the scope by now.
        rules_changed = true;
    }

    let files = Files { folder, archive, sink: setup.sink.take() };
    let (mut store, term): (Box<dyn Store>, _) = match setup.frontier.take() {
        Some(frontier) => (Box::new(Shared { files, frontier: wrap(frontier) }), Some(setup.lease)),
        // The folder's own leases end with the process, and not before.
        None => (Box::new(Local::new(files)), None),
    };
    let mut session = Session::new(term.unwrap_or(Duration::MAX));
    session.watches_depth = plan.max_depth.is_some();
    store.frontier().begin(&session)?;
    notes::write(store.frontier(), notes::PLAN, remembered)?;
    Ok(Opened { changes, store, plan, term, rules_changed, set_aside })
}

/// A refresh that has used up its page limit cannot go on, so it is over.
fn is_refreshing(folder: &mut Folder, plan: &Plan) -> Result<bool> {
    let pages = folder.counts().fetched + folder.counts().failed;
    Ok(notes::REFRESHING.get(folder)? && plan.max_pages.is_none_or(|limit| pages < limit))
}

fn is_vacant(dir: &Path) -> bool {
    !dir.exists() || dir.read_dir().is_ok_and(|mut entries| entries.next().is_none())
}

fn nothing_to_crawl() -> Error {
    Error::Settings("there is no crawl to go on with; give a URL to start from".into())
}

/// A seed stays in its folder's scope for good, so a check of another site would crawl both.
fn keep_to_one_site(folder: &mut Folder, setup: &Setup) -> Result<()> {
    let hosts: BTreeSet<_> = setup.seeds.iter().filter_map(|seed| seed.host_str()).collect();
    let earlier: Vec<String> = notes::read(folder, notes::CHECKED_HOSTS)?.unwrap_or_default();
    if let Some(host) = earlier.iter().find(|host| !hosts.contains(host.as_str())) {
        let dir = setup.dir.display();
        return Err(Error::Mismatch(format!(
            "{dir} holds a check of {host}; a check without that host needs a folder of its own"
        )));
    }
    notes::write(folder, notes::CHECKED_HOSTS, &hosts)
}
