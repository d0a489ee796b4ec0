//! `diff`, on a page that changes.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use tempfile::tempdir;

use crate::scrapekit;

/// Serves each body once, and returns the page's URL.
fn serve(bodies: &'static [&str]) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let mut bodies = bodies.iter();
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: String = lines.take_while(|line| !line.is_empty()).collect();
            let body = if head.starts_with("GET / ") { bodies.next().unwrap() } else { "" };
            let _ = write!(stream, "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n{body}");
        }
    });
    url
}

#[test]
fn only_visible_text_differs() {
    let url = serve(&["<p id=1>A<p>20", "<p id=2>A<p><b>20</b>", "<p>A<p>25\u{1b}[2J", "<p>B"]);
    let dir = tempdir().unwrap();
    let run = |line: &str| scrapekit(&dir, &format!("{line} --dir crawl"));
    let crawl = format!("crawl {url} --delay 0 --refresh");
    for _ in 0..2 {
        run(&crawl).ok();
        assert_eq!(run("diff").ok().out, "");
    }
    run(&crawl).ok();
    for diff in [run("diff"), run(&format!("diff {url}"))] {
        assert_eq!(diff.code, 1);
        assert!(diff.out.starts_with(&format!("--- {url} (version 2, status 200, ")));
        assert!(diff.out.ends_with("@@ -1,2 +1,2 @@\n A\n-20\n+25\\u001b[2J\n"), "{}", diff.out);
    }
    assert!(run(&format!("cat {url} --version 4")).err.contains("the latest is 3"));

    run(&format!("{crawl} --no-archive")).ok();
    let diff = run("diff");
    assert!(diff.code == 2 && diff.err.contains("--no-archive"), "{}", diff.err);
}

#[test]
fn a_watch_of_a_site_that_serves_no_page_is_no_success() {
    use std::sync::atomic::{AtomicU16, Ordering::SeqCst};

    static STATUS: AtomicU16 = AtomicU16::new(200);
    let origin = crate::site::serve(|path| match (STATUS.load(SeqCst), path) {
        (200, "/") => (200, "", "front <a href=/a></a>"),
        (200, "/a") => (200, "", "a"),
        (302, "/" | "/a") => (302, "Location: /login\r\n", ""),
        _ => (404, "", ""),
    });
    let dir = tempdir().unwrap();
    let run = |line: &str| scrapekit(&dir, &format!("{line} --dir crawl"));
    let refresh = format!("crawl {origin} --delay 0 --max-wait 0 --refresh -H Cookie:id=1");
    run(&refresh).ok();
    for (status, code, words) in [(302, 1, "the login has expired"), (404, 3, "has status 404")] {
        STATUS.store(status, SeqCst);
        let (crawl, diff) = (run(&refresh), run("diff"));
        assert!(crawl.code == code && crawl.err.contains(words), "{}", crawl.err);
        assert_eq!((diff.code, &*diff.out), (3, ""));
        assert!(diff.err.contains("could not check 2 pages"), "{}", diff.err);
    }
    STATUS.store(200, SeqCst);
    run(&refresh.replace("--max-wait 0", "")).ok();
    assert_eq!(run("diff").ok().err, "");
}

/// A site whose pages are set for each refresh.
struct Watch {
    dir: tempfile::TempDir,
    origin: String,
    pages: Arc<Mutex<Vec<(&'static str, &'static str)>>>,
}

impl Watch {
    fn new() -> Self {
        let pages = Arc::<Mutex<Vec<(&str, &str)>>>::default();
        let served = Arc::clone(&pages);
        let origin = crate::site::serve_by_head(move |path, _| {
            let pages = served.lock().unwrap();
            pages
                .iter()
                .find(|page| page.0 == path)
                .map_or((404, "", "Not found"), |page| (200, "", page.1))
        });
        Self { dir: tempdir().unwrap(), origin, pages }
    }

    /// Returns a time after this refresh, and before the next.
    fn refresh(&self, pages: &[(&'static str, &'static str)]) -> String {
        *self.pages.lock().unwrap() = pages.into();
        scrapekit(&self.dir, &format!("crawl {} --dir crawl --delay 0 --refresh", self.origin))
            .ok();
        humantime::format_rfc3339(std::time::SystemTime::now()).to_string()
    }

    fn diff(&self, flags: &str) -> crate::Run {
        scrapekit(&self.dir, &format!("diff --dir crawl {}", flags.replace("SITE", &self.origin)))
    }

    /// Each record as its path, its change and its lines.
    #[track_caller]
    fn changes(&self, flags: &str) -> Vec<String> {
        let run = self.diff(&format!("--format jsonl {flags}"));
        assert_eq!(run.code, i32::from(!run.out.is_empty()), "{}", run.err);
        let words = |it: &serde_json::Value| {
            assert_eq!(it["before"].is_null(), it["change"] == "new");
            assert!(it["before"].as_str() < it["after"].as_str());
            let words =
                format!("{} {} -{} +{}", it["url"], it["change"], it["removed"], it["added"]);
            words.replace(&self.origin, "").replace('"', "")
        };
        run.records().iter().map(words).collect()
    }
}

