//! Checks the links between the files of a built site, on all cores.

use std::io::Read;
use std::num::NonZero;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use page_links::{Document, Extractor};
use polite_fetch::Url;

use super::files::{File, Files};
use super::flaw::Flaw;
use super::report::{CheckReport, Judgement, LinkFinding};
use super::verdict;
use crate::page::{Anchors, Reference, extractor};
use crate::scope::Patterns;
use crate::{Error, Result};

/// A larger page or style sheet is not read.
const MAX_FILE: u64 = 256 << 20;

/// A folder whose own links are checked.
#[derive(Default)]
pub(super) struct Scanned {
    report: CheckReport,
    /// The links that lead outside, each with its file.
    pub(super) outside: Vec<(Arc<str>, Reference)>,
}

impl Scanned {
    pub(super) fn without_outside(self) -> CheckReport {
        CheckReport { left_out: self.report.left_out + self.outside.len() as u64, ..self.report }
    }

    pub(super) fn with_outside(&self, mut other: CheckReport) -> CheckReport {
        other.findings.splice(..0, self.report.findings.iter().cloned());
        other.pages += self.report.pages;
        other.links += self.report.links;
        other.left_out += self.report.left_out;
        other
    }
}

/// What is left to do for a link, once its page is read.
enum Open {
    Faulty(Judgement),
    /// To look for its anchor in the file at this place.
    Anchor(usize),
    Outside,
}

/// What is kept of a file.
#[derive(Default)]
struct Page {
    anchors: Anchors,
    links: u64,
    left_out: u64,
    open: Vec<(Reference, Open)>,
}

pub(super) fn scan(root: &Path, base: Option<Url>, patterns: &Patterns) -> Result<Scanned> {
    let files = Files::list(root, base)?;
    let pages = read_all(&files, patterns);
    let mut scanned = Scanned::default();
    for (file, page) in files.all.iter().zip(&pages) {
        let Some(page) = page.get().filter(|_| is_checked(&files, file, patterns)) else {
            continue;
        };
        let from: Arc<str> = file.path.to_string_lossy().into();
        scanned.report.pages += 1;
        scanned.report.links += page.links;
        scanned.report.left_out += page.left_out;
        for (reference, open) in &page.open {
            let fault = match open {
                Open::Faulty(fault) => Some(fault.clone()),
                Open::Anchor(place) => pages[*place]
                    .get()
                    .and_then(|target| verdict::of_anchor(reference, &target.anchors)),
                Open::Outside => {
                    scanned.outside.push((Arc::clone(&from), reference.clone()));
                    None
                }
            };
            let Some(finding) = fault.map(|fault| fault.at(Some(&from), reference)) else {
                continue;
            };
            scanned.report.findings.push(LinkFinding { to: files.name(&finding.to), ..finding });
        }
    }
    match scanned.report.pages {
        0 => Err(Error::Settings(format!("{} has no HTML file to check", root.display()))),
        _ => Ok(scanned),
    }
}

fn is_checked(files: &Files, file: &File, patterns: &Patterns) -> bool {
    patterns.allows(&files.name(file.url.as_str()))
}

/// A page for each file that can have links, in the order of the files.
fn read_all(files: &Files, patterns: &Patterns) -> Vec<OnceLock<Page>> {
    let extractor = extractor("").assets(true);
    let pages: Vec<_> = files.all.iter().map(|_| OnceLock::new()).collect();
    let next = AtomicUsize::new(0);
    let work = || {
        loop {
            let place = next.fetch_add(1, Relaxed);
            let Some(file) = files.all.get(place) else { return };
            if let Some(media_type) = media_type(file) {
                pages[place].get_or_init(|| read(files, file, media_type, &extractor, patterns));
            }
        }
    };
    std::thread::scope(|scope| {
        for _ in 1..std::thread::available_parallelism().map_or(1, NonZero::get) {
            // The other threads do the work of one that cannot be had.
            drop(std::thread::Builder::new().spawn_scoped(scope, work));
        }
        work();
    });
    pages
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

fn read(
    files: &Files,
    file: &File,
    media_type: &str,
    extractor: &Extractor,
    patterns: &Patterns,
) -> Page {
    let itself = |fault| (Reference::to(file.url.as_str()), Open::Faulty(fault));
    let body = match contents(&file.path).map_err(|cause| Flaw::Unreadable(cause.to_string())) {
        Ok(body) => body,
        Err(flaw) => {
            return Page { open: vec![itself(Judgement::broken(flaw))], ..Page::default() };
        }
    };
    let outline =
        extractor.outline(&Document::new(&file.url, &body).content_type(Some(media_type)));
    let links = outline.references().len() as u64;
    let mut page = Page { anchors: Anchors::of(&outline), links, ..Page::default() };
    for found in outline.references() {
        let open = match (found.fault(), files.below_base(found.url())) {
            _ if patterns.has_exclusions() && patterns.excludes(&files.name(found.url())) => {
                page.left_out += 1;
                continue;
            }
            (Some(fault), _) => Open::Faulty(Judgement::broken(Flaw::Malformed(fault.into()))),
            (None, None) => Open::Outside,
            (None, Some(path)) => match files.find(path) {
                Err(fault) => Open::Faulty(fault),
                Ok(place) if found.fragment().is_some() => Open::Anchor(place),
                Ok(_) => continue,
            },
        };
        page.open.push((found.into(), open));
    }
    page.open.extend(outline.is_cut().then(|| itself(Judgement::unverified(Flaw::TooManyLinks))));
    page
}

fn contents(path: &Path) -> std::io::Result<Vec<u8>> {
    let mut file = std::fs::File::open(path)?;
    if file.metadata()?.len() > MAX_FILE {
        return Err(std::io::Error::other(format!("it is larger than {} MiB", MAX_FILE >> 20)));
    }
    let mut body = Vec::new();
    file.read_to_end(&mut body).map(|_| body)
}
