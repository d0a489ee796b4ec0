//! A real process, killed and started again.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use crate::scrapekit;

const PAGES: usize = 300;

fn body(page: usize) -> String {
    [2 * page + 1, 2 * page + 2].map(|child| format!("<a href=/{}></a>", child % PAGES)).concat()
}

/// Serves a tree of pages. Returns its origin, and a message for each request for a page.
fn tree() -> (String, Receiver<()>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    let (sender, requests) = mpsc::channel();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let page = head.first().and_then(|line| line.split(' ').nth(1)?[1..].parse().ok());
            let body = page.map(body).unwrap_or_default();
            let head = "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Type: text/html";
            let _ = write!(stream, "{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len());
            let _ = page.map(|_| sender.send(()));
        }
    });
    (origin, requests)
}

#[test]
fn a_crawl_that_is_killed_goes_on_and_loses_nothing() {
    let (dir, (site, requests)) = (tempfile::tempdir().unwrap(), tree());
    let line = format!("crawl {site}/0 --dir c --delay 0.005");
    for pages in [1, 50, 70] {
        let mut crawl = Command::new(env!("CARGO_BIN_EXE_scrapekit"));
        crawl.current_dir(&dir).args(line.split(' ')).env("no_proxy", "*").stderr(Stdio::null());
        let mut crawl = crawl.spawn().unwrap();
        (0..pages).for_each(|_| requests.recv_timeout(Duration::from_secs(60)).unwrap());
        crawl.kill().unwrap();
        assert!(!crawl.wait().unwrap().success());
    }
    scrapekit(&dir, &line).ok();

    let pages = scrapekit(&dir, "export pages --dir c").ok().records();
    assert_eq!(pages.len(), PAGES);
    assert!(pages.iter().all(|page| page["status"] == 200));
    for page in [0, 40, 110, PAGES - 1] {
        assert_eq!(scrapekit(&dir, &format!("cat {site}/{page} --dir c")).ok().out, body(page));
    }
    let archive = std::fs::File::open(dir.path().join("c/archive/00001.warc.gz")).unwrap();
    let archive = std::io::read_to_string(flate2::read::MultiGzDecoder::new(archive)).unwrap();
    assert_eq!(
        archive.matches("WARC-Type: response").count()
            - archive.matches("Scrapekit-Evidence").count(),
        PAGES
    );
}
