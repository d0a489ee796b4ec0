//! What each ready transport must do.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::Duration;

use polite_fetch::{Job, Outcome};

use crate::server::{HELLO, Server};
use crate::{Build, job, settings, text, trusting};

pub(crate) fn one_connection_serves_all(build: Build) {
    for secure in [false, true] {
        let server = Server::start(secure, |head, out| {
            let answer = match head.split_once(" HTTP").unwrap().0 {
                "GET /moved" => "HTTP/1.1 301 Moved\r\nLocation: /\r\nContent-Length: 2\r\n\r\nto",
                "GET /empty" => "HTTP/1.1 204 No Content\r\n\r\n",
                "HEAD /" => HELLO.trim_end_matches("hello"),
                _ => HELLO,
            };
            out.write_all(answer.as_bytes()).map(|()| true)
        });
        let (fetch, url) = (build(trusting()), server.url("/"));
        let head = Job::head(url.parse().unwrap());
        let jobs = [job(&server.url("/moved")), head, job(&server.url("/empty")), job(&url)];
        assert_eq!(jobs.map(|job| text(&fetch(job))), ["hello", "", "", "hello"]);
        assert_eq!((server.opened.load(SeqCst), server.heads().len()), (1, 6));
        let head = server.heads()[1].to_lowercase();
        assert!(head.contains(&format!("\r\nhost: site.test:{}\r\n", server.port)), "{head}");
        assert!(head.contains("\r\nuser-agent: mybot/1.0\r\n"), "{head}");
    }
}

pub(crate) fn a_bad_certificate_is_not_retried(build: Build) {
    for (builder, name, fault) in [
        (settings(), "site.test", "is self-signed"),
        (trusting(), "other.test", "another host name"),
    ] {
        let server = Server::saying(true, HELLO, true);
        let fetched = build(builder)(job(&server.url("/").replace("site.test", name)));
        let Outcome::Unreachable(why) = fetched.outcome() else { panic!("{fetched:?}") };
        assert!(why.fault().message.contains(fault), "{why}");
        assert_eq!(
            why.fault().cause == polite_fetch::Cause::UnknownIssuer,
            fault.contains("issuer") || fault.contains("self-signed"),
            "{why}"
        );
        assert_eq!((server.opened.load(SeqCst), server.heads().len()), (1, 0));
    }
}

pub(crate) fn an_idle_close_costs_no_attempt(build: Build) {
    for secure in [false, true] {
        let (server, fetch) = (Server::saying(secure, HELLO, false), build(trusting()));
        for round in 1..=3 {
            let fetched = fetch(job(&server.url("/")));
            assert_eq!((&*text(&fetched), fetched.attempts()), ("hello", 1), "round {round}");
            while server.closed.load(SeqCst) < round {
                thread::sleep(Duration::from_millis(1));
            }
            thread::sleep(Duration::from_millis(50));
        }
        assert_eq!(server.heads().len(), 4);
    }
}

/// A transport that repeated a request by itself would send it unpaced.
pub(crate) fn a_broken_connection_is_repeated_only_by_the_policy(build: Build) {
    let server = Server::saying(false, "", false);
    let fetched = build(settings().attempts(2))(job(&server.url("/")));
    assert_eq!((&*text(&fetched), fetched.attempts(), server.heads().len()), ("Connection", 2, 4));
}

