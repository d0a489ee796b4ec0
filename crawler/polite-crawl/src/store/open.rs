//! Opening a crawl: its folder, its fleet if it has one, and its plan.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crawl_frontier::{Entry, Folder, FolderReader, Frontier, Session};
use polite_fetch::Url;
use polite_fetch::protocol::Policy;
use warc_archive::{Archive, Location};

use super::files::Files;
use super::interface::Store;
use super::local::Local;
use super::shared::Shared;
use super::{fleet, notes, version1};
use crate::page::normalised;
use crate::plan::Plan;
use crate::setup::Setup;
use crate::tag::Tag;
use crate::{Error, Login, Result, SettingChange, archive};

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

pub(crate) fn open_to_read(dir: &Path) -> crawl_frontier::Result<FolderReader> {
    FolderReader::open_with(dir, version1::upgrade(dir))
}

/// Takes the sink and the frontier out of `setup`. Once the worker has joined that frontier, it
/// goes through `wrap`.
pub(crate) fn open(
    setup: &mut Setup,
    policy: &Policy,
    clock: impl Fn() -> SystemTime + Send + 'static,
    wrap: impl FnOnce(Box<dyn Frontier>) -> Box<dyn Frontier>,
) -> Result<Opened> {
    let has_seeds = !setup.seeds.is_empty() || !setup.inherits_plan;
    // Neither store is changed until both are known to fit.
    let fleets_plan = match &mut setup.frontier {
        Some(frontier) => fleet::plan(&mut **frontier, policy)?,
        None => None,
    };
    // A worker may add to the purposes of its fleet, and takes none away.
    let purposes = policy.purposes() | fleets_plan.as_ref().map(Plan::purposes).unwrap_or_default();
    setup.plan.purposes = Some(purposes).filter(|purposes| !purposes.is_empty());
    setup.plan.host_pacing = Some(policy.host_pacing()).filter(|it| !it.is_empty()).cloned();
    let has_crawl = fleets_plan.is_some() || setup.frontier.is_none() && !is_vacant(&setup.dir);
    if !has_seeds && !has_crawl {
        return Err(nothing_to_crawl());
    }
    let has_login = Login::may_be_given(&setup.seeds, policy);
    setup.plan.has_secrets = has_login || policy.keeps_cookies();
    if has_login && is_vacant(&setup.dir) {
        make_private(&setup.dir).map_err(crate::error::store)?;
    }
    let mut folder =
        Folder::open_with(&setup.dir, version1::upgrade(&setup.dir))?.with_clock(clock);
    match &mut setup.frontier {
        Some(frontier) => fleet::join(&mut folder, &mut **frontier, policy)?,
        None => fleet::stay_alone(&mut folder)?,
    }

    expect_kind(&mut folder, setup)?;
    let earlier: Option<Plan> = notes::read(&mut folder, notes::PLAN)?;
    let starts_over = !setup.inherits_plan
        || earlier.is_some() && repeats_a_seed(&setup.seeds, |url| folder.entry(url))?;
    let plan = match fleets_plan.or(earlier.clone().filter(|_| !starts_over)) {
        Some(inherited) => setup.plan.clone().or(inherited),
        None if has_seeds => setup.plan.clone(),
        None => return Err(nothing_to_crawl()),
    };
    let changes = earlier.as_ref().map(|earlier| plan.changes_from(earlier)).unwrap_or_default();
    let archive_end = notes::read(&mut folder, notes::ARCHIVE_END)?.unwrap_or_default();
    let archive = Archive::open(&setup.dir, archive_end, archive::INFO)?;
    let set_aside = archive.set_aside().map(PathBuf::from).inspect(|folder| {
        let folder = folder.display();
        tracing::warn!("the archive's records that crawl.db does not know are now in {folder}");
    });

    let wants_assets = |plan: &Plan| plan.assets == Some(true);
    if wants_assets(&plan) && earlier.as_ref().is_some_and(|earlier| !wants_assets(earlier)) {
        notes::OWES_ASSETS.set(&mut folder, true)?;
    }
    // Nothing tells whether a filter is that of the run before.
    let mut rules_changed = setup.keeps_plan
        && (setup.filter.is_some()
            || notes::FILTERED.get(&mut folder)?
            || earlier.as_ref().is_some_and(|earlier| !earlier.admits_the_same(&plan)));
    notes::FILTERED.set(&mut folder, setup.filter.is_some() || !setup.keeps_plan)?;
    let remembered = earlier.as_ref().filter(|_| !setup.keeps_plan).unwrap_or(&plan);
    notes::write(&mut folder, notes::PLAN, remembered)?;
    for (name, text) in &setup.notes {
        folder.keep_note(name, text, true)?;
    }
    let starts_refresh = setup.refresh && !is_refreshing(&mut folder, &plan, setup.has_sequel)?;
    if starts_refresh {
        if folder.counts().fetched > 0 && archive_end != Location::default() {
            let end = serde_json::to_string(&archive_end).unwrap_or_default();
            folder.keep_note(notes::FIRST_REFRESH, &end, false)?;
        }
        folder.queue_again()?;
        notes::REFRESHING.set(&mut folder, true)?;
        // What was fetched may lie outside the scope by now.
        rules_changed = true;
    }

    let files = Files { folder, archive, sink: setup.sink.take() };
    let (mut store, term): (Box<dyn Store>, _) = match setup.frontier.take() {
        Some(frontier) => (Box::new(Shared { files, frontier: wrap(frontier) }), Some(setup.lease)),
        // The folder's own leases end with the process, and not before.
        None => (Box::new(Local { files, renewals: Vec::new() }), None),
    };
    let mut session = Session::new(term.unwrap_or(Duration::MAX));
    session.watches_depth = plan.max_depth.is_some();
    store.frontier().begin(&session)?;
    notes::write(store.frontier(), notes::PLAN, remembered)?;
    Ok(Opened { changes, store, plan, term, rules_changed, set_aside })
}

