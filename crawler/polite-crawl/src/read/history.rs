//! Each version of a page. Only the archive has the older ones.

use std::collections::HashMap;
use std::io::{self, Write};
use std::time::SystemTime;

use crawl_frontier::{Entry, FolderReader, Outcome};
use polite_fetch::Url;
use polite_fetch::http::{HeaderMap, header};
use polite_fetch::protocol::is_transient;
use warc_archive::{Capture, Location, Scan};
use xxhash_rust::xxh3::Xxh3;

use super::reader::Reader;
use super::records::{Revision, Unchecked, Version, VersionRecord};
use crate::Result;
use crate::archive;
use crate::error::damaged;
use crate::page::{Change, Class, Details, normalised};
use crate::store::notes;

/// The memory for the changed pages that one pass over the archive looks for.
const BATCH_WEIGHT: usize = 128 << 20;
/// About what such a page takes beside its URL, which is held twice.
const PAGE_WEIGHT: usize = 400;

/// A response record, and the place of its folder.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Body {
    place: usize,
    location: Location,
    status: u16,
}

/// An answer in the archive.
#[derive(Clone, Copy)]
struct Answer {
    version: u32,
    time: SystemTime,
    body: Body,
}

/// Numbers the captures of one URL, and finds the body that each revisit record stands for.
#[derive(Default)]
struct Numbering {
    count: u32,
    /// The last response in each folder that has one.
    bodies: Vec<Body>,
}

impl Numbering {
    fn answer(&mut self, place: usize, capture: &Capture) -> Option<Answer> {
        if let Some((status, location)) = capture.response {
            self.bodies.retain(|body| body.place != place);
            self.bodies.push(Body { place, location, status });
        }
        let body = *self.bodies.iter().find(|body| body.place == place)?;
        self.count += 1;
        Some(Answer { version: self.count, time: capture.time, body })
    }
}

/// The last two answers of a changed page, passing over transient failures before the last.
#[derive(Default)]
struct LastTwo {
    numbering: Numbering,
    before: Option<Answer>,
    after: Option<Answer>,
}

impl LastTwo {
    fn add(&mut self, place: usize, capture: &Capture) {
        if let Some(answer) = self.numbering.answer(place, capture) {
            let earlier = self.after.replace(answer);
            self.before = earlier.filter(|one| !is_transient(one.body.status)).or(self.before);
        }
    }
}

/// A page that may differ from its version before.
struct Changed {
    url: String,
    is_archived: bool,
}

/// Takes the size and the digest of a body.
#[derive(Default)]
struct Measure {
    size: u64,
    hasher: Xxh3,
}

impl Write for Measure {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.size += bytes.len() as u64;
        self.hasher.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[allow(clippy::missing_errors_doc)]
impl Reader {
    /// Whether any of the folders has archived an answer.
    pub fn has_archive(&self) -> Result<bool> {
        Ok(self.archive_ends()?.iter().any(|end| *end != Location::default()))
    }

    /// Each archived answer for a URL, oldest first. It reads the whole archive.
    pub fn history(&self, url: &Url) -> Result<Vec<VersionRecord>> {
        let mut records = Vec::new();
        let mut last: Option<(Body, Details)> = None;
        for Answer { version, time, body } in self.answers(url)? {
            let mut details = match &last {
                Some((same, details)) if *same == body => details.clone(),
                _ => self.measure(url, body)?,
            };
            details.change = last.map_or(Change::New, |(_, before)| details.compare(&before));
            let Details { status, change, size, .. } = details;
            records.push(VersionRecord { version, time, status, change, bytes: size });
            last = Some((body, details));
        }
        Ok(records)
    }

    /// One version of a URL, by its number in the [history](Self::history).
    pub fn version(&self, url: &Url, version: u32) -> Result<Option<Version>> {
        let answer = self.answers(url)?.into_iter().find(|answer| answer.version == version);
        answer.map(|answer| self.load(url.as_str(), answer)).transpose()
    }

    /// The last change of a URL, if its latest visit found one.
    pub fn revision(&self, url: &Url) -> Result<Option<Revision>> {
        let entry = self.find(&normalised(url.clone()).unwrap_or_default())?;
        self.revisions_of(entry.into_iter().map(Ok)).next().transpose()
    }