pub(crate) fn answers_of_every_shape(build: Build) {
    let ok = |rest: &str| format!("HTTP/1.1 200 OK\r\n{rest}");
    let chunked = |rest| ok(&format!("Transfer-Encoding: chunked\r\n\r\n{rest}"));
    let with = |headers| ok(&format!("{headers}Content-Length: 5\r\n\r\nhello"));
    let early = "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n";
    let (fetch, mut wrong) = (build(trusting().attempts(1).max_body(1000)), Vec::new());
    for (name, answer, wanted) in [
        ("1xx", format!("{early}{HELLO}"), "hello"),
        ("chunks", chunked("2;x=y\r\nhe\r\n3\r\nllo\r\n0\r\nTrailer: 1\r\n\r\n"), "hello"),
        (
            "two codings",
            ok("Transfer-Encoding: identity, chunked\r\n\r\n5\r\nhello\r\n0\r\n\r\n"),
            "hello",
        ),
        ("until the close", "HTTP/1.0 200 OK\r\n\r\nhello".into(), "hello"),
        ("no reason", "HTTP/1.1 200\r\nContent-Length: 5\r\n\r\nhello".into(), "hello"),
        ("bare line feeds", "HTTP/1.1 200 OK\nContent-Length: 5\n\nhello".into(), "hello"),
        ("empty", ok("Content-Length: 0\r\n\r\n"), ""),
        ("a final 3xx", HELLO.replace("200 OK", "302 Found"), "hello"),
        ("a long header", with(format!("X: {}\r\n", "x".repeat(100_000))), "hello"),
        ("many headers", with("X: x\r\n".repeat(120)), "hello"),
        ("a huge header", with(format!("X: {}\r\n", "x".repeat(2 << 20))), "Protocol"),
        ("countless headers", with("X: x\r\n".repeat(100_000)), "Protocol"),
        ("not HTTP", "SSH-2.0-OpenSSH\r\n\r\n".into(), "Protocol"),
        ("two lengths", with("Content-Length: 3\r\n".into()), "Protocol"),
        ("a bad chunk", chunked("zz\r\nhello\r\n0\r\n\r\n"), "Protocol"),
        ("a cut head", ok("Content-Le"), "Connection"),
        ("a cut redirect", "HTTP/1.1 302 Found\r\nLocation: /x\r\nSet-Coo".into(), "Connection"),
        ("a cut body", ok("Content-Length: 9\r\n\r\nhello"), "Connection"),
        ("a cut chunk", chunked("9\r\nhello"), "Connection"),
        ("no last chunk", chunked("5\r\nhello\r\n"), "Connection"),
        ("too large", ok(&format!("\r\n{}", "x".repeat(1001))), "TooLarge"),
    ] {
        for secure in [false, true] {
            let fetched = fetch(job(&Server::saying(secure, &*answer, false).url("/")));
            if text(&fetched) != wanted {
                wrong.push(format!(
                    "{name}, TLS {secure}: {:.200}",
                    format!("{:?}", fetched.outcome())
                ));
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

pub(crate) fn an_encoded_body_comes_in_pieces(build: Build) {
    let page: String = (0..20_000).map(|n| format!("{n} ")).collect();
    let (mut gzip, mut br) = (Vec::new(), Vec::new());
    flate2::read::GzEncoder::new(page.as_bytes(), Default::default())
        .read_to_end(&mut gzip)
        .unwrap();
    brotli::CompressorReader::new(page.as_bytes(), 4096, 1, 20).read_to_end(&mut br).unwrap();
    for (coding, bytes) in [("gzip", gzip), ("br", br)] {
        let head = format!(
            "HTTP/1.1 200 OK\r\nContent-Encoding: {coding}\r\nTransfer-Encoding: chunked\r\n\r\n"
        );
        let mut answer = head.into_bytes();
        for piece in bytes.chunks(7).chain([&[][..]]) {
            answer.extend([format!("{:x}\r\n", piece.len()).as_bytes(), piece, b"\r\n"].concat());
        }
        let server = Server::saying(false, answer, true);
        let fetched = build(settings())(job(&server.url("/")).keep_raw_body());
        assert!(
            text(&fetched) == page && fetched.response().unwrap().raw_body().unwrap() == &bytes
        );
    }
}

/// The server never ends, so the outcome does not depend on how fast the machine is.
pub(crate) fn the_timeout_covers_the_whole_exchange(build: Build) {
    for (start, drip) in [
        ("HTTP/1.1 200 OK\r\nX: ", "x"),
        ("HTTP/1.1 200 OK\r\n\r\n", "x"),
        ("", "HTTP/1.1 102 Wait\r\n\r\n"),
    ] {
        let server = Server::start(false, move |_, out| {
            out.write_all(start.as_bytes())?;
            loop {
                out.write_all(drip.as_bytes())?;
                thread::sleep(Duration::from_millis(20));
            }
        });
        // On a busy machine, robots.txt itself can miss so short a time-out.
        let fetched = (0..50)
            .map(|_| build(settings().attempts(1).timeout(Duration::from_millis(200))))
            .map(|fetch| fetch(job(&server.url("/"))))
            .find(|fetched| fetched.attempts() == 1);
        assert_eq!(text(&fetched.unwrap()), "Timeout", "{start:?}");
    }
}

pub(crate) fn odd_characters_are_sent(build: Build) {
    let server = Server::start(false, |head, out| {
        let target = head.split(' ').nth(1).unwrap();
        match target {
            "/latin" => out.write_all(
                b"HTTP/1.1 302 Found\r\nLocation: /caf\xE9\r\nContent-Length: 0\r\n\r\n",
            )?,
            _ => {
                write!(out, "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{target}", target.len())?
            }
        }
        Ok(true)
    });
    let fetch = build(settings());
    for (path, sent) in [
        ("/a b/é?q=ü #part", "/a%20b/%C3%A9?q=%C3%BC%20"),
        ("//[a]|b%zz%2F?x={}[]|\\", "//[a]|b%zz%2F?x={}[]|\\"),
        ("/\"<>`?\"<>`", "/%22%3C%3E%60?%22%3C%3E`"),
        ("/?", "/?"),
        ("/latin", "/caf%E9"),
    ] {
        assert_eq!(text(&fetch(job(&server.url(path)))), sent);
    }
    assert_eq!(text(&fetch(job(&server.url(&"/x".repeat(40_000))))), "InvalidUrl");
}

pub(crate) fn proxies_are_used(build: Build) {
    let through = |proxy: &Server| {
        let builder =
            trusting().resolver(|_| Err(io::Error::other("only the proxy resolves names")));
        build(
            builder
                .attempts(1)
                .proxy(format!("u:p%40@127.0.0.1:{}", proxy.port))
                .forbid_private_addresses(),
        )
    };
    for (url, starts) in [
        ("http://site.test/", &["GET http://site.test/robots.txt ", "CONNECT site.test:80 "][..]),
        ("https://site.test/", &["CONNECT site.test:443 "]),
    ] {
        let proxy = Server::saying(false, HELLO, true);
        let fetch = through(&proxy);
        assert_eq!(text(&fetch(job(url))), "hello");
        assert_eq!(
            text(&fetch(job(&format!("http://127.0.0.1:{}/", proxy.port)))),
            "PrivateAddress"
        );
        let heads = proxy.heads();
        assert!(starts.iter().any(|start| heads[0].starts_with(start)), "{heads:?}");
        for head in heads {
            assert_eq!(head.contains("Basic dTpwQA=="), !head.starts_with("GET /"), "{head}");
        }
    }
    let proxy = Server::saying(false, HELLO, true);
    let refusal = text(&through(&proxy)(job("https://refused.test/")));
    assert!(refusal.contains("407") && proxy.heads().len() == 1, "{refusal}");
}

pub(crate) fn the_guard_judges_resolved_addresses(build: Build) {
    let server = Server::saying(false, HELLO, true);
    let url = server.url("/");
    assert_eq!(text(&build(settings().forbid_private_addresses())(job(&url))), "PrivateAddress");
    assert_eq!(server.opened.load(SeqCst), 0);

    let moved = format!("HTTP/1.1 302 Found\r\nLocation: {url}\r\nContent-Length: 0\r\n\r\n");
    let fetch = build(settings());
    assert_eq!(text(&fetch(job(&Server::saying(false, moved, true).url("/")))), "hello");
    // By now robots.txt is known, and a connection is in the pool.
    assert_eq!(text(&fetch(job(&url).allow_private(false))), "PrivateAddress");
    assert_eq!(server.heads().len(), 2);
}

pub(crate) fn a_proxys_failure_is_told_from_the_sites(build: Build) {
    let check = |port: u16, url: &str, cause: &str| {
        let fetch = build(settings().attempts(1).proxy(format!("u:secret@127.0.0.1:{port}")));
        let outcome = format!("{:?}", fetch(job(url)).outcome());
        let named = outcome.contains(&format!("the proxy 127.0.0.1:{port} {cause}"));
        assert!(named && !outcome.contains("secret"), "{url}: {outcome}");
    };
    for (answer, cause) in [
        ("HTTP/1.1 407 Who?\r\n\r\n", "wants a valid user name"),
        ("HTTP/1.1 403 No\r\n\r\n", "refused a tunnel"),
        ("SSH-2.0 200\r\n\r\n", "does not answer in HTTP"),
        ("HTTP/1.1 502 Down\r\n\r\n", "cannot reach site.test"),
        ("", "hung up"),
    ] {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                lines.take_while(|line| !line.is_empty()).for_each(drop);
                let _ = stream.write_all(answer.as_bytes());
            }
        });
        check(port, "https://site.test/", cause);
        if answer.contains("407") {
            check(port, "http://site.test/", cause);
        }
    }
    let nameless = settings().resolver(|_| Err(io::Error::other("unknown"))).proxy("proxy.test:81");
    let outcome = format!("{:?}", build(nameless)(job("http://site.test/")).outcome());
    assert!(outcome.contains("the proxy proxy.test:81 cannot be reached"), "{outcome}");
}
