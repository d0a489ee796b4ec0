//! Each version of a page. Only the archive has the older ones.

use std::io::{self, Write};
use std::time::SystemTime;

use crawl_frontier::FolderReader;
use polite_fetch::Url;
use polite_fetch::http::{HeaderMap, header};
use warc_archive::{Capture, Location, Scan};
use xxhash_rust::xxh3::Xxh3;

use super::reader::Reader;
use super::records::{Version, VersionRecord};
use crate::Result;
use crate::archive;
use crate::error::damaged;
use crate::page::{Change, Details, Dom, normalised, split_route};
use crate::store::notes;

/// A response record, and the place of its folder. For a route it is the record of its DOM.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Body {
    pub(super) place: usize,
    pub(super) location: Location,
    pub(super) status: u16,
    dom: Option<Location>,
}

/// An answer in the archive.
#[derive(Clone, Copy)]
pub(super) struct Answer {
    pub(super) version: u32,
    pub(super) time: SystemTime,
    pub(super) body: Body,
}

/// Numbers the captures of one URL, and finds the body that each revisit record stands for.
#[derive(Default)]
pub(super) struct Numbering {
    count: u32,
    /// The last response in each folder that has one.
    bodies: Vec<Body>,
    /// The DOMs whose answers come next: the place of the folder, the time, and the record.
    doms: Vec<(usize, SystemTime, Location)>,
}

impl Numbering {
    pub(super) fn answer(&mut self, place: usize, capture: &Capture) -> Option<Answer> {
        let mut response = capture.response;
        if let Some(location) = capture.conversion {
            self.doms.retain(|(folder, ..)| *folder != place);
            self.doms.push((place, capture.time, location));
            response = Some(split_route(&capture.url).1.map(|_| (200, location))?);
        }
        if let Some((status, location)) = response {
            self.bodies.retain(|body| body.place != place);
            self.bodies.push(Body { place, location, status, dom: None });
        }
        let dom =
            self.doms.iter().find(|(folder, time, _)| (*folder, *time) == (place, capture.time));
        let body = *self.bodies.iter().find(|body| body.place == place)?;
        let body = Body { dom: dom.map(|(.., location)| *location), ..body };
        self.count += 1;
        Some(Answer { version: self.count, time: capture.time, body })
    }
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

    pub(super) fn answers(&self, url: &Url) -> Result<Vec<Answer>> {
        let wanted = self.name(url)?;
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
        let (headers, dom) = self.read(body, &mut measure)?;
        Ok(Details {
            dom: dom.as_deref().map(Dom::of),
            status: body.status,
            size: measure.size,
            digest: measure.hasher.digest128().to_be_bytes(),
            redirect: redirect(url.as_str(), body.status, &headers),
            ..Details::default()
        })
    }

    pub(super) fn load(&self, url: &str, answer: Answer) -> Result<Version> {
        let Answer { version, time, body: Body { status, .. } } = answer;
        let mut body = Vec::new();
        let (headers, dom) = self.read(answer.body, &mut body)?;
        let types = headers.get_all(header::CONTENT_TYPE).into_iter();
        let content_type = types
            .map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned())
            .rfind(|value| value.contains('/') && !value.starts_with("*/*"));
        let redirect = redirect(url, status, &headers);
        Ok(Version { version, time, status, content_type, redirect, body, dom })
    }

    /// Writes the decoded body, and returns its headers and its DOM.
    fn read(&self, body: Body, output: impl Write) -> Result<(HeaderMap, Option<Vec<u8>>)> {
        let dir = &self.folders[body.place].0;
        let headers = match body.dom == Some(body.location) {
            true => HeaderMap::new(),
            false => archive::read_body(dir, body.location, output)?,
        };
        Ok((headers, body.dom.map(|dom| warc_archive::read_conversion(dir, dom)).transpose()?))
    }

    pub(super) fn archive_ends(&self) -> Result<Vec<Location>> {
        Ok(self.locations(notes::ARCHIVE_END)?.into_iter().map(Option::unwrap_or_default).collect())
    }

    /// The place in each folder's archive that this note names.
    pub(super) fn locations(&self, name: &str) -> Result<Vec<Option<Location>>> {
        let read = |(_, folder): &(_, FolderReader)| {
            let location = folder.note(name)?.map(|note| serde_json::from_str(&note));
            location.transpose().map_err(|_| damaged("the archive's length is damaged"))
        };
        self.folders.iter().map(read).collect()
    }

    pub(super) fn captures(&self) -> Result<Captures<'_>> {
        let folders = self.folders.iter().zip(self.archive_ends()?);
        let scans = folders.map(|((dir, folder), end)| (Scan::new(dir, end), folder, None));
        Ok(Captures(scans.collect()))
    }
}

/// The scans of all folders, each with the capture that it has read ahead.
pub(super) struct Captures<'a>(Vec<(Scan<'a>, &'a FolderReader, Option<Capture>)>);

impl Captures<'_> {
    /// Merges the folders by time. Each keeps its own order, even if its clock was set back.
    pub(super) fn next(
        &mut self,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<Option<(usize, Capture)>> {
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

fn redirect(url: &str, status: u16, headers: &HeaderMap) -> Option<String> {
    let target = headers.get(header::LOCATION).filter(|_| matches!(status, 301..=303 | 307 | 308));
    let target = String::from_utf8_lossy(target?.as_bytes());
    normalised(Url::parse(url).ok()?.join(&target).ok()?)
}