/// Whether the user has given one of these seeds before, by the folder's `entry` for it.
pub(crate) fn repeats_a_seed(
    seeds: &[Url],
    entry: impl Fn(&str) -> crawl_frontier::Result<Option<Entry>>,
) -> Result<bool> {
    for url in seeds.iter().cloned().filter_map(normalised) {
        if entry(&url)?
            .is_some_and(|entry| matches!(entry.tag.into(), Tag { seed: true, hops: 0, .. }))
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// A refresh that has used up its page limit cannot go on, so it is over, unless a sequel is to end it.
fn is_refreshing(folder: &mut Folder, plan: &Plan, has_sequel: bool) -> Result<bool> {
    let pages = folder.counts().fetched + folder.counts().failed;
    let has_room = plan.max_pages.is_none_or(|limit| pages < limit);
    Ok(notes::REFRESHING.get(folder)? && (has_room || has_sequel))
}

/// Marks a new folder with the kind of work that it is for, and refuses one of another kind.
fn expect_kind(folder: &mut Folder, Setup { dir, kind, .. }: &Setup) -> Result<()> {
    let held = folder.keep_note(notes::KIND, kind, false)?;
    let why = || format!("{} holds a {held}; a {kind} needs a folder of its own", dir.display());
    if held == *kind { Ok(()) } else { Err(Error::Mismatch(why())) }
}

/// What a login shows is for nobody else to read.
fn make_private(dir: &Path) -> std::io::Result<()> {
    std::fs::create_dir_all(dir)?;
    #[cfg(unix)]
    std::fs::set_permissions(dir, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    Ok(())
}

fn is_vacant(dir: &Path) -> bool {
    !dir.exists() || dir.read_dir().is_ok_and(|mut entries| entries.next().is_none())
}

fn nothing_to_crawl() -> Error {
    Error::Settings("there is no crawl to go on with; give a URL to start from".into())
}
