//! Encodings, limits, and where a body goes.

use std::fs;
use std::io::{Read, Write};

use flate2::Compression;
use flate2::read::{DeflateEncoder, GzEncoder, ZlibEncoder};
use polite_fetch::Job;
use polite_fetch::decode_body;
use polite_fetch::http::Method;
use polite_fetch::testing::Reply;

use crate::rig::*;

fn text() -> Vec<u8> {
    (0..30_000).flat_map(|n| format!("{n} ").into_bytes()).collect()
}

fn all(mut reader: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).unwrap();
    bytes
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    all(GzEncoder::new(bytes, Compression::fast()))
}

fn br(bytes: &[u8]) -> Vec<u8> {
    let mut writer = brotli::CompressorWriter::new(Vec::new(), 4096, 1, 20);
    writer.write_all(bytes).unwrap();
    writer.into_inner()
}

fn zstd(bytes: &[u8]) -> Vec<u8> {
    zstd::encode_all(bytes, 1).unwrap()
}

fn encoded(coding: &str, bytes: &[u8]) -> Reply {
    Reply::ok(bytes.to_vec()).header("content-encoding", coding)
}

pub(crate) fn encodings_are_undone(rig: &Rig) {
    let text = &text()[..];
    for (coding, bytes, wanted) in [
        ("gzip", gzip(text), Ok(text)),
        ("X-GZIP", [gzip(&text[..9]), gzip(&text[9..]), vec![0; 3]].concat(), Ok(text)),
        ("br", br(text), Ok(text)),
        ("deflate", all(ZlibEncoder::new(text, Compression::fast())), Ok(text)),
        ("deflate", all(DeflateEncoder::new(text, Compression::fast())), Ok(text)),
        ("identity", text.to_vec(), Ok(text)),
        ("gzip", vec![], Ok(&[])),
        ("br", vec![], Ok(&[])),
        ("gzip", gzip(b""), Ok(&[])),
        ("gzip", gzip(text)[..999].to_vec(), Err("Connection")),
        ("br", br(text)[..999].to_vec(), Err("Connection")),
        ("gzip", text.to_vec(), Err("Protocol")),
        ("gzip, br", br(&gzip(text)), Ok(text)),
        ("zstd,gzip, GZIP", gzip(&gzip(&zstd(text))), Ok(text)),
        ("gzip, br", br(&gzip(text)[..999]), Err("Connection")),
        (&["gzip"; 6].join(","), gzip(text), Err("Protocol")),
        ("gzip", all(ZlibEncoder::new(text, Compression::fast())), Ok(text)),
        ("deflate", gzip(text), Ok(text)),
        ("zstd", [zstd(&text[..9]), zstd(&text[9..])].concat(), Ok(text)),
        ("zstd", zstd(text)[..999].to_vec(), Err("Connection")),
        ("zstd", text.to_vec(), Err("Protocol")),
    ] {
        let rig = rig.fresh();
        rig.web.on(A, [encoded(coding, &bytes)]);
        let (fetched, length) = (rig.fetcher().get(A), bytes.len());
        let outcome = word(&fetched);
        let got = fetched.response().map(|response| &response.body()[..]).ok_or(&*outcome);
        assert!(got == wanted, "{length} bytes of {coding}: {outcome}");
    }
}

pub(crate) fn a_whole_body_needs_no_trailer(rig: &Rig) {
    let packed = gzip(b"page");
    let unfinished = encoded("gzip", &packed[..packed.len() - 8]);
    for (reply, outcome) in [
        (unfinished.clone().header("content-length", &(packed.len() - 8).to_string()), "200"),
        (unfinished.clone().header("transfer-encoding", "chunked"), "200"),
        (Reply::ok(packed.clone()).header("transfer-encoding", "gzip, chunked"), "200"),
        (unfinished.clone().header("content-length", &packed.len().to_string()), "Connection"),
        (unfinished, "Connection"),
    ] {
        let rig = rig.fresh();
        rig.web.on(A, [reply.clone()]);
        let fetched = rig.fetcher().get(A);
        assert_eq!(word(&fetched), outcome, "{reply:?}");
        assert!(fetched.response().is_none_or(|response| response.body() == "page"));
    }
}

pub(crate) fn the_limit_holds_between_codings(rig: &Rig) {
    rig.web.on(A, [encoded("gzip, gzip", &gzip(&[gzip(b"page"), vec![0; 3 << 20]].concat()))]);
    assert_eq!(rig.with(|b| b.max_body(1000)).ask(A), "TooLarge");
}

pub(crate) fn a_redirect_needs_no_body(rig: &Rig) {
    rig.web.on(A, [Reply::redirect("/b").body("not gzip").header("content-encoding", "gzip")]);
    assert!(
        rig.fetcher()
            .fetch(job(A).follow_redirects(false))
            .response()
            .unwrap()
            .status()
            .is_redirection()
    );
}

pub(crate) fn the_limit_counts_decoded_bytes(rig: &Rig) {
    let fetcher = rig.with(|b| b.max_body(1000));
    for (length, outcome) in [(1000, "200"), (1001, "TooLarge"), (1 << 20, "TooLarge")] {
        let zeros = vec![0; length];
        for reply in
            [encoded("", &zeros), encoded("gzip", &gzip(&zeros)), encoded("br", &br(&zeros))]
        {
            rig.web.on(A, [reply]);
            let fetched = fetcher.get(A);
            assert_eq!((&*word(&fetched), fetched.attempts()), (outcome, 1));
            let own = fetcher.fetch(job(A).max_body(u64::MAX).discard_body());
            let response = own.response().unwrap();
            assert_eq!((response.size(), response.body().len()), (length as u64, 0));
        }
    }
}

