//! The user's own steps: hooks, filters, sinks and frontiers.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::SystemTime;

use polite_crawl::crawl_frontier::{self as store, Folder, Frontier};
use polite_crawl::{Error, Handle, Page, Sink};

use crate::*;

/// Runs a crawl, and stops it when the page at `path` has come.
pub(crate) async fn stop_at(crawl: CrawlBuilder, path: &'static str) -> Summary {
    let handle = Arc::new(OnceLock::<Handle>::new());
    let stopper = Arc::clone(&handle);
    let crawl = crawl.on_page(move |page| {
        if page.url().path() == path {
            stopper.get().unwrap().stop();
        }
    });
    let crawl = crawl.build().unwrap();
    handle.set(crawl.handle()).unwrap();
    finish(crawl).await.unwrap()
}

#[tokio::test]
async fn hooks_add_drop_and_panic() {
    let world = World::new(&[("/", "/dropped /again"), ("/boom", "/behind")]);
    run(world.crawl().on_page(|page| match page.url().path() {
        "/" => {
            page.retain_links(|_| false);
            assert!(["again", "boom", "new#x", "//b.test/"].iter().all(|to| page.add_link(to)));
            assert!(!page.add_link("mailto:x@a.test"));
        }
        "/boom" => panic!("no such field"),
        _ => {}
    }))
    .await;
    assert_eq!(world.asked(), "/ /again /boom /new");
    world.explains("/dropped", "skipped", "[dropped-by-hook]");
    world.explains("/boom", "failed", "no such field");
}

#[tokio::test]
async fn a_filter_holds_for_its_run() {
    let world = World::new(&[("/", "/1 /2 /3 /boom")]);
    let filter = |url: &str, _| if url.ends_with("boom") { panic!() } else { !url.ends_with('1') };
    run(world.crawl().filter(filter).max_pages(1)).await;
    world.explains("/1", "skipped", "[filtered]");
    world.explains("/boom", "skipped", "panicked");
    run(world.crawl().filter(|url, _| url.ends_with(['1', '3']))).await;
    assert_eq!(world.asked(), "/ /1 /3");
    run(world.crawl()).await;
    assert_eq!(world.asked(), "/2 /boom");
}

struct List {
    written: Vec<String>,
    flushed: Arc<Mutex<Vec<String>>>,
    at_second: fn() -> io::Result<()>,
}

impl Sink for List {
    fn write(&mut self, page: &Page) -> io::Result<()> {
        if page.url().path() == "/2" {
            (self.at_second)()?;
        }
        self.written.push(page.url().path().into());
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.flushed.lock().unwrap().append(&mut self.written);
        Ok(())
    }
}

#[tokio::test]
async fn a_failing_sink_loses_no_page() {
    let failures = [|| Err(io::Error::other("no")), || panic!()];
    for failure in failures {
        let (world, flushed) = (World::new(&[("/", "/1 /2 /3")]), Arc::default());
        let sink = |at_second| List { written: vec![], flushed: Arc::clone(&flushed), at_second };
        let result = finish(world.crawl().sink(sink(failure)).build().unwrap()).await;
        assert!(matches!(result, Err(Error::Output(_))), "{result:?}");
        run(world.crawl().sink(sink(|| Ok(())))).await;
        assert_eq!(*flushed.lock().unwrap(), ["/", "/1", "/2", "/3"]);
        let records = |word| world.warc().matches(word).count();
        assert_eq!(records("WARC-Type: response") - records("Scrapekit-Evidence"), 4);
    }
}

#[tokio::test]
async fn a_transport_that_panics_cuts_the_run_off() {
    for per_host in [1, 2] {
        let world = World::new(&[]);
        let crawl = world.gated(fetcher().per_host(per_host), |_| async { panic!() });
        assert!(matches!(finish(crawl.build().unwrap()).await, Err(Error::CutOff)));
        assert_eq!(run(world.resume()).await.counts.fetched, 1);
    }
}

/// A distant frontier that counts how often it is asked for more URLs, or is given a host back.
struct Counting(Folder, Arc<AtomicUsize>);

macro_rules! forward {
    ($($name:ident($($argument:ident: $kind:ty),*) -> $result:ty;)*) => {$(
        fn $name(&mut self, $($argument: $kind),*) -> store::Result<$result> {
            self.0.$name($($argument),*)
        }
    )*};
}

impl Frontier for Counting {
    forward! {
        begin(session: &store::Session) -> ();
        note(name: &str) -> Option<String>;
        keep_note(name: &str, value: &str, replace: bool) -> String;
        announce(seeds: &[String]) -> ();
        notices() -> Vec<store::Notice>;
        add(links: &[store::Link]) -> ();
        first_urls(urls: &[(&str, &str)]) -> Vec<Option<String>>;
        keep_marks(marks: &[(&str, Vec<store::Mark>)], most: usize) -> Vec<Vec<u32>>;
        claim(claims: &[(&str, store::Claim)]) -> Vec<Option<store::Claimed>>;
        reopen(pages: &[store::Entry]) -> ();
        lease_host(host: &str) -> Option<store::Lease>;
        idle_workers(term: std::time::Duration) -> u64;
        lease(hosts: usize, urls: usize) -> Vec<store::Lease>;
        pause(host: &str, until: SystemTime) -> SystemTime;
        reserve(total: u64, limit: Option<u64>) -> u64;
        outlook() -> store::Outlook;
        commit() -> ();
    }

    fn now(&mut self) -> store::Result<SystemTime> {
        std::thread::sleep(Duration::from_millis(20));
        self.0.now()
    }

    fn report(&mut self, reports: &[store::Report]) -> store::Result<Vec<Option<store::Renewal>>> {
        let counted = reports.iter().filter(|report| report.want > 0 || report.release.is_some());
        self.1.fetch_add(counted.count(), SeqCst);
        self.0.report(reports)
    }
}

#[tokio::test]
async fn a_frontier_of_ones_own_is_not_pestered_during_a_request() {
    let (world, queue) = (World::new(&[("/", "/1 //b.test/")]), TempDir::new().unwrap());
    let wants = Arc::new(AtomicUsize::new(0));
    let frontier = Counting(Folder::open(queue.path()).unwrap(), Arc::clone(&wants));
    let crawl =
        world.gated(fetcher().per_host(2), |_| tokio::time::sleep(Duration::from_millis(80)));
    run(crawl.frontier(frontier)).await;
    assert_eq!((world.asked().as_str(), world.body("/").is_some()), ("/ /1", true));
    world.explains("//b.test/", "skipped", "[out-of-scope]");
    assert!(wants.load(SeqCst) <= 10, "{wants:?}");
    assert!(matches!(finish(world.crawl().build().unwrap()).await, Err(Error::Settings(_))));
}

#[tokio::test]
async fn an_uncertain_clock_makes_no_wait_where_none_is_owed() {
    let targets: String = (0..100).map(|n| format!("/{n} ")).collect();
    let (world, queue) = (World::new(&[("/", &targets)]), TempDir::new().unwrap());
    targets.split_whitespace().for_each(|page| world.on(page, crate::html("")));
    let calls = Arc::new(AtomicUsize::new(0));
    let frontier = Counting(Folder::open(queue.path()).unwrap(), Arc::clone(&calls));
    assert_eq!(run(world.crawl().frontier(frontier)).await.counts.fetched, 101);
    assert!(calls.load(SeqCst) <= 30, "{calls:?}");
}
