//! Reading folders, and refusing those that are not sound.

use std::time::UNIX_EPOCH;

use polite_crawl::Error;
use polite_crawl::crawl_frontier::{ErrorKind, Folder, Frontier, LoggedRequest};
use polite_crawl::polite_fetch::ErrorKind::Timeout;

use crate::*;

#[tokio::test]
async fn several_folders_read_as_one() {
    let worlds = [(); 3].map(|()| World::new(&[("/", "/1 /2")]));
    worlds[0].on("/1", html("old"));
    worlds[1].on("/1", html("new"));
    for (world, limit) in worlds.iter().zip([3, 2, 1]) {
        run(world.crawl().max_pages(limit)).await;
    }
    for order in [[0, 1, 2, 0], [2, 1, 0, 1]] {
        let reader = Reader::open(order.map(|place| worlds[place].dir.path())).unwrap();
        let (counts, mut body) = (reader.tally().unwrap().counts, Vec::new());
        assert_eq!((counts.fetched, counts.queued, reader.links().count()), (3, 0, 2));
        assert!(reader.write_body(&url("/1#x"), &mut body).unwrap());
        assert_eq!(body, b"new");
        assert_eq!(reader.hosts().unwrap()[0].counts, counts);
    }
}

#[tokio::test]
async fn broken_links_and_the_way_to_them() {
    let world = World::new(&[("/", "/ok /missing /moved //b.test/"), ("/ok", "/ /dead")]);
    world.on("/moved", Reply::redirect("/missing"));
    world.on("/dead", Reply::error(Timeout));
    run(world.with(fetcher().attempts(1)).seed(url("/")).archive(false)).await;
    let reader = world.reader();
    let broken: Vec<String> = reader
        .broken_links()
        .map(|found| found.unwrap().0)
        .map(|link| format!("{} {}", link.from, link.to).replace("http://a.test", ""))
        .collect();
    assert_eq!(broken, ["/ /missing", "/ /moved", "/ok /dead", "/moved /missing"]);
    let path = reader.path_to(&world.page("/dead")).unwrap();
    assert_eq!(path, ["http://a.test/", "http://a.test/ok"]);
    assert_eq!(world.body("/"), None);
}

#[tokio::test]
async fn a_link_into_a_loop_of_redirects_is_broken() {
    let world = World::new(&[("/", "/loop")]);
    world.on("/loop", Reply::redirect("/loop"));
    run(world.crawl()).await;
    let (link, page) = world.reader().broken_links().next().unwrap().unwrap();
    assert!(link.from == "http://a.test/" && page.error.unwrap().contains("redirects"));
}

#[tokio::test]
async fn a_damaged_folder_is_refused_untouched() {
    for name in ["archive/00001.warc.gz", "crawl.db"] {
        let world = World::new(&[("/", "/1")]);
        run(world.crawl().max_pages(1)).await;
        let file = fs::File::options().write(true).open(world.dir.path().join(name)).unwrap();
        file.set_len(file.metadata().unwrap().len() / 2).unwrap();
        let before = files(world.dir.path());
        let result = finish(world.crawl().refresh(true).build().unwrap()).await;
        assert!(
            matches!(&result, Err(Error::Store(error)) if error.kind() == ErrorKind::Damaged),
            "{result:?}"
        );
        assert!(before == files(world.dir.path()), "{name}");
    }
}

#[tokio::test]
async fn no_seed_and_no_crawl_leaves_the_folder_empty() {
    let world = World::new(&[]);
    assert!(matches!(finish(world.resume().build().unwrap()).await, Err(Error::Settings(_))));
    assert!(files(world.dir.path()).is_empty());
}

#[test]
fn the_audit_finds_each_kind_of_violation() {
    let ms = Duration::from_millis;
    let request = |start, took, delay, per_host, pause: Option<u64>| {
        let mut request = LoggedRequest::new(UNIX_EPOCH + ms(start), ms(took));
        request.delay = ms(delay);
        request.per_host = per_host;
        request.pause = pause.map(ms);
        request
    };
    // Each host's requests alternate between two workers, neither of which is at fault alone.
    let logs = [
        ("1-early", vec![request(0, 100, 500, 1, None), request(550, 1, 500, 1, None)]),
        ("2-crowd", [0, 10, 20].map(|start| request(start, 100, 0, 2, None)).into()),
        ("3-pause", vec![request(0, 10, 0, 1, Some(1000)), request(900, 1, 0, 1, None)]),
        ("4-good", vec![request(0, 10, 500, 1, Some(1000)), request(1010, 1, 500, 1, None)]),
    ];
    let dirs = [(); 2].map(|()| TempDir::new().unwrap());
    for (worker, dir) in dirs.iter().enumerate() {
        let mut folder = Folder::open(dir).unwrap();
        for (host, requests) in &logs {
            requests.iter().skip(worker).step_by(2).for_each(|one| folder.log(host, one).unwrap());
        }
        folder.commit().unwrap();
    }
    let hosts = Reader::open(&dirs).unwrap().audit().unwrap().hosts;
    for (host, words) in hosts.iter().zip(["were owed", "in flight", "end of a pause"]) {
        assert!(host.violations == 1 && host.examples[0].contains(words), "{host:?}");
    }
    assert_eq!((hosts[2].pauses_kept, hosts[3].pauses_kept, hosts[3].violations), (0, 1, 0));
}

#[tokio::test]
async fn a_body_with_a_transfer_coding_or_without_a_trailer_is_read_back() {
    let mut packed = Vec::new();
    let mut encoder = flate2::read::GzEncoder::new(&b"page"[..], flate2::Compression::fast());
    std::io::copy(&mut encoder, &mut packed).unwrap();
    packed.truncate(packed.len() - 8);
    let world = World::new(&[]);
    world.on("/", Reply::ok(packed).header("transfer-encoding", "gzip, chunked"));
    run(world.crawl()).await;
    assert_eq!(world.body("/").as_deref(), Some("page"));
}
