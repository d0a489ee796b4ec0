//! Sites without end, and pages with many URLs.

use std::sync::{Arc, Mutex};

use polite_crawl::polite_fetch::{AsyncBody, Request, http};
use polite_crawl::{Check, Reason};

use super::*;

/// A site whose answer is made from each path: a redirect's target after `>`, or else HTML.
struct Made {
    dir: TempDir,
    answer: fn(&str) -> String,
    log: Arc<Mutex<Vec<String>>>,
}

impl Made {
    fn new(answer: fn(&str) -> String) -> Self {
        Self { dir: TempDir::new().unwrap(), answer, log: Arc::default() }
    }

    fn resume(&self) -> CrawlBuilder {
        let (answer, log) = (self.answer, Arc::clone(&self.log));
        let transport = move |request: Request| {
            let path = request.url().as_str().trim_start_matches("http://a.test");
            log.lock().unwrap().extend((!request.is_for_robots()).then(|| path.to_owned()));
            let (head, text) = (http::Response::builder(), answer(path));
            std::future::ready(Ok(match text.strip_prefix('>') {
                Some(target) => {
                    head.status(302).header("location", target).body(AsyncBody::default())
                }
                None => head.header("content-type", "text/html").body(text.into()),
            }
            .unwrap()))
        };
        Crawl::builder(self.dir.path(), fetcher().async_transport(transport).build_async().unwrap())
    }

    fn crawl(&self) -> CrawlBuilder {
        self.resume().seed(url("/")).archive(false)
    }

    /// The paths that were asked for since the last call.
    fn asked(&self) -> Vec<String> {
        std::mem::take(&mut self.log.lock().unwrap())
    }

    fn reader(&self) -> Reader {
        Reader::open([self.dir.path()]).unwrap()
    }
}

fn number(path: &str) -> u64 {
    path.trim_start_matches(|c: char| !c.is_ascii_digit()).parse().unwrap_or(0)
}

/// A word that no other number gives.
fn word(n: u64) -> String {
    n.to_string().bytes().map(|digit| char::from(digit + b'a' - b'0')).collect()
}

/// A chain of 50 articles, beside a calendar with one event.
fn calendar(path: &str) -> String {
    match (path.trim_end_matches(|c: char| c.is_ascii_digit()), number(path)) {
        ("/", _) => anchors("/cal?n=1000 /post/0"),
        ("/post/", n) => format!("<p>{}</p>{}", word(n), anchors(&format!("{}", (n + 1) % 50))),
        ("/cal?n=", n) => {
            let event = if n == 1010 { "<a href=/fair>A fair</a>" } else { "" };
            let links = anchors(&format!("?n={} ?n={}", n - 1, n + 1));
            format!("<h1>{}-{:02}-01</h1><p>{event}</p>{links}", 1950 + n / 12, n % 12 + 1)
        }
        _ => String::new(),
    }
}

fn days(asked: &[String]) -> usize {
    asked.iter().filter(|path| path.starts_with("/cal")).count()
}

#[tokio::test]
async fn a_calendar_is_left_named_and_taken_up_by_a_wider_limit() {
    let site = Made::new(calendar);
    let summary = run(site.crawl()).await;
    let asked = site.asked();
    assert!((300..330).contains(&days(&asked)) && asked.len() == days(&asked) + 52, "{asked:?}");
    assert_eq!(
        (summary.counts.queued, summary.counts.skipped, summary.is_cut_short),
        (0, 2, false)
    );
    let traps = site.reader().review(&[]).unwrap().traps;
    assert!(traps.iter().map(|it| (&*it.pattern, it.left)).eq([("http://a.test/cal?*", 2)]));
    let patterns = site.reader().patterns().unwrap();
    let counts: Vec<_> = patterns.iter().map(|it| (it.fetched as usize, it.new)).collect();
    assert_eq!(counts, [(days(&asked), 2), (50, 50), (2, 1)]);

    run(site.resume()).await;
    run(site.resume().trap_limit(100)).await;
    assert_eq!(site.asked(), [""; 0]);
    run(site.resume().trap_limit(400)).await;
    assert!((400..430).contains(&days(&site.asked())));
    assert_eq!(run(site.resume().trap_limit(0).max_pages(1500)).await.counts.fetched, 1500);
}

#[tokio::test]
async fn short_runs_come_to_the_same_end() {
    let site = Made::new(calendar);
    for pages in (40..600).step_by(40) {
        run(site.crawl().max_pages(pages)).await;
    }
    assert!((300..330).contains(&days(&site.asked())));
}

#[tokio::test]
async fn a_refresh_asks_for_all_that_was_fetched_and_no_more() {
    let site = Made::new(calendar);
    run(site.crawl().trap_limit(40)).await;
    let mut first = site.asked();
    first.sort();
    for _ in 0..2 {
        run(site.resume().refresh(true)).await;
        let mut again = site.asked();
        again.sort();
        assert_eq!(again, first);
    }
}

#[tokio::test]
async fn a_link_on_a_new_page_is_fetched_even_after_it_was_left() {
    let site = Made::new(|path| match path {
        "/news" => (900..1100).map(|n| format!("<a href=/cal?n={n}&utm_id=1>News</a>")).collect(),
        _ => calendar(path),
    });
    assert_eq!(run(site.crawl().trap_limit(40)).await.counts.skipped, 2);
    run(site.resume().seed(url("/news"))).await;
    let asked = site.asked();
    let times =
        |n| asked.iter().filter(|path| number(path.split('&').next().unwrap()) == n).count();
    assert!((900..1100).all(|n| times(n) == 1), "{asked:?}");
}

