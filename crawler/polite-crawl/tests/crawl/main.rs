//! Whole crawls of scripted sites. No test opens a socket.

mod admission;
mod checks;
mod cookies;
mod disguise;
mod floods;
mod history;
mod hook_requests;
mod hosts;
mod logins;
mod manners;
mod mending;
#[cfg(feature = "mirror")]
mod mirror;
mod purposes;
mod reading;
mod refresh;
mod sloppy;
mod steps;
mod traps;
#[cfg(feature = "wacz")]
mod wacz;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use polite_crawl::polite_fetch::testing::{Reply, Script};
use polite_crawl::polite_fetch::{AsyncFetcher, Builder, Pacing, Url};
use polite_crawl::{Crawl, CrawlBuilder, PageRecord, Reader, Result, Summary};
use tempfile::TempDir;

/// Only a crawl that hangs takes so long.
const HANG: Duration = Duration::from_secs(40);

/// A path stands for that on `a.test`.
fn url(text: &str) -> Url {
    Url::parse("http://a.test/").unwrap().join(text).unwrap()
}

fn html(body: &str) -> Reply {
    Reply::ok(body.to_owned()).header("content-type", "text/html")
}

fn anchors(targets: &str) -> String {
    targets.split_whitespace().map(|target| format!("<a href='{target}'>x</a>")).collect()
}

fn fetcher() -> Builder {
    AsyncFetcher::builder("testbot/1.0").delay(Duration::ZERO).no_proxy()
}

/// It gives up on a failing host at once, and hardly backs off.
fn impatient() -> Builder {
    let moment = Duration::from_millis(1);
    let pacing = Pacing::builder().delay(Duration::ZERO).backoff(moment, moment).build().unwrap();
    fetcher().pacing(pacing).max_wait(Duration::ZERO)
}

async fn finish(crawl: Crawl) -> Result<Summary> {
    tokio::time::timeout(HANG, crawl.run()).await.expect("the crawl hangs")
}

async fn run(crawl: CrawlBuilder) -> Summary {
    finish(crawl.build().unwrap()).await.unwrap()
}

/// The bytes of every file in a folder.
fn files(dir: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    let mut all = Vec::new();
    for path in fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()) {
        match path.is_dir() {
            true => all.extend(files(&path)),
            false => all.push((path.clone(), fs::read(path).unwrap())),
        }
    }
    all.sort();
    all
}

/// Scripted sites, and a folder for their crawl.
struct World {
    web: Script,
    dir: TempDir,
    seen: std::cell::Cell<usize>,
}

impl World {
    /// Each page with the targets of its links.
    fn new(pages: &[(&str, &str)]) -> Self {
        let world = Self { web: Script::new(), dir: TempDir::new().unwrap(), seen: 0.into() };
        pages.iter().for_each(|(page, targets)| world.on(page, html(&anchors(targets))));
        world
    }

    /// A front page that links to `/1`, `/2` and so on. Each has a text of its own.
    fn index(pages: usize) -> Self {
        let world = Self::new(&[]);
        world.mend(pages);
        world
    }

    /// Gives the pages of an [index](Self::index) their own answers.
    fn mend(&self, pages: usize) {
        let paths: Vec<_> = (1..=pages).map(|n| format!("/{n}")).collect();
        self.on("/", html(&format!("<title>Front</title>{}", anchors(&paths.join(" ")))));
        paths.iter().for_each(|path| self.on(path, html(&format!("<title>{path}</title>"))));
    }

    /// Gives some pages of an index one answer. The front page is 0.
    fn turn(&self, pages: impl IntoIterator<Item = usize>, reply: &Reply) {
        pages
            .into_iter()
            .for_each(|n| self.on(format!("/{n}").trim_end_matches("/0"), reply.clone()));
    }

    /// How many pages have their own text on record.
    fn whole_pages(&self) -> usize {
        let is_own = |page: &PageRecord| {
            page.title.as_ref().is_some_and(|it| it == "Front" || page.url.ends_with(it))
        };
        self.reader().pages().map(Result::unwrap).filter(is_own).count()
    }

    fn on(&self, page: &str, reply: Reply) {
        self.web.on(url(page).as_str(), [reply]);
    }

    fn with(&self, fetcher: Builder) -> CrawlBuilder {
        let fetcher = fetcher.async_transport(self.web.clone()).build_async().unwrap();
        Crawl::builder(self.dir.path(), fetcher)
    }

    /// A run without a seed.
    fn resume(&self) -> CrawlBuilder {
        self.with(fetcher())
    }

    fn crawl(&self) -> CrawlBuilder {
        self.resume().seed(url("/"))
    }

    /// The pages asked for since the last call, sorted.
    fn asked(&self) -> String {
        let all = self.web.requests();
        let mut pages: Vec<String> = all[self.seen.replace(all.len())..]
            .iter()
            .filter(|request| !request.is_for_robots())
            .map(|request| request.url().as_str().replace("http://a.test/", "/"))
            .collect();
        pages.sort();
        pages.join(" ")
    }

    fn count(&self, page: &str) -> usize {
        self.web.requests().iter().filter(|request| *request.url() == url(page)).count()
    }

    fn reader(&self) -> Reader {
        Reader::open([self.dir.path()]).unwrap()
    }

    fn page(&self, page: &str) -> PageRecord {
        self.reader().page(&url(page)).unwrap().expect(page)
    }

    #[track_caller]
    fn explains(&self, page: &str, outcome: &str, words: &str) {
        let page = self.page(page);
        let sentence = page.reason.as_deref().or(page.error.as_deref()).unwrap_or_default();
        let why = format!("[{}] {sentence}", page.cause.as_ref().unwrap().cause());
        assert!(page.outcome.to_string() == outcome && why.contains(words), "{page:?}");
    }

    fn body(&self, page: &str) -> Option<String> {
        let mut body = Vec::new();
        let found = self.reader().write_body(&url(page), &mut body).unwrap();
        found.then(|| String::from_utf8(body).unwrap())
    }

    /// The archive's first file, unpacked.
    fn warc(&self) -> String {
        let file = fs::File::open(self.dir.path().join("archive/00001.warc.gz")).unwrap();
        std::io::read_to_string(flate2::read::MultiGzDecoder::new(file)).unwrap()
    }
}
