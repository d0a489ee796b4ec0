//! Pages, links and bodies, from one folder or several.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crawl_frontier::{Entry, FolderReader, HostSummary, Outcome, host_of};
use polite_fetch::protocol::MAX_REDIRECTS;
use polite_fetch::{Cause, Fault, Purposes, Url, WaitReason};

use super::records::{HostRecord, LinkRecord, PageRecord};
use super::tally::Tally;
use crate::page::{Details, normalised, route_name};
use crate::plan::Plan;
use crate::store::{self, notes};
use crate::{Counts, Error, Reason, Result, archive};

/// Reads a crawl as it stood when it was opened. It needs no frontier, and works while the crawl
/// runs. Each method fails if a folder cannot be read.
///
/// The folders of several workers are read as one: where they disagree on a URL, the latest answer
/// wins over none.
#[derive(Debug)]
pub struct Reader {
    pub(super) folders: Vec<(PathBuf, FolderReader)>,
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
            let dir = dir.as_ref();
            let named = |error: crawl_frontier::Error| {
                crawl_frontier::Error::new(error.kind(), format!("{}: {error}", dir.display()))
            };
            let folder = store::open_to_read(dir).map_err(named)?;
            let path = dir.canonicalize().map_err(crate::error::store)?;
            if folders.iter().all(|(known, _)| *known != path) {
                folders.push((path, folder));
            }
        }
        Ok(Self { folders })
    }

    /// The first folder's [memo](crate::CrawlBuilder::memo).
    pub fn memo(&self) -> Result<Option<String>> {
        Ok(self.folders.first().map(|(_, folder)| folder.note(notes::MEMO)).transpose()?.flatten())
    }

    /// Whether the first folder was given any of these seeds before. A run that repeats none keeps the
    /// settings of the last.
    pub fn repeats_a_seed(&self, seeds: &[Url]) -> Result<bool> {
        let Some((_, folder)) = self.folders.first() else { return Ok(false) };
        store::repeats_a_seed(seeds, |url| folder.entry(url))
    }

    /// Whether the last run in each folder took the [assets](crate::CrawlBuilder::assets).
    pub fn has_assets(&self) -> Result<bool> {
        let mut folders = self.folders.iter();
        folders.try_fold(true, |all, (_, folder)| Ok(all && plan(folder)?.assets == Some(true)))
    }

    /// Whether the last run in any of the folders [rendered](crate::Render) pages.
    pub fn renders(&self) -> Result<bool> {
        self.folders
            .iter()
            .try_fold(false, |any, (_, folder)| Ok(any || plan(folder)?.render.is_some()))
    }

    /// The purposes that the last runs in the folders stated.
    pub fn purposes(&self) -> Result<Purposes> {
        self.folders.iter().map(|(_, folder)| Ok(plan(folder)?.purposes())).collect()
    }

    /// Counts the URLs. For one folder of the current format this takes no time.
    pub fn tally(&self) -> Result<Tally> {
        let mut tally = Tally::default();
        if let [(_, folder)] = &self.folders[..] {
            folder.answers()?.iter().for_each(|of| tally.answers.add(of.status, of.class, of.urls));
            return Ok(Tally { counts: folder.counts(), ..tally });
        }
        for entry in self.entries() {
            let (_, entry) = entry?;
            *tally.counts.of(entry.outcome) += 1;
            tally.answers.add_entry(&entry);
        }
        Ok(tally)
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
        hosts.retain(|_, record| crawled(&record.counts));
        Ok(hosts.into_iter().map(|(host, record)| HostRecord { host, ..record }).collect())
    }

    /// What became of a URL; `None` if the crawl never saw it. For one that is queued, the reason
    /// also names a limit or a wait that holds it back.
    pub fn page(&self, url: &Url) -> Result<Option<PageRecord>> {
        let Some((place, entry)) = self.find(&self.name(url)?)? else {
            return Ok(None);
        };
        let hindrance = match entry.outcome {
            Outcome::Queued => self.hindrance(&self.folders[place].1, &entry.url)?,
            _ => None,
        };
        Ok(Some(PageRecord::new(entry)?.because(hindrance)))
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
            let page = PageRecord::new(entry?.1)?;
            match page.outcome {
                Outcome::Queued => self.hosts_reason(&page.url).map(|reason| page.because(reason)),
                _ => Ok(page),
            }
        })
    }

    /// Every link, once for each page that has it, in constant memory.
    pub fn links(&self) -> impl Iterator<Item = Result<LinkRecord>> {
        expand(self.entries(), |(place, entry)| {
            let links =
                if entry.at.is_some() { self.folders[place].1.links(&entry)? } else { Vec::new() };
            let record =
                |crawl_frontier::LinkEntry { to, unfollowed: nofollow, rel_nofollow, .. }| {
                    LinkRecord { from: entry.url.clone(), to, nofollow, rel_nofollow }
                };
            Ok(links.into_iter().map(record).collect())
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
                let same = match &page.cause {
                    Some(Reason::SamePage(first) | Reason::SameRoute(first)) => Some(first),
                    _ => None,
                };
                match same.or(page.redirect.as_ref()) {
                    _ if page.is_broken() => {}
                    Some(_) if hops == MAX_REDIRECTS => {
                        let message = format!("more than {MAX_REDIRECTS} redirects");
                        let fault = Fault::new(Cause::RedirectLoop, message);
                        page = page.because(Some(Reason::Failed(fault)));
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

    /// Writes a URL's decoded body, which for a route is that of its document, and returns whether the archive has it.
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

    /// Writes what a browser has shown of a URL, and returns whether the archive has that.
    pub fn write_dom(&self, url: &Url, mut output: impl Write) -> Result<bool> {
        let Some((place, entry)) = self.find(&self.name(url)?)? else { return Ok(false) };
        let dom = Details::from_bytes(&entry.details)?.and_then(|details| details.dom?.location);
        let Some(location) = dom else { return Ok(false) };
        let dom = warc_archive::read_conversion(&self.folders[place].0, location)?;
        output.write_all(&dom).map(|()| true).map_err(Error::Output)
    }

    /// Under which the crawl knows a URL. Its fragment counts only if that is a route of the crawl's.
    pub(super) fn name(&self, url: &Url) -> Result<String> {
        match route_name(url) {
            Some(route) if self.find(&route)?.is_some() => Ok(route),
            _ => Ok(normalised(url.clone()).unwrap_or_default()),
        }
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
        let folders = self.folders.iter().enumerate();
        let all =
            folders.flat_map(|(place, (_, it))| it.entries().map(move |entry| (place, entry)));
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

    pub(super) fn hindrance(&self, folder: &FolderReader, url: &str) -> Result<Option<Reason>> {
        let plan = plan(folder)?;
        let counts = self.folders.iter().map(|(_, folder)| folder.counts());
        let pages: u64 = counts.map(|counts| counts.fetched + counts.failed).sum();
        if let Some(limit) = plan.max_pages.filter(|limit| pages >= *limit) {
            return Ok(Some(Reason::PageLimit(limit)));
        }
        let host = folder.host(host_of(url))?;
        let pages = host.as_ref().map_or(0, |host| host.pages);
        if let Some(limit) = plan.page_limit(host_of(url)).filter(|limit| pages >= *limit) {
            return Ok(Some(Reason::HostPageLimit(limit)));
        }
        Ok(self.hosts_reason(url)?.or_else(|| wait(&host?)))
    }

    fn hosts_reason(&self, url: &str) -> Result<Option<Reason>> {
        let folders =
            self.folders.iter().map(|(_, folder)| notes::hosts_reason(folder, host_of(url)));
        folders.filter_map(Result::transpose).next().transpose()
    }
}

pub(super) fn plan(folder: &FolderReader) -> Result<Plan> {
    let note = folder.note(notes::PLAN)?;
    Ok(note.and_then(|plan| serde_json::from_str(&plan).ok()).unwrap_or_default())
}

/// For a host whose session left no reason. One that is parked beyond its pause waits for its delay.
fn wait(host: &HostSummary) -> Option<Reason> {
    let (wait, until) = match host.parked_until {
        Some(until) if until > host.paused_until => (WaitReason::CrawlDelay, until),
        _ => (WaitReason::RetryAfter, host.paused_until),
    };
    (until > SystemTime::now()).then(|| Reason::Waiting { wait, until: until.into() })
}
