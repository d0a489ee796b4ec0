//! A copy of a site that a browser opens from the disk.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use page_links::{Document, Extractor};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use polite_fetch::Url;

use super::folder::{make_root, write};
use super::layout::Layout;
use super::routes::{End, Routes};
use crate::error::damaged;
use crate::{Body, Error, Reader, Result};

/// The converted links of one file may take so many bytes.
const MAX_LINK_BYTES: usize = 64 << 20;
/// What is escaped in a file's name, so that it stays one name in any attribute and in CSS.
const IN_NAME: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
/// Beside HTML and CSS, the types that a browser tells only by a file's name.
const ENDINGS: [(&str, &str); 3] =
    [("application/xhtml+xml", ".xhtml"), ("image/svg+xml", ".svg"), ("application/pdf", ".pdf")];

/// Like a [`Mirror`](super::Mirror), but with its links converted, as by `wget -k -E`.
///
/// In pages and style sheets, a link to what is in the copy becomes a relative path, and any other
/// link absolute. Each file has the extension by which a browser knows its type.
///
/// ```no_run
/// use polite_crawl::{OfflineCopy, Reader};
///
/// let reader = Reader::open(["my-crawl"])?;
/// let copy = OfflineCopy::new(&reader, "site", |_| true)?;
/// for body in reader.bodies() {
///     copy.write(&body?)?;
/// }
/// # Ok::<(), polite_crawl::Error>(())
/// ```
#[derive(Debug)]
pub struct OfflineCopy {
    dir: PathBuf,
    routes: Mutex<Routes>,
}

impl OfflineCopy {
    /// Settles the names, in constant memory, and makes `dir`. `takes` says which of the archived
    /// bodies will be written.
    ///
    /// # Errors
    ///
    /// If the crawl cannot be read, or `dir` cannot be made.
    pub fn new(
        reader: &Reader,
        dir: impl Into<PathBuf>,
        takes: impl Fn(&Body) -> bool,
    ) -> Result<Self> {
        let layout = Layout::new().map_err(Error::Output)?;
        let routes = Routes::new().map_err(Error::Output)?;
        for body in reader.bodies() {
            let body = body?;
            layout.claim(&url(&body)?, ending(&body)?).map_err(Error::Output)?;
        }
        for body in reader.bodies() {
            let body = body?;
            if body.is_archived() && takes(&body) {
                let place = layout.place(&url(&body)?, ending(&body)?);
                place
                    .and_then(|it| routes.add_file(&body.page().url, &it))
                    .map_err(Error::Output)?;
            }
        }
        for alias in reader.aliases() {
            let alias = alias?;
            routes
                .add_alias(&alias.url, &alias.target, alias.fragment.as_deref())
                .map_err(Error::Output)?;
        }
        Ok(Self { dir: make_root(dir.into())?, routes: Mutex::new(routes) })
    }

    /// Makes the file of a body, and returns its path. Many threads can write at once.
    ///
    /// # Errors
    ///
    /// If the body was not taken or cannot be read, if its converted links take over 64 MiB, or if
    /// the file cannot be written.
    pub fn write(&self, body: &Body) -> Result<PathBuf> {
        let own = self.follow(&body.page().url).map_err(Error::Output)?;
        let own =
            own.ok_or_else(|| Error::Settings("the page is not part of the copy".into()))?.place;
        if !matches!(ending(body)?, ".html" | ".xhtml" | ".css") {
            return write(&self.dir, &own, |file| body.write_to(file));
        }
        let (url, mut bytes, mut failure) = (url(body)?, Vec::new(), None);
        body.write_to(&mut bytes)?;
        let locate = |url: &str| {
            let end = self.follow(url).map_err(|cause| failure = Some(cause)).ok()??;
            Some(relative(&own, &end))
        };
        let document =
            Document::new(&url, &bytes).content_type(body.page().content_type.as_deref());
        let extractor = Extractor::new("").assets(true).max_link_bytes(MAX_LINK_BYTES);
        let converted = extractor.rewrite(&document, locate).map_err(io::Error::other);
        let converted = failure.map_or(converted, Err).map_err(Error::Output)?;
        write(&self.dir, &own, |file| file.write_all(&converted).map_err(Error::Output))
    }

    /// The path of the file at which a URL ends, also through redirects, if that is in the copy.
    ///
    /// # Errors
    ///
    /// If its temporary table cannot be read.
    pub fn find(&self, url: &str) -> Result<Option<PathBuf>> {
        Ok(self.follow(url).map_err(Error::Output)?.map(|end| self.dir.join(end.place)))
    }

    fn follow(&self, url: &str) -> io::Result<Option<End>> {
        self.routes.lock().unwrap_or_else(PoisonError::into_inner).follow(url)
    }
}

fn url(body: &Body) -> Result<Url> {
    body.page().url.parse().map_err(|_| damaged("the URL of a page is damaged"))
}

/// How the name of its file must end.
fn ending(body: &Body) -> Result<&'static str> {
    let (url, content_type) = (url(body)?, body.page().content_type.as_deref());
    let mut bytes = Vec::new();
    if body.is_archived() && Document::new(&url, b"").content_type(content_type).is_untyped() {
        body.write_to(&mut bytes)?;
    }
    let document = Document::new(&url, &bytes).content_type(content_type);
    let other = ENDINGS.into_iter().find(|(name, _)| document.has_type(name));
    Ok(match other {
        Some((_, ending)) => ending,
        None if document.is_html() => ".html",
        None if document.is_css() => ".css",
        None => "",
    })
}

/// The reference that leads from the file at one place to `end`.
fn relative(from: &str, End { place, fragment }: &End) -> String {
    let folders = || from.rsplit_once('/').into_iter().flat_map(|(folders, _)| folders.split('/'));
    let shared = folders().zip(place.split('/')).take_while(|(one, other)| one == other).count();
    let down =
        place.split('/').skip(shared).map(|name| utf8_percent_encode(name, IN_NAME).to_string());
    let path =
        folders().skip(shared).map(|_| "..".into()).chain(down).collect::<Vec<_>>().join("/");
    fragment.iter().fold(path, |path, fragment| format!("{path}#{fragment}"))
}
