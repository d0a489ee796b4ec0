//! Starts a few awkward sites on loopback, crawls them at once, and prints what each site saw.
//! It needs no network.
//!
//!     cargo run --example tour

mod site;

use std::net::{IpAddr, Ipv4Addr};
use std::time::{Duration, Instant};

use polite_crawl::polite_fetch::AsyncFetcher;
use polite_crawl::{Crawl, Outcome, PageRecord, Reader};
use site::Answer;

const OK: &str = "200 OK";
const MISSING: Answer = ("404 Not Found", "");

/// A name, what is awkward about the site, and its pages.
type Site = (&'static str, &'static str, fn(&str, usize) -> Answer);

const SITES: [Site; 4] = [
    ("strict.test", "forbids /admin and wants 0.5 s between requests", |path, _| match path {
        "/robots.txt" => (OK, "User-agent: *\nDisallow: /admin\nCrawl-delay: 0.5"),
        "/" => (OK, "<a href=/admin>Admin</a> <a href=/news>News</a> <a href=/door>Door</a>"),
        "/door" => ("302 Found\r\nLocation: /admin/door", ""),
        _ => (OK, "Nothing new."),
    }),
    ("busy.test", "asks for a pause of 1 s", |path, before| match (path, before) {
        ("/robots.txt", _) => MISSING,
        ("/", _) => (OK, "<a href=/search>Search</a> <a href=/about>About</a>"),
        ("/search", 0) => ("429 Too Many Requests\r\nRetry-After: 1", ""),
        _ => (OK, "Thanks for waiting."),
    }),
    ("maze.test", "has a relative link that never ends", |path, _| match path {
        "/robots.txt" => MISSING,
        _ => (OK, "<a href=on/>Further</a>"),
    }),
    ("down.test", "cannot serve its robots.txt", |_, _| ("500 Internal Server Error", "")),
];

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let dir = tempfile::tempdir()?;
    // Pacing goes by host name, so each site has a name of its own.
    let fetcher = AsyncFetcher::builder("tour/1.0")
        .delay(Duration::from_millis(100))
        .attempts(2)
        .no_proxy()
        .resolver(|_| Ok(vec![IpAddr::from(Ipv4Addr::LOCALHOST)]))
        .build_async()?;
    let mut crawl = Crawl::builder(dir.path(), fetcher);
    let mut logs = Vec::new();
    for (name, _, pages) in SITES {
        let (port, log) = site::serve(pages)?;
        crawl = crawl.seed(format!("http://{name}:{port}/").parse()?);
        logs.push(log);
    }
    let start = Instant::now();
    let summary = crawl.build()?.run().await?;

    let reader = Reader::open([dir.path()])?;
    let pages: Vec<PageRecord> = reader.pages().collect::<Result<_, _>>()?;
    for ((name, quirk, _), log) in SITES.into_iter().zip(logs) {
        println!("{name} {quirk}. It saw:");
        for (time, path, head) in log.try_iter() {
            let seconds = (time - start).as_secs_f64();
            println!("  {seconds:5.2} s  {path:<18} {}", head.replace("\r\n", ", "));
        }
        for page in pages.iter().filter(|p| p.url.contains(name) && p.outcome != Outcome::Fetched) {
            let why = page.reason.as_ref().or(page.error.as_ref());
            println!("  {} {}: {}", page.outcome, page.url, why.map_or("", String::as_str));
        }
        println!();
    }
    let audit = reader.audit()?;
    let violations: u64 = audit.hosts.iter().map(|host| host.violations).sum();
    println!("{} pages in {:.1?}, with {violations} violations.", summary.pages, summary.elapsed);
    Ok(())
}
