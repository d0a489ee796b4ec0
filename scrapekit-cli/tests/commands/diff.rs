//! `diff`, on a page that changes.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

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