    /// Each page that its latest visit found changed or gone, with its version before. A transient
    /// failure is no change, and is never the version before.
    ///
    /// It holds one page's bodies at a time, and reads the archive once for about every 250,000
    /// changed pages.
    pub fn revisions(&self) -> impl Iterator<Item = Result<Revision>> {
        self.revisions_of(self.entries())
    }

    /// How many pages the last refresh could not check, of all or of one URL, and whether it was cut
    /// short. Each keeps its answer from before.
    pub fn unchecked(&self, url: Option<&Url>) -> Result<Unchecked> {
        let is_unchecked = |(_, entry): (usize, Entry)| {
            let is_open = matches!(entry.outcome, Outcome::Queued | Outcome::Failed);
            let was_answered = Details::from_bytes(&entry.details)?.is_some();
            Ok(u64::from(was_answered && (is_open || Class::from(entry.class).is_stale)))
        };
        let pages = match url.cloned().map(normalised) {
            Some(url) => self.find(&url.unwrap_or_default())?.map_or(Ok(0), is_unchecked)?,
            None => self.entries().map(|entry| is_unchecked(entry?)).sum::<Result<u64>>()?,
        };
        let mut is_cut_short = false;
        for (_, folder) in &self.folders {
            is_cut_short |= notes::CUT_SHORT.read(folder)?;
        }
        Ok(Unchecked { pages, is_cut_short })
    }

    fn revisions_of(
        &self,
        entries: impl Iterator<Item = Result<(usize, Entry)>>,
    ) -> impl Iterator<Item = Result<Revision>> {
        let mut changed = entries
            .filter_map(|entry| entry.and_then(|(at, entry)| self.changed(at, entry)).transpose());
        let mut batch = Vec::new().into_iter();
        let mut found = HashMap::new();
        let mut next = move || -> Result<Option<Revision>> {
            loop {
                for page in batch.by_ref() {
                    if let Some(revision) = self.revise(page, &found)? {
                        return Ok(Some(revision));
                    }
                }
                let pages = take_batch(&mut changed)?;
                if pages.is_empty() {
                    return Ok(None);
                }
                found.clear();
                found.extend(pages.iter().map(|page| (page.url.clone(), LastTwo::default())));
                self.find_last_two(&mut found)?;
                batch = pages.into_iter();
            }
        };
        std::iter::from_fn(move || next().transpose())
    }

    fn changed(&self, place: usize, entry: Entry) -> Result<Option<Changed>> {
        let details = Details::from_bytes(&entry.details)?;
        let Some(details) = details
            .filter(|details| entry.outcome == Outcome::Fetched && !is_transient(details.status))
        else {
            return Ok(None);
        };
        let mut may_differ = matches!(details.change, Change::Changed | Change::Gone);
        // A page that is new to its folder may have an earlier version in another.
        if details.change == Change::New {
            for (_, (_, other)) in self.folders.iter().enumerate().filter(|(at, _)| *at != place) {
                may_differ |= other.entry(&entry.url)?.is_some_and(|it| !it.details.is_empty());
            }
        }
        Ok(may_differ.then(|| Changed { url: entry.url, is_archived: details.location.is_some() }))
    }

    fn find_last_two(&self, pages: &mut HashMap<String, LastTwo>) -> Result<()> {
        let mut captures = self.captures()?;
        while let Some((place, capture)) = captures.next(|url| pages.contains_key(url))? {
            if let Some(page) = pages.get_mut(&capture.url) {
                page.add(place, &capture);
            }
        }
        Ok(())
    }

    fn revise(&self, page: Changed, found: &HashMap<String, LastTwo>) -> Result<Option<Revision>> {
        let Changed { url, is_archived } = page;
        let is_gone = |answer: Answer| matches!(answer.body.status, 404 | 410);
        let versions = match found.get(&url).filter(|_| is_archived) {
            Some(&LastTwo { before: Some(before), after: Some(after), .. }) => {
                let (old, new) = (self.load(&url, before)?, self.load(&url, after)?);
                let is_same = (old.status, &old.redirect, &old.body)
                    == (new.status, &new.redirect, &new.body);
                if is_same || is_gone(before) && is_gone(after) {
                    return Ok(None);
                }
                Some((old, new))
            }
            // All that came before were failures.
            Some(LastTwo { after: Some(after), .. }) if after.version > 1 => return Ok(None),
            _ => None,
        };
        Ok(Some(Revision { url, versions }))
    }

