//! Pages, links and bodies, from one folder or several.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use crawl_frontier::{Entry, FolderReader, HostSummary, Outcome, host_of};
use polite_fetch::protocol::MAX_REDIRECTS;
use polite_fetch::{Timestamp, Url};

use super::records::{HostRecord, LinkRecord, PageRecord};
use super::reserved::Earlier;
use super::tally::Answers;
use crate::page::{Details, normalised};
use crate::plan::Plan;
use crate::store::notes;
use crate::{Counts, Error, Result, archive};

/// Reads a crawl as it stood when it was opened. It needs no frontier, and works while the crawl
/// runs. Each method fails if a folder cannot be read.
///
/// The folders of several workers are read as one: where they disagree on a URL, the latest answer
/// wins over none.
#[derive(Debug)]
pub struct Reader {
    pub(super) folders: Vec<(PathBuf, FolderReader)>,
    /// One for each folder.
    earlier: Vec<Mutex<Earlier>>,
}

/// The greater stands.
fn rank(entry: &Entry) -> (u8, Option<SystemTime>, bool) {
    let standing = match entry.outcome {
        Outcome::Fetched => 3,
        _ if entry.at.is_some() => 2,
        Outcome::Queued => 1,
        _ => 0,
    };
    (standing, entry.at, entry.reason.is_some())
}

/// Flattens the lists that `expand` makes, and passes errors on.
fn expand<T, U>(
    items: impl Iterator<Item = Result<T>>,
    mut expand: impl FnMut(T) -> Result<Vec<U>>,
) -> impl Iterator<Item = Result<U>> {
    items.flat_map(move |item| -> Vec<Result<U>> {
        item.and_then(&mut expand)
            .map_or_else(|error| vec![Err(error)], |all| all.into_iter().map(Ok).collect())
    })
}