pub(crate) fn head_has_no_body(rig: &Rig) {
    rig.web.on(A, [Reply::redirect("/2")]);
    rig.web.on("http://a.test/2", [encoded("gzip", b"").header("content-length", "99999999999")]);
    assert_eq!(rig.fetcher().fetch(Job::head(A.parse().unwrap())).response().unwrap().size(), 0);
    let methods: Vec<_> = rig.web.requests().iter().map(|r| r.method().to_string()).collect();
    assert_eq!(methods, ["GET", "HEAD", "HEAD"]);
}

pub(crate) fn a_file_is_whole_or_absent(rig: &Rig) {
    let (folder, fetcher) = (tempfile::tempdir().unwrap(), rig.fetcher());
    let (path, whole) = (folder.path().join("page"), gzip(&text()));
    let cut = encoded("gzip", &whole[..whole.len() / 2]);
    for (replies, outcome, files) in [
        (vec![cut.clone()], "Connection", 0),
        (vec![Reply::status(404).body("gone")], "404", 0),
        (vec![cut.clone(), encoded("gzip", &whole)], "200", 1),
        (vec![cut], "Connection", 1),
    ] {
        rig.web.on(A, replies);
        assert_eq!(word(&fetcher.fetch(job(A).save_as(&path))), outcome);
        assert_eq!(fs::read_dir(&folder).unwrap().count(), files);
        assert!(files == 0 || fs::read(&path).unwrap() == text());
    }
    assert_eq!(word(&fetcher.fetch(job(A).save_as(folder.path().join("no/folder")))), "Output");
}

pub(crate) fn a_writer_gets_the_body_once(rig: &Rig) {
    let (fetcher, text) = (rig.fetcher(), text());
    let whole = gzip(&text);
    for (first, room, outcome, attempts) in [
        (Reply::status(500).body("sorry"), text.len(), "200", 2),
        (encoded("gzip", &whole[..whole.len() / 2]), text.len(), "Connection", 1),
        (encoded("gzip", &whole), 10, "Output", 1),
    ] {
        rig.web.on(A, [first, encoded("gzip", &whole)]);
        let (fetched, written) = fetcher.fetch_into(job(A), room);
        assert_eq!((&*word(&fetched), fetched.attempts()), (outcome, attempts));
        assert!(text.starts_with(&written) && (written == text) == (outcome == "200"));
    }
}

pub(crate) fn the_raw_body_is_as_sent(rig: &Rig) {
    for (coding, sent) in [("br", br(b"page")), ("identity", b"page".to_vec())] {
        rig.web.on(A, [encoded(coding, &sent)]);
        let fetched = rig.fetcher().fetch(job(A).keep_raw_body());
        let (response, mut decoded) = (fetched.response().unwrap(), Vec::new());
        assert_eq!(response.raw_body().unwrap(), &sent);
        decode_body(response.headers(), &sent, &mut decoded).unwrap();
        assert!(decoded == b"page" && response.body() == "page");
    }
}

pub(crate) fn text_goes_by_the_charset(rig: &Rig) {
    for (kind, bytes, text) in [
        ("text/plain; charset=ISO-8859-1", &b"\xE9\x80"[..], "é€"),
        ("text/plain; charset=\"shift_jis\"", b"\x93\xFA", "日"),
        ("text/plain; charset=latin1", b"\xEF\xBB\xBF\xC3\xA9", "é"),
        ("text/plain; charset=nonsense", b"\xC3\xA9", "é"),
        ("text/plain; charset=utf-8", b"\xC3\xA9\xFF", "é\u{FFFD}"),
        ("text/html", b"<meta charset=koi8-r>\xF1", "<meta charset=koi8-r>Я"),
    ] {
        rig.web.on(A, [Reply::ok(bytes).header("content-type", kind)]);
        assert_eq!(rig.fetcher().get(A).into_result().unwrap().text(), text);
    }
}

pub(crate) fn a_body_goes_with_its_method(rig: &Rig) {
    rig.web.on(A, [Reply::status(307).header("location", "/kept")]);
    rig.web.on("http://a.test/kept", [Reply::status(303).header("location", "/dropped")]);
    rig.web.on("http://a.test/busy", [Reply::status(503)]);
    let post = |url: &str| {
        Job::new(Method::POST, url.parse().unwrap()).body("text/plain".parse().unwrap(), "data")
    };
    let fetcher = rig.fetcher();
    assert_eq!(word(&fetcher.fetch(post(A))), "404");
    let sent: Vec<_> = (rig.web.requests().iter())
        .map(|it| format!("{} {:?} {:?}", it.method(), it.headers().get("content-type"), it.body()))
        .collect();
    let (with, without) = (r#"POST Some("text/plain") b"data""#, r#"GET None b"""#);
    assert_eq!(sent, [without, with, with, without]);
    assert_eq!(fetcher.fetch(post("http://a.test/busy")).attempts(), 1, "a POST is not repeated");
}