    fn answers(&self, url: &Url) -> Result<Vec<Answer>> {
        let wanted = normalised(url.clone()).unwrap_or_default();
        let mut captures = self.captures()?;
        let mut numbering = Numbering::default();
        let mut answers = Vec::new();
        while let Some((place, capture)) = captures.next(|url| url == wanted)? {
            answers.extend(numbering.answer(place, &capture));
        }
        Ok(answers)
    }

    /// The details that a comparison needs.
    fn measure(&self, url: &Url, body: Body) -> Result<Details> {
        let mut measure = Measure::default();
        let headers = archive::read_body(&self.folders[body.place].0, body.location, &mut measure)?;
        Ok(Details {
            status: body.status,
            size: measure.size,
            digest: measure.hasher.digest128().to_be_bytes(),
            redirect: redirect(url.as_str(), body.status, &headers),
            ..Details::default()
        })
    }

    fn load(&self, url: &str, answer: Answer) -> Result<Version> {
        let Answer { version, time, body: Body { place, location, status } } = answer;
        let mut body = Vec::new();
        let headers = archive::read_body(&self.folders[place].0, location, &mut body)?;
        let types = headers.get_all(header::CONTENT_TYPE).into_iter();
        let content_type = types
            .map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned())
            .rfind(|value| value.contains('/') && !value.starts_with("*/*"));
        let redirect = redirect(url, status, &headers);
        Ok(Version { version, time, status, content_type, redirect, body })
    }

    pub(super) fn archive_ends(&self) -> Result<Vec<Location>> {
        let mut ends = Vec::new();
        for (_, folder) in &self.folders {
            let end = folder.note(notes::ARCHIVE_END)?.map(|note| serde_json::from_str(&note));
            let end = end.transpose().map_err(|_| damaged("the archive's length is damaged"))?;
            ends.push(end.unwrap_or_default());
        }
        Ok(ends)
    }

    fn captures(&self) -> Result<Captures<'_>> {
        let folders = self.folders.iter().zip(self.archive_ends()?);
        let scans = folders.map(|((dir, folder), end)| (Scan::new(dir, end), folder, None));
        Ok(Captures(scans.collect()))
    }
}

/// The scans of all folders, each with the capture that it has read ahead.
struct Captures<'a>(Vec<(Scan<'a>, &'a FolderReader, Option<Capture>)>);

impl Captures<'_> {
    /// Merges the folders by time. Each keeps its own order, even if its clock was set back.
    fn next(&mut self, wanted: impl Fn(&str) -> bool) -> Result<Option<(usize, Capture)>> {
        for (scan, folder, ahead) in &mut self.0 {
            while ahead.is_none() {
                let Some(capture) = scan.find(&wanted)? else { break };
                let disowned = capture.response.map(|(_, at)| notes::is_disowned(folder, at));
                *ahead = (disowned.transpose()? != Some(true)).then_some(capture);
            }
        }
        let waiting = self.0.iter().enumerate();
        let first = waiting.filter_map(|(at, (.., ahead))| Some((ahead.as_ref()?.time, at))).min();
        Ok(first.and_then(|(_, place)| Some((place, self.0[place].2.take()?))))
    }
}

fn take_batch(pages: &mut impl Iterator<Item = Result<Changed>>) -> Result<Vec<Changed>> {
    let mut batch = Vec::new();
    let mut weight = 0;
    while weight < BATCH_WEIGHT
        && let Some(page) = pages.next().transpose()?
    {
        weight += 2 * page.url.len() + PAGE_WEIGHT;
        batch.push(page);
    }
    Ok(batch)
}

fn redirect(url: &str, status: u16, headers: &HeaderMap) -> Option<String> {
    let target = headers.get(header::LOCATION).filter(|_| matches!(status, 301..=303 | 307 | 308));
    let target = String::from_utf8_lossy(target?.as_bytes());
    normalised(Url::parse(url).ok()?.join(&target).ok()?)
}
