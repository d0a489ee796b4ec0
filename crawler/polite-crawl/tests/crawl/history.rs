//! Versions, revisit records, and refreshes that fail.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use polite_crawl::Change::{self, Changed, Gone, New, Unchanged};
use polite_crawl::polite_fetch::ErrorKind;

use crate::*;

async fn visit(world: &World, reply: Reply) {
    world.on("/", reply);
    run(world.with(fetcher().attempts(1)).seed(url("/")).refresh(true)).await;
}

fn history(reader: &Reader) -> Vec<(u16, Change, u64)> {
    let versions = reader.history(&url("/")).unwrap();
    versions.iter().map(|version| (version.status, version.change, version.bytes)).collect()
}

/// The numbers of the versions that each changed page is compared by.
fn revisions(reader: &Reader) -> Vec<Option<(u32, u32)>> {
    let versions = reader.revisions().map(|revision| revision.unwrap().versions);
    versions
        .map(|pair| pair.map(|(before, after)| (before.unwrap().version, after.version)))
        .collect()
}

#[tokio::test]
async fn each_answer_is_a_version() {
    let world = World::new(&[]);
    for (reply, wanted) in [
        (html("one").header("etag", "\"1\""), vec![]),
        (Reply::status(304), vec![]),
        (html("three"), vec![Some((2, 3))]),
        (html("three"), vec![]),
        (Reply::status(404).body("a"), vec![Some((4, 5))]),
        (Reply::status(404).body("b"), vec![]),
    ] {
        visit(&world, reply).await;
        assert_eq!(revisions(&world.reader()), wanted);
    }
    // A tail that was never committed does not count.
    let file = world.dir.path().join("archive/00001.warc.gz");
    fs::write(&file, [&fs::read(&file).unwrap().repeat(2)[..], b"torn"].concat()).unwrap();

    let reader = world.reader();
    let live = [(200, New, 3), (200, Unchanged, 3), (200, Changed, 5), (200, Unchanged, 5)];
    assert_eq!(history(&reader), [&live[..], &[(404, Gone, 1); 2]].concat());
    let body = |number| reader.version(&url("/"), number).unwrap().map(|version| version.body);
    assert_eq!([2, 4, 7].map(body), [Some("one".into()), Some("three".into()), None]);
}

#[tokio::test]
async fn folders_are_read_as_one() {
    let worlds = [World::new(&[]), World::new(&[])];
    visit(&worlds[1], html("one")).await;
    visit(&worlds[0], html("three")).await;
    let reader = Reader::open(worlds.iter().map(|world| world.dir.path())).unwrap();
    assert_eq!(history(&reader), [(200, New, 3), (200, Changed, 5)]);
    assert_eq!(revisions(&reader), [Some((1, 2))]);
}

#[tokio::test]
async fn a_change_that_was_not_archived_is_reported() {
    let world = World::new(&[]);
    visit(&world, html("one")).await;
    visit(&world, html("two")).await;
    world.on("/", html("three"));
    run(world.crawl().refresh(true).archive(false)).await;
    assert_eq!(revisions(&world.reader()), [None]);
}

#[tokio::test]
async fn a_failed_refresh_keeps_the_good_copy() {
    for failure in [Reply::status(502).body("bad"), Reply::error(ErrorKind::Timeout)] {
        let world = World::new(&[("/other", "")]);
        let good = anchors("/other");
        visit(&world, html(&good).header("etag", "\"1\"")).await;
        visit(&world, failure).await;
        world.explains("/", "fetched", "[refresh-failed]");
        let page = world.page("/");
        assert_eq!((page.status, page.change), (Some(200), Some(Unchanged)));
        assert_eq!((world.body("/"), world.reader().links().count()), (Some(good), 1));
        assert_eq!(history(&world.reader()).len(), 1);

        visit(&world, Reply::status(304)).await;
        let requests = world.web.requests();
        let last = requests.iter().rfind(|request| *request.url() == url("/")).unwrap();
        assert_eq!(last.headers()["if-none-match"], "\"1\"");
        assert_eq!(world.page("/").error, None);
    }
}

#[tokio::test]
async fn a_sitemaps_error_outlasts_a_304() {
    let world = World::new(&[]);
    for reply in [Reply::ok("<urlset></urlset>").header("etag", "\"1\""), Reply::status(304)] {
        visit(&world, reply).await;
        world.explains("/", "fetched", "lists no");
    }
}

#[tokio::test]
async fn revisit_records_name_a_response_with_their_payload() {
    let packed = |level| {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::new(level));
        encoder.write_all(&[b'a'; 100]).unwrap();
        Reply::ok(encoder.finish().unwrap()).header("content-encoding", "gzip").header("etag", "x")
    };
    let world = World::new(&[]);
    for reply in [packed(0), packed(9), packed(9), Reply::status(304)] {
        visit(&world, reply).await;
    }
    assert_eq!(history(&world.reader())[1..], [(200, Unchanged, 100); 3]);

    let file = fs::File::open(world.dir.path().join("archive/00001.warc.gz")).unwrap();
    let mut warc = Vec::new();
    std::io::copy(&mut flate2::read::MultiGzDecoder::new(file), &mut warc).unwrap();
    let warc = String::from_utf8_lossy(&warc);
    let values = |start| -> Vec<&str> {
        warc.split(start).skip(1).map(|rest| rest.lines().next().unwrap()).collect()
    };
    // Each of the four runs begins with that of robots.txt.
    let responses = values("WARC-Type: response\r\nWARC-Record-ID: ");
    assert_eq!((responses.len(), values("WARC-Refers-To: ")), (4 + 2, vec![responses[3]; 2]));
    assert!(!warc.contains(" 304 "));
}
