//! Which two versions of a page show how it has changed.

use std::collections::HashMap;
use std::time::SystemTime;

use crawl_frontier::{Entry, Outcome};
use polite_fetch::Url;
use polite_fetch::protocol::is_transient;
use warc_archive::Location;

use super::history::{Answer, Numbering};
use super::reader::Reader;
use super::records::{Revision, Unchecked};
use crate::Result;
use crate::page::{Change, Class, Details};
use crate::store::notes;
use crate::tag::{Kind, Tag};

/// The memory for the pages that one pass over the archive looks for.
const BATCH_WEIGHT: usize = 128 << 20;
/// About what such a page takes beside its URL, which is held twice.
const PAGE_WEIGHT: usize = 400;

/// What a page is compared with.
#[derive(Clone, Copy)]
enum Since {
    VisitBefore,
    Time(SystemTime),
}

/// The answers of a page that matter, of which none is a transient failure.
#[derive(Default)]
struct Ends {
    numbering: Numbering,
    first: Option<Answer>,
    before: Option<Answer>,
    after: Option<Answer>,
}

impl Ends {
    fn add(&mut self, answer: Answer, since: Since) {
        self.before = match since {
            Since::VisitBefore => self.after,
            Since::Time(time) if answer.time <= time => Some(answer),
            Since::Time(_) => self.before,
        };
        self.first.get_or_insert(answer);
        self.after = Some(answer);
    }
}

/// A page that may have changed.
struct Candidate {
    url: String,
    /// What its last visit found.
    change: Change,
    is_archived: bool,
    /// An asset or a sitemap is no news under another name.
    is_page: bool,
}

/// Where each folder's archive ended when it was first refreshed.
struct FirstRefresh(Vec<Option<Location>>);

impl FirstRefresh {
    /// What the first crawl found is where a watch begins, and no news.
    fn precedes(&self, answer: Answer) -> bool {
        self.0[answer.body.place].is_some_and(|start| answer.body.location >= start)
    }
}

#[allow(clippy::missing_errors_doc)]
impl Reader {
    /// Each page that the last refresh found new, changed or gone, with its version before. A
    /// transient failure is no change, and is never the version before.
    ///
    /// It holds one page's bodies at a time, and reads the archive once for about every 250,000 such
    /// pages.
    pub fn revisions(&self) -> impl Iterator<Item = Result<Revision>> {
        self.revise_each(self.entries(), Since::VisitBefore)
    }

    /// Likewise, each page that differs from what it was at `time`. One that the first crawl fetched
    /// only later is compared with its first version.
    pub fn revisions_since(&self, time: SystemTime) -> impl Iterator<Item = Result<Revision>> {
        self.revise_each(self.entries(), Since::Time(time))
    }

    /// How one page differs from what it was at `time`, if it does.
    pub fn revision_since(&self, url: &Url, time: SystemTime) -> Result<Option<Revision>> {
        let entry = self.find(&self.name(url)?)?;
        self.revise_each(entry.into_iter().map(Ok), Since::Time(time)).next().transpose()
    }

    /// Each change of one page, the latest first. It reads the whole archive.
    pub fn revisions_of(&self, url: &Url) -> Result<impl Iterator<Item = Result<Revision>>> {
        let first_refresh = FirstRefresh(self.locations(notes::FIRST_REFRESH)?);
        let mut answers = self.answers(url)?;
        answers.retain(|answer| !is_transient(answer.body.status));
        let url = self.name(url)?;
        let details = self.find(&url)?.map(|(_, entry)| Details::from_bytes(&entry.details));
        let lacks_version = details.transpose()?.flatten().is_some_and(|details| {
            let has_changed = matches!(details.change, Change::Changed | Change::Gone);
            !details.is_archived()
                || has_changed && answers.last().is_some_and(|it| it.version == 1)
        });
        let unknown = Revision { url: url.clone(), change: Change::Changed, versions: None };
        let places = 0..answers.len();
        let revise = move |at: usize| match (at.checked_sub(1), answers[at]) {
            (None, first) if !first_refresh.precedes(first) => Ok(None),
            (before, after) => self.revise(&url, before.map(|at| answers[at]), after),
        };
        Ok(lacks_version
            .then_some(Ok(unknown))
            .into_iter()
            .chain(places.rev().filter_map(move |at| revise(at).transpose())))
    }

    /// How many pages the last refresh could not check, of all or of one URL, and whether it was cut
    /// short. Each keeps its answer from before.
    pub fn unchecked(&self, url: Option<&Url>) -> Result<Unchecked> {
        let is_unchecked = |(_, entry): (usize, Entry)| {
            let is_open =
                matches!(entry.outcome, Outcome::Queued | Outcome::Failed | Outcome::Blocked);
            let was_answered = Details::from_bytes(&entry.details)?.is_some();
            Ok(u64::from(was_answered && (is_open || Class::from(entry.class).is_stale)))
        };
        let pages = match url {
            Some(url) => self.find(&self.name(url)?)?.map_or(Ok(0), is_unchecked)?,
            None => self.entries().map(|entry| is_unchecked(entry?)).sum::<Result<u64>>()?,
        };
        let mut is_cut_short = false;
        for (_, folder) in &self.folders {
            is_cut_short |= notes::CUT_SHORT.read(folder)?;
        }
        Ok(Unchecked { pages, is_cut_short })
    }