#[tokio::test]
async fn plain_lists_that_lead_to_new_pages_are_no_trap() {
    let site = Made::new(|path| match (path.get(..2).unwrap_or("/l"), number(path)) {
        ("/l", n) => format!("<p>List {n}</p>{}", anchors(&format!("/go{n} /l{}", (n + 1) % 200))),
        ("/g", n) => format!(">/part{n}"),
        (_, n) => format!("<p>Bore: {} mm", 5000 + n * 7),
    });
    let counts = run(site.crawl().trap_limit(20)).await.counts;
    assert_eq!((counts.fetched, counts.skipped), (601, 0));
}

#[tokio::test]
async fn an_archive_by_date_is_no_trap_even_beside_one() {
    let site = Made::new(|path| match path.split('/').collect::<Vec<_>>()[1..] {
        [""] => (1990..2026).map(|year| anchors(&format!("/{year}/ /cal?n=1000"))).collect(),
        [_, ""] => (1..=12).map(|month| anchors(&format!("{month}/"))).collect(),
        [_, _, ""] => anchors("one two"),
        [year, month, name] => format!("<p>{name} {}", word(number(year) * 100 + number(month))),
        _ => calendar(path),
    });
    run(site.crawl()).await;
    let asked = site.asked();
    assert_eq!(
        asked.iter().filter(|path| path.ends_with("one") || path.ends_with("two")).count(),
        864
    );
    assert!(days(&asked) < 330, "{}", days(&asked));
}

#[tokio::test]
async fn a_check_leaves_a_trap_and_says_so() {
    let site = Made::new(calendar);
    let report = Check::site(site.crawl().trap_limit(40)).run().await.unwrap();
    assert!((40..70).contains(&days(&site.asked())) && report.findings.is_empty());
    assert_eq!((report.left_out, &*report.traps[0].pattern), (2, "http://a.test/cal?*"));
}

#[tokio::test]
async fn urls_that_differ_in_what_changes_nothing_are_one_page() {
    let world = World::new(&[
        ("/a;jsessionid=1", ""),
        ("/d?ref=x", "/ /b"),
        ("/e?sort=1", "/ /a /b"),
        (
            "/",
            "/a;jsessionid=1 /a /b /b?utm_id=1 /c?id=1&ref=x /c?id=1 /d?ref=x /d /e?sort=1 /e?sort=2",
        ),
        ("/b", "/a;jsessionid=2 /c?ref=y&id=1 /c?id=2"),
    ]);

    world.on("/c?id=1&ref=x", html("One"));
    world.on("/d", html("Two"));
    world.on("/robots.txt", Reply::ok("Clean-param: ref /c"));
    run(world.crawl().ignore_param("sort")).await;
    assert_eq!(world.asked(), "/ /a;jsessionid=1 /b /c?id=1&ref=x /c?id=2 /d /d?ref=x /e?sort=1");
    assert_eq!(world.page("/a").cause, Some(Reason::SamePage(url("/a;jsessionid=1").into())));
    let skipped = world.reader().review(&[]).unwrap().skipped;
    assert!(matches!(skipped[..], [(Reason::SamePage(_), 6)]), "{skipped:?}");
    run(world.crawl()).await;
    assert_eq!(world.asked(), "/e?sort=2");
}

#[tokio::test]
async fn clean_param_holds_for_links_that_came_before_the_robots_txt() {
    let world = World::new(&[("/", "//b.test/?ref=1 //b.test/?ref=2 //b.test/?ref=3")]);
    world.on("//b.test/robots.txt", Reply::ok("Clean-param: ref"));
    run(world.crawl().scope(polite_crawl::Scope::Any)).await;
    assert_eq!(world.asked(), "/ http://b.test/?ref=1");
}

#[tokio::test]
async fn no_page_is_lost_to_a_redirect_or_a_rule_about_its_parameter() {
    let world = World::new(&[("/", "/a /b?utm_id=1 /c /d?gclid=1 /d")]);
    world.on("/robots.txt", Reply::ok("User-agent: *\nDisallow: /*gclid"));
    for (from, to) in
        [("/a", "/a?PHPSESSID=1"), ("/b?utm_id=1", "/b"), ("/c", "/x"), ("/x", "/c;jsessionid=1")]
    {
        world.on(from, Reply::redirect(to));
    }
    run(world.crawl()).await;
    assert_eq!(world.asked(), "/ /a /a?PHPSESSID=1 /b /b?utm_id=1 /c /c;jsessionid=1 /d /x");
}

#[tokio::test]
async fn the_plain_url_is_asked_for_if_the_first_gave_no_page() {
    let world = World::new(&[
        ("/", "/a?utm_id=1 /a /b?utm_id=1 /c?utm_id=1 /d?utm_id=1"),
        ("/c?utm_id=1", "/c"),
        ("/c", "/b /"),
    ]);
    world.on("/b?utm_id=1", Reply::redirect("/"));
    run(world.crawl()).await;
    assert_eq!(world.asked(), "/ /a /a?utm_id=1 /b /b?utm_id=1 /c /c?utm_id=1 /d?utm_id=1");
}

#[tokio::test]
async fn each_url_of_a_broken_page_is_a_broken_link() {
    let world = World::new(&[("/", "/gone?utm_id=1 /gone?utm_id=2")]);
    let report = Check::site(world.crawl()).run().await.unwrap();
    assert!(report.findings.iter().map(|it| &*it.reason).eq(["404 Not Found"; 2]));
    assert_eq!(
        (world.asked(), world.reader().broken_links().count()),
        ("/ /gone?utm_id=1".into(), 2)
    );
}