#[test]
fn no_change_is_missed_however_often_it_is_refreshed() {
    let watch = Watch::new();
    let first = watch.refresh(&[("/", "<a href=/a></a>20"), ("/a", "<p>Old")]);
    for flags in ["", "SITE", "--since 1d"] {
        assert_eq!(watch.changes(flags), [""; 0], "the first crawl is no news");
    }
    let second = watch.refresh(&[("/", "<a href=/b></a><a href=/none></a>25"), ("/b", "<p>New")]);
    let all = ["/ changed -[20] +[25]", "/a gone -[Old] +[]", "/b new -[] +[New]"];
    assert_eq!(watch.changes(""), all);
    assert!(watch.diff("SITE/b").out.starts_with("--- /dev/null\n+++ http"));

    watch.refresh(&[("/", "<a href=/b></a><b>25</b>"), ("/b", "<p>New")]);
    assert_eq!(watch.changes(""), [""; 0]);
    assert_eq!(watch.changes(&format!("--since {second}")), [""; 0]);
    assert_eq!(watch.changes(&format!("--since {first}")), all);
    assert_eq!(watch.changes("--since 1d"), all);
    assert_eq!(["SITE", "SITE/a", "SITE/b"].map(|url| watch.changes(url).concat()), all);

    watch.refresh(&[("/", "<a href=/b></a>20"), ("/b", "<p>New")]);
    assert_eq!(watch.changes("SITE"), ["/ changed -[25] +[20]"]);
    assert_eq!(watch.changes(&format!("SITE --since {first}")), [""; 0]);
}

#[test]
fn only_what_is_selected_and_not_ignored_counts() {
    let watch = Watch::new();
    watch.refresh(&[
        (
            "/",
            "<a href=/a></a><a href=/b></a><p>At 09:30<p class=price>20<meta id=stock content=7>",
        ),
        ("/a", "<p>At 09:30"),
        ("/b", "<p>At 09:30<p class=price>9"),
    ]);
    watch.refresh(&[
        ("/", "<p>At 09:31<p class=price>25<meta id=stock content=6>"),
        ("/a", "<p>At 09:31"),
        ("/b", "<p>At 09:31<p class=cost>9"),
    ]);
    let advice = watch.diff("").err;
    assert!(advice.contains("in 2 of 3 changed pages, only a date or a time"), "{advice}");
    let pattern = advice.trim_end().split_once("add --ignore ").unwrap().1.trim_matches('\'');
    fs::write(watch.dir.path().join("watch.toml"), format!("ignore = ['{pattern}']")).unwrap();
    assert_eq!(watch.changes("--config watch.toml"), ["/ changed -[20] +[25]"]);

    let prices = ["/ changed -[20,7] +[25,6]", "/b changed -[9] +[]"];
    assert_eq!(watch.changes("--select #stock --select .price"), prices);
    assert!(watch.diff("--select .price").err.contains("/b has lost what --select .price matched"));

    watch.refresh(&[("/", "<p>At 09:32<p class=price>25"), ("/a", "<p>At 09:31"), ("/b", "9")]);
    assert_eq!(watch.changes("--select .price"), [""; 0]);
    assert_eq!(watch.changes("SITE --select .price"), ["/ changed -[20] +[25]"]);
    let blind = watch.diff("--select .prize");
    assert!(blind.code == 2 && blind.err.contains("matches nothing in any page"), "{}", blind.err);
}

#[test]
fn a_pages_text_is_no_command_to_a_runner() {
    let watch = Watch::new();
    watch.refresh(&[("/", "<p>::error::a<p>1")]);
    watch.refresh(&[("/", "<p>::error::a<p>##[error]b")]);
    assert!(watch.diff("").out.ends_with(" \\u003a:error::a\n-1\n+##\\u005berror]b\n"));
    assert_eq!(watch.changes(""), ["/ changed -[1] +[##[error]b]"]);
}

#[test]
fn redirects_assets_and_a_new_ban() {
    use std::sync::atomic::{AtomicU8, Ordering::SeqCst};

    static DAY: AtomicU8 = AtomicU8::new(0);
    let origin = crate::site::serve(|path| match (DAY.load(SeqCst), path) {
        (3, "/robots.txt") => (200, "", "User-agent: *\nDisallow: /v1"),
        (0, "/") => (302, "Location: /v1\r\n", ""),
        (1, "/") => (302, "Location: /v1\r\n", "Moved"),
        (_, "/") => (302, "Location: /v2\r\n", ""),
        (0, "/v1") => (200, "", "<img src=/image?1>20"),
        (_, "/v1") => (200, "", "<img src=/image?2>25"),
        (_, "/v2") => (200, "", "<p>30"),
        (_, "/image?1" | "/image?2") => (200, "Content-Type: image/png\r\n", "\0"),
        _ => (404, "", ""),
    });
    let watch = Watch { dir: tempdir().unwrap(), origin, pages: Arc::default() };
    let refresh = |day| {
        DAY.store(day, SeqCst);
        scrapekit(
            &watch.dir,
            &format!("crawl {} --dir crawl --delay 0 --refresh --assets", watch.origin),
        )
        .ok();
    };
    (0..2).for_each(refresh);
    for flags in ["", "SITE", "SITE --since 1d"] {
        assert_eq!(watch.changes(flags), ["/v1 changed -[20] +[25]"]);
    }
    refresh(2);
    assert_eq!(
        watch.changes("SITE"),
        ["/ changed -[Redirect to /v1] +[Redirect to /v2]", "/v2 new -[] +[30]"]
    );
    refresh(3);
    assert!(watch.diff("").err.contains("could not check 1 page"));
}