#[allow(clippy::missing_errors_doc)]
impl Reader {
    /// Opens one folder, or several.
    pub fn open(dirs: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self> {
        let mut folders = Vec::new();
        for dir in dirs {
            let named = |error: crawl_frontier::Error| {
                crawl_frontier::Error::new(
                    error.kind(),
                    format!("{}: {error}", dir.as_ref().display()),
                )
            };
            let folder = FolderReader::open(&dir).map_err(named)?;
            let path = dir.as_ref().canonicalize().map_err(crate::error::store)?;
            if folders.iter().all(|(known, _)| *known != path) {
                folders.push((path, folder));
            }
        }
        Ok(Self { earlier: folders.iter().map(|_| Mutex::default()).collect(), folders })
    }

    /// The first folder's [memo](crate::CrawlBuilder::memo).
    pub fn memo(&self) -> Result<Option<String>> {
        Ok(self.folders.first().map(|(_, folder)| folder.note(notes::MEMO)).transpose()?.flatten())
    }

    /// The [depth limit](crate::CrawlBuilder::max_depth) of the first folder's last run.
    #[doc(hidden)]
    pub fn max_depth(&self) -> Result<Option<u32>> {
        self.folders.first().map_or(Ok(None), |(_, folder)| Ok(plan(folder)?.max_depth))
    }

    /// How many URLs have each outcome. For one folder this takes no time.
    pub fn counts(&self) -> Result<Counts> {
        if let [(_, folder)] = &self.folders[..] {
            return Ok(folder.counts());
        }
        let mut counts = Counts::default();
        self.entries()
            .try_for_each(|entry| entry.map(|(_, entry)| *counts.of(entry.outcome) += 1))?;
        Ok(counts)
    }

    /// The [counts](Self::counts), and how the fetched URLs were answered. For one folder this takes
    /// no time, once this version has crawled in it.
    pub fn tally(&self) -> Result<(Counts, Answers)> {
        let mut answers = Answers::default();
        if let [(_, folder)] = &self.folders[..] {
            for count in folder.answers()? {
                answers.add(count.status, &count.head, &count.reason, count.urls);
            }
            return Ok((folder.counts(), answers));
        }
        let mut counts = Counts::default();
        for entry in self.entries() {
            let (_, entry) = entry?;
            *counts.of(entry.outcome) += 1;
            answers.add_entry(&entry);
        }
        Ok((counts, answers))
    }

    /// Each host with a URL that is not skipped, by name.
    pub fn hosts(&self) -> Result<Vec<HostRecord>> {
        let mut hosts: BTreeMap<String, HostRecord> = BTreeMap::new();
        for entry in self.entries() {
            let (_, entry) = entry?;
            let record = hosts.entry(host_of(&entry.url).into()).or_default();
            *record.counts.of(entry.outcome) += 1;
            record.answers.add_entry(&entry);
        }
        let crawled =
            |counts: &Counts| counts.fetched + counts.failed + counts.blocked + counts.queued > 0;
        Ok(hosts
            .into_iter()
            .filter(|(_, record)| crawled(&record.counts))
            .map(|(host, record)| HostRecord { host, ..record })
            .collect())
    }

    /// What became of a URL; `None` if the crawl never saw it. For one that is queued, the reason
    /// also names a limit or a wait that holds it back.
    pub fn page(&self, url: &Url) -> Result<Option<PageRecord>> {
        let Some((place, entry)) = self.find(&normalised(url.clone()).unwrap_or_default())? else {
            return Ok(None);
        };
        let mut page = self.record(place, entry)?;
        if page.outcome == Outcome::Queued {
            page.reason = self.hindrance(&self.folders[place].1, &page.url)?.or(page.reason);
        }
        Ok(Some(page))
    }

    /// The pages whose links led to `page`, from a seed on. It keeps the nearest thousand.
    pub fn path_to(&self, page: &PageRecord) -> Result<Vec<String>> {
        let mut path = Vec::new();
        let mut next = page.referrer.clone();
        while let Some(url) =
            next.filter(|url| path.len() < 1000 && !path.contains(url) && *url != page.url)
        {
            next = self.find(&url)?.and_then(|(_, entry)| entry.referrer);
            path.push(url);
        }
        path.reverse();
        Ok(path)
    }

    /// Every URL, once, in constant memory.
    pub fn pages(&self) -> impl Iterator<Item = Result<PageRecord>> {
        self.entries().map(|entry| {
            let (place, entry) = entry?;
            let mut page = self.record(place, entry)?;
            if page.outcome == Outcome::Queued {
                page.reason = self.hosts_reason(&page.url)?.or(page.reason);
            }
            Ok(page)
        })
    }

    /// Every link, once for each page that has it, in constant memory.
    pub fn links(&self) -> impl Iterator<Item = Result<LinkRecord>> {
        expand(self.entries(), |(place, entry)| {
            let links = if entry.at.is_some() {
                self.folders[place].1.link_entries(&entry)?
            } else {
                Vec::new()
            };
            Ok(links
                .into_iter()
                .map(|link| LinkRecord {
                    from: entry.url.clone(),
                    to: link.to,
                    nofollow: link.unfollowed,
                    rel_nofollow: link.rel_nofollow,
                })
                .collect())
        })
    }

    /// Each link whose target is [broken](PageRecord::is_broken), or redirects to a page that is,
    /// or without end. It comes with the last page.
    pub fn broken_links(&self) -> impl Iterator<Item = Result<(LinkRecord, PageRecord)>> {
        expand(self.links(), |link| {
            let mut url = link.to.clone();
            let mut hops = 0;
            while let Some((_, entry)) = self.find(&url)? {
                let mut page = PageRecord::new(entry)?;
                match &page.redirect {
                    _ if page.is_broken() => {}
                    Some(_) if hops == MAX_REDIRECTS => {
                        page.error = Some(format!("more than {MAX_REDIRECTS} redirects"));
                    }
                    Some(target) => {
                        url = target.clone();
                        hops += 1;
                        continue;
                    }
                    None => break,
                }
                return Ok(vec![(link, page)]);
            }
            Ok(Vec::new())
        })
    }

    /// Writes a URL's decoded body, and returns whether the archive has it.
    pub fn write_body(&self, url: &Url, output: impl Write) -> Result<bool> {
        let Some((place, entry)) = self.find(&normalised(url.clone()).unwrap_or_default())? else {
            return Ok(false);
        };
        match Details::from_bytes(&entry.details)?.and_then(|details| details.location) {
            Some(location) => {
                archive::read_body(&self.folders[place].0, location, output).map(|_| true)
            }
            None => Ok(false),
        }
    }

    /// The record of an entry of the folder at `place`.
    pub(super) fn record(&self, place: usize, entry: Entry) -> Result<PageRecord> {
        let (dir, folder) = &self.folders[place];
        let mut earlier = self.earlier[place].lock().unwrap_or_else(PoisonError::into_inner);
        let unrecorded = earlier.reserved(dir, folder, &entry)?;
        let page = PageRecord::new(entry)?;
        Ok(PageRecord { reserved: page.reserved | unrecorded, ..page })
    }

    /// The entry that stands, and the place of its folder. Of equals, the first stands.
    pub(super) fn find(&self, url: &str) -> Result<Option<(usize, Entry)>> {
        let mut best = None;
        for (place, (_, folder)) in self.folders.iter().enumerate() {
            if let Some(entry) = folder
                .entry(url)?
                .filter(|entry| best.as_ref().is_none_or(|(_, best)| rank(entry) > rank(best)))
            {
                best = Some((place, entry));
            }
        }
        Ok(best)
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = Result<(usize, Entry)>> {
        let all = self
            .folders
            .iter()
            .enumerate()
            .flat_map(|(place, (_, folder))| folder.entries().map(move |entry| (place, entry)));
        all.filter_map(|(place, entry)| {
            let stands = |entry| -> Result<Option<(usize, Entry)>> {
                match self.folders.len() {
                    1 => Ok(Some((place, entry))),
                    _ => Ok(self.find(&entry.url)?.filter(|(best, _)| *best == place)),
                }
            };
            entry.map_err(Error::from).and_then(stands).transpose()
        })
    }

    pub(super) fn hindrance(&self, folder: &FolderReader, url: &str) -> Result<Option<String>> {
        let plan = plan(folder)?;
        let pages: u64 = self
            .folders
            .iter()
            .map(|(_, folder)| folder.counts().fetched + folder.counts().failed)
            .sum();
        if let Some(limit) = plan.max_pages.filter(|limit| pages >= *limit) {
            return Ok(Some(format!(
                "the crawl has reached its limit of {limit} pages (max-pages)"
            )));
        }
        let host = folder.host(host_of(url))?;
        let pages = host.as_ref().map_or(0, |host| host.pages);
        if let Some(limit) = plan.max_pages_per_host.filter(|limit| pages >= *limit) {
            return Ok(Some(format!(
                "its host has reached the limit of {limit} pages (max-pages-per-host)"
            )));
        }
        Ok(self.hosts_reason(url)?.or_else(|| wait(&host?)))
    }

    /// Why the last session on a URL's host left its URLs queued, if it said.
    fn hosts_reason(&self, url: &str) -> Result<Option<String>> {
        let name = notes::on_host(host_of(url));
        for (_, folder) in &self.folders {
            if let Some(reason) = folder.note(&name)?.filter(|reason| !reason.is_empty()) {
                return Ok(Some(reason));
            }
        }
        Ok(None)
    }
}

pub(super) fn plan(folder: &FolderReader) -> Result<Plan> {
    let note = folder.note(notes::PLAN)?;
    Ok(note.and_then(|plan| serde_json::from_str(&plan).ok()).unwrap_or_default())
}

/// For a pause that the run sits out, and for the folders of the first release, which kept only
/// the times. That release parked a host for nothing but a pause or its delay.
fn wait(host: &HostSummary) -> Option<String> {
    let (wish, until) = match host.parked_until {
        Some(parked_until) if parked_until > host.paused_until => ("Crawl-delay", parked_until),
        _ => ("Retry-After", host.paused_until),
    };
    let time = humantime::format_rfc3339_seconds(until.min(Timestamp::MAX.into()));
    (until > SystemTime::now()).then(|| format!("its host's {wish} asks to wait until {time}"))
}
