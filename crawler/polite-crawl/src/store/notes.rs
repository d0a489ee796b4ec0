//! The notes that a crawl keeps in its folder and its frontier. Their names are part of the format.

use std::collections::BTreeSet;

use crawl_frontier::{Folder, FolderReader, Frontier};
use serde::Serialize;
use serde::de::DeserializeOwned;
use warc_archive::Location;

use crate::error::damaged;
use crate::{Reason, Result};

/// The [plan](crate::plan::Plan), as JSON.
pub(crate) const PLAN: &str = "plan";
/// The user's own text.
pub(crate) const MEMO: &str = "memo";
/// How long the archive is, as JSON.
pub(crate) const ARCHIVE_END: &str = "archive";
/// Whether a refresh is under way.
pub(crate) const REFRESHING: Flag = Flag("refreshing");
/// How long the archive was when the first refresh of it began, as JSON. A page whose first answer
/// comes later is new to whoever watches the site.
pub(crate) const FIRST_REFRESH: &str = "first refresh";
/// Whether a site, a lost login or a kill has kept the last run from its end.
pub(crate) const CUT_SHORT: Flag = Flag("cut short");
/// What the folder is [for](crate::setup::Setup::kind).
pub(super) const KIND: &str = "kind";
/// Whether the last run had rules that the plan does not show, such as a filter.
pub(super) const FILTERED: Flag = Flag("filtered");
/// Whether pages were fetched without their assets, which are wanted by now.
pub(crate) const OWES_ASSETS: Flag = Flag("owes assets");
/// Which origins had a [login](super::logins), as JSON.
pub(super) const LOGINS: &str = "logins";

/// The origins for which the login has stopped working since a run last began, as JSON.
const LOST_LOGINS: &str = "lost logins";

/// The limit on traps under which URLs were left, if any were.
pub(crate) const LEFT_UNDER: &str = "left under";

/// The product token by which the last run read robots.txt.
pub(crate) const JUDGED_AS: &str = "judged as";

/// A note that is "yes" or "no".
pub(crate) struct Flag(&'static str);

impl Flag {
    pub(crate) fn get(&self, folder: &mut Folder) -> Result<bool> {
        Ok(folder.note(self.0)?.as_deref() == Some("yes"))
    }

    pub(crate) fn read(&self, folder: &FolderReader) -> Result<bool> {
        Ok(folder.note(self.0)?.as_deref() == Some("yes"))
    }

    pub(crate) fn set(&self, folder: &mut Folder, value: bool) -> Result<()> {
        Ok(folder.keep_note(self.0, if value { "yes" } else { "no" }, true).map(drop)?)
    }
}

pub(crate) fn read<T: DeserializeOwned>(from: &mut dyn Frontier, name: &str) -> Result<Option<T>> {
    let damaged = |cause| damaged(format!("a note of the crawl is damaged: {cause}"));
    from.note(name)?.map(|note| serde_json::from_str(&note).map_err(damaged)).transpose()
}

pub(crate) fn write(to: &mut dyn Frontier, name: &str, value: &impl Serialize) -> Result<()> {
    Ok(to.keep_note(name, &serde_json::to_string(value).unwrap_or_default(), true).map(drop)?)
}

pub(crate) fn lost_logins(frontier: &mut dyn Frontier) -> Result<BTreeSet<String>> {
    Ok(read(frontier, LOST_LOGINS)?.unwrap_or_default())
}

pub(crate) fn set_lost_logins(
    frontier: &mut dyn Frontier,
    origins: &BTreeSet<String>,
) -> Result<()> {
    write(frontier, LOST_LOGINS, origins)
}

/// The name of the note that says of a record in the archive that it is no version of its URL.
fn on_record(location: Location) -> String {
    format!("disowned {}", serde_json::to_string(&location).unwrap_or_default())
}

pub(crate) fn disown(folder: &mut Folder, location: Location) -> Result<()> {
    Ok(folder.keep_note(&on_record(location), "yes", true).map(drop)?)
}

pub(crate) fn is_disowned(folder: &FolderReader, location: Location) -> Result<bool> {
    Ok(folder.note(&on_record(location))?.is_some())
}

/// The name of the note on what a host's URLs that go last have brought, as JSON.
pub(crate) fn on_trial(host: &str) -> String {
    format!("trial {host}")
}

/// The name of the note on why a host's URLs stay queued. It is empty once the host is asked again.
pub(super) fn on_host(host: &str) -> String {
    format!("host {host}")
}

pub(crate) fn explain_host(folder: &mut Folder, host: &str, why: Option<&Reason>) -> Result<()> {
    let (name, reason) = (on_host(host), why.map(Reason::stored).unwrap_or_default());
    if folder.note(&name)?.unwrap_or_default() != reason {
        folder.keep_note(&name, &reason, true)?;
    }
    Ok(())
}

/// Why the last session on a host left its URLs queued, if it said.
pub(crate) fn hosts_reason(folder: &FolderReader, host: &str) -> Result<Option<Reason>> {
    Ok(folder.note(&on_host(host))?.filter(|note| !note.is_empty()).map(Reason::restore))
}
