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
