//! Checks the links between the files of a built site, on all cores.

use std::io::Read;
use std::num::NonZero;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use page_links::Document;
use polite_fetch::Url;

use super::files::{File, Files};
use super::findings::Findings;
use super::flaw::Flaw;
use super::report::Judgement;
use super::spool::{BATCH, Batch, Spool};
use super::verdict;
use crate::page::{Anchors, Reference, extractor};
use crate::scope::Patterns;
use crate::tag::{Kind, Tag};
use crate::{Error, Result};

/// A larger page or style sheet is not read.
const MAX_FILE: u64 = 256 << 20;
/// Larger files are read one at a time, so that more cores take no more memory.
const LARGE: u64 = 4 << 20;

/// A folder whose files are read.
pub(super) struct Scanned {
    files: Files,
    /// In the order of the files, for those that can have links.
    pages: Vec<Option<Page>>,
    /// The links that are not known to work yet, each with the tag of its kind.
    open: Spool<(Reference, u32)>,
    has_outside: AtomicBool,
}

/// What is kept of a file.
#[derive(Default)]
struct Page {
    /// If not, it only has its anchors.
    is_checked: bool,
    anchors: Anchors,
    links: u64,
    left_out: u64,
    open: Vec<Batch>,
    /// What is wrong with the file itself.
    fault: Option<Judgement>,
}

enum Lead {
    Faulty(Judgement),
    /// To the file at this place.
    File(usize),
    Outside,
}

impl Scanned {
    pub(super) fn new(root: &Path, base: Option<Url>, patterns: &Patterns) -> Result<Self> {
        let files = Files::list(root, base)?;
        let mut scanned =
            Self { files, pages: Vec::new(), open: Spool::new(), has_outside: false.into() };
        scanned.pages = scanned.read_all(patterns)?;
        match scanned.pages.iter().flatten().any(|page| page.is_checked) {
            true => Ok(scanned),
            false => Err(Error::Settings(format!("{} has no HTML file to check", root.display()))),
        }
    }

    pub(super) fn has_outside(&self) -> bool {
        self.has_outside.load(Relaxed)
    }

    /// Judges each link, and leaves those that lead `outside` to that function, with their file.
    pub(super) fn judge(
        &self,
        findings: &mut Findings,
        mut outside: impl FnMut(&str, &Reference, Kind, &mut Findings) -> Result<()>,
    ) -> Result<()> {
        for (file, page) in self.files.all.iter().zip(&self.pages) {
            let Some(page) = page.as_ref().filter(|page| page.is_checked) else { continue };
            let from = file.path.to_string_lossy();
            let add = |findings: &mut Findings, fault, link: Reference| {
                let named =
                    Reference { url: self.files.name(&link.target()), fragment: None, ..link };
                findings.add(fault, Some(&from), &named)
            };
            findings.report.pages += 1;
            findings.report.links += page.links;
            findings.report.left_out += page.left_out;
            for batch in &page.open {
                for (link, tag) in self.open.get(*batch)? {
                    let fault = match self.follow(&link) {
                        Lead::Faulty(fault) => Some(fault),
                        Lead::File(place) => self.pages[place]
                            .as_ref()
                            .and_then(|target| verdict::of_anchor(&link, &target.anchors)),
                        Lead::Outside => {
                            outside(&from, &link, Tag::from(tag).kind, findings).map(|()| None)?
                        }
                    };
                    fault.map_or(Ok(()), |fault| add(findings, fault, link))?;
                }
            }
            if let Some(fault) = page.fault.clone() {
                add(findings, fault, Reference::to(file.url.as_str()))?;
            }
        }
        Ok(())
    }

    fn follow(&self, link: &Reference) -> Lead {
        match (&link.fault, self.files.below_base(&link.url)) {
            (Some(fault), _) => Lead::Faulty(Judgement::broken(Flaw::Malformed(fault.clone()))),
            (None, Some(path)) => self.files.find(path).map_or_else(Lead::Faulty, Lead::File),
            (None, None) => Lead::Outside,
        }
    }

    fn read_all(&self, patterns: &Patterns) -> Result<Vec<Option<Page>>> {
        let pages: Vec<_> = self.files.all.iter().map(|_| OnceLock::new()).collect();
        let (next, turn) = (AtomicUsize::new(0), Mutex::new(()));
        let work = || {
            loop {
                let place = next.fetch_add(1, Relaxed);
                let Some(file) = self.files.all.get(place) else { return };
                let Some(media_type) = media_type(file) else { continue };
                let is_large = file.path.metadata().is_ok_and(|it| it.len() > LARGE);
                let _turn = is_large.then(|| turn.lock());
                pages[place].get_or_init(|| self.read(file, media_type, patterns));
            }
        };
        std::thread::scope(|scope| {
            for _ in 1..std::thread::available_parallelism().map_or(1, NonZero::get) {
                // The other threads do the work of one that cannot be had.
                drop(std::thread::Builder::new().spawn_scoped(scope, work));
            }
            work();
        });
        pages.into_iter().map(|page| page.into_inner().transpose()).collect()
    }

    fn read(&self, file: &File, media_type: &str, patterns: &Patterns) -> Result<Page> {
        let is_checked = patterns.allows(&self.files.name(file.url.as_str()));
        let mut page = Page { is_checked, ..Page::default() };
        let body = match contents(&file.path) {
            Ok(body) => body,
            Err(cause) => {
                page.fault = Some(Judgement::broken(Flaw::Unreadable(cause.to_string())));
                return Ok(page);
            }
        };
        let document = Document::new(&file.url, &body).content_type(Some(media_type));
        let outline = extractor("").assets(true).outline(&document);
        page.anchors = Anchors::of(&outline);
        page.links = outline.references().len() as u64;
        page.fault = outline.is_cut().then(|| Judgement::unverified(Flaw::TooManyLinks));
        for batch in outline.references().chunks(BATCH).filter(|_| is_checked) {
            let mut open = Vec::new();
            for found in batch {
                let link = Reference::from(found);
                if patterns.excuses(&link, |url| self.files.name(url)) {
                    page.left_out += 1;
                    continue;
                }
                match self.follow(&link) {
                    Lead::File(_) if link.anchor().is_none() => continue,
                    Lead::Outside => self.has_outside.store(true, Relaxed),
                    Lead::File(_) | Lead::Faulty(_) => {}
                }
                open.push((link, Tag { kind: found.kind().into(), ..Tag::default() }.into()));
            }
            page.open.push(self.open.put(&open)?);
        }
        Ok(page)
    }
}

fn media_type(file: &File) -> Option<&'static str> {
    match file.path.extension().filter(|_| file.fault.is_none())?.to_ascii_lowercase().to_str()? {
        "html" | "htm" => Some("text/html"),
        "xhtml" => Some("application/xhtml+xml"),
        "css" => Some("text/css"),
        "webmanifest" => Some("application/manifest+json"),
        _ => None,
    }
}

fn contents(path: &Path) -> std::io::Result<Vec<u8>> {
    let mut file = std::fs::File::open(path)?;
    if file.metadata()?.len() > MAX_FILE {
        return Err(std::io::Error::other(format!("it is larger than {} MiB", MAX_FILE >> 20)));
    }
    let mut body = Vec::new();
    file.read_to_end(&mut body).map(|_| body)
}
