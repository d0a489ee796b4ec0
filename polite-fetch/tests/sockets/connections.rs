//! Connections that go wrong before the server has a request.

use std::io::Write;
use std::net::TcpListener;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use polite_fetch::Clock;
use polite_fetch::testing::FakeClock;

use crate::server::{HELLO, Server};
use crate::{Build, job, settings, text, trusting};

/// The first page's request gets these bytes and a close, on the connection that robots.txt used.
fn failing_once(secure: bool, bytes: &'static str) -> std::sync::Arc<Server> {
    let has_failed = AtomicBool::new(false);
    Server::start(secure, move |_, out| {
        let is_well = has_failed.swap(true, SeqCst);
        out.write_all(if is_well { HELLO } else { bytes }.as_bytes()).map(|()| is_well)
    })
}

pub(crate) fn a_stale_connection_costs_a_delay_and_no_attempt(build: Build) {
    const DELAY: Duration = Duration::from_secs(7);
    for secure in [false, true] {
        let (server, clock) = (failing_once(secure, ""), FakeClock::new());
        let start = clock.now();
        let fetch = build(trusting().attempts(1).delay(DELAY).clock(clock.clone()));
        let fetched = fetch(job(&server.url("/")));
        assert_eq!((&*text(&fetched), fetched.attempts()), ("hello", 1));
        assert_eq!((server.opened.load(SeqCst), server.heads().len()), (2, 3));
        assert!(clock.now().since(start) >= DELAY);

        let cut = failing_once(secure, "HTTP/1.1 200 OK\r\nX");
        assert_eq!(text(&fetch(job(&cut.url("/")))), "Connection", "that one was processed");
    }
}

pub(crate) fn any_number_of_refusing_addresses_is_passed(build: Build) {
    if cfg!(target_os = "linux") {
        let server = Server::saying(false, HELLO, true);
        let addresses = |_: &str| Ok((1..=12).rev().map(|last| [127, 0, 0, last].into()).collect());
        // Head starts for them all would take longer than this.
        let builder = settings().attempts(1).timeout(Duration::from_millis(2500));
        assert_eq!(text(&build(builder.resolver(addresses))(job(&server.url("/")))), "hello");
    }
}

pub(crate) fn tls_to_a_plain_port_suggests_http(build: Build) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://site.test:{}/", listener.local_addr().unwrap().port());
    thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        stream.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n").unwrap();
        std::io::copy(&mut stream, &mut std::io::sink())
    });
    let outcome = text(&build(settings())(job(&url)));
    assert!(outcome.contains("use http://"), "{outcome}");
}