    fn revise_each(
        &self,
        mut entries: impl Iterator<Item = Result<(usize, Entry)>>,
        since: Since,
    ) -> impl Iterator<Item = Result<Revision>> {
        let mut batch = Vec::new().into_iter();
        let mut found = HashMap::new();
        let mut first_refresh = FirstRefresh(Vec::new());
        let mut next = move || -> Result<Option<Revision>> {
            loop {
                for page in batch.by_ref() {
                    if let Some(revision) = self.revise_ends(page, &found, &first_refresh)? {
                        return Ok(Some(revision));
                    }
                }
                first_refresh = FirstRefresh(self.locations(notes::FIRST_REFRESH)?);
                let pages = self.take_batch(&mut entries, &first_refresh, since)?;
                if pages.is_empty() {
                    return Ok(None);
                }
                found.clear();
                found.extend(pages.iter().map(|page| (page.url.clone(), Ends::default())));
                self.find_ends(&mut found, since)?;
                batch = pages.into_iter();
            }
        };
        std::iter::from_fn(move || next().transpose())
    }

    fn take_batch(
        &self,
        entries: &mut impl Iterator<Item = Result<(usize, Entry)>>,
        first_refresh: &FirstRefresh,
        since: Since,
    ) -> Result<Vec<Candidate>> {
        let (mut batch, mut weight) = (Vec::new(), 0);
        while weight < BATCH_WEIGHT
            && let Some((place, entry)) = entries.next().transpose()?
        {
            let Some(details) = Details::from_bytes(&entry.details)? else { continue };
            let may_differ = match (since, details.change) {
                (Since::Time(time), _) => entry.at.is_some_and(|at| at > time),
                _ if entry.outcome != Outcome::Fetched || is_transient(details.status) => false,
                (_, Change::Unchanged) => false,
                (_, Change::Changed | Change::Gone) => true,
                (_, Change::New) => {
                    first_refresh.0[place].is_some()
                        || self.is_in_other_folder(place, &entry.url)?
                }
            };
            if may_differ {
                weight += 2 * entry.url.len() + PAGE_WEIGHT;
                let is_archived = details.is_archived();
                let is_page = Tag::from(entry.tag).kind == Kind::Page;
                batch.push(Candidate {
                    url: entry.url,
                    change: details.change,
                    is_archived,
                    is_page,
                });
            }
        }
        Ok(batch)
    }

    fn is_in_other_folder(&self, place: usize, url: &str) -> Result<bool> {
        for (_, (_, other)) in self.folders.iter().enumerate().filter(|(at, _)| *at != place) {
            if other.entry(url)?.is_some_and(|entry| !entry.details.is_empty()) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn find_ends(&self, pages: &mut HashMap<String, Ends>, since: Since) -> Result<()> {
        let mut captures = self.captures()?;
        while let Some((place, capture)) = captures.next(|url| pages.contains_key(url))? {
            if let Some(ends) = pages.get_mut(&capture.url)
                && let Some(answer) = ends.numbering.answer(place, &capture)
                && !is_transient(answer.body.status)
            {
                ends.add(answer, since);
            }
        }
        Ok(())
    }

    fn revise_ends(
        &self,
        Candidate { url, change, is_archived, is_page }: Candidate,
        found: &HashMap<String, Ends>,
        first_refresh: &FirstRefresh,
    ) -> Result<Option<Revision>> {
        let ends = found.get(&url).and_then(|it| Some((it.first?, it.before, it.after?)));
        let has_changed = matches!(change, Change::Changed | Change::Gone);
        // Only a run without the archive leaves a changed page with one version.
        if !is_archived || has_changed && ends.is_some_and(|(.., after)| after.version == 1) {
            return Ok(Some(Revision { url, change, versions: None }));
        }
        let Some((first, before, after)) = ends else { return Ok(None) };
        let baseline = Some(first).filter(|first| !is_page || !first_refresh.precedes(*first));
        self.revise(&url, before.or(baseline), after)
    }

    /// `None` if they are the same, or if neither is a page.
    fn revise(&self, url: &str, before: Option<Answer>, after: Answer) -> Result<Option<Revision>> {
        let is_gone = |answer: Answer| matches!(answer.body.status, 404 | 410);
        let change = match before {
            None if after.body.status >= 300 => return Ok(None),
            None => Change::New,
            Some(before) if before.body == after.body => return Ok(None),
            Some(before) if is_gone(after) && is_gone(before) => return Ok(None),
            Some(_) if is_gone(after) => Change::Gone,
            Some(_) => Change::Changed,
        };
        let old = before.map(|before| self.load(url, before)).transpose()?;
        let new = self.load(url, after)?;
        let is_same = old.as_ref().is_some_and(|old| {
            (old.status, &old.redirect, old.shown().0) == (new.status, &new.redirect, new.shown().0)
        });
        Ok((!is_same).then(|| Revision { url: url.into(), change, versions: Some((old, new)) }))
    }
}
