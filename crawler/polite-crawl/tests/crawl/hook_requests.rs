//! Hooks that fetch other URLs.

use std::sync::{Arc, Mutex, OnceLock};

use polite_crawl::polite_fetch::Job;
use polite_crawl::{End, Error, Handle};

use crate::*;

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_hooks_requests_share_the_crawls_pace_and_audit() {
    for (per_host, concurrency) in [(1, 1), (1, 64), (3, 2)] {
        let world = World::new(&[("/", "/1 /2"), ("//b.test/", "/1")]);
        world.on("/robots.txt", Reply::ok("User-agent: *\nDisallow: /no"));
        world.on("/api", Reply::redirect("http://api.test/data"));
        world.on("//api.test/robots.txt", Reply::redirect("http://b.test/rules.txt"));
        world.web.on(
            "http://api.test/data",
            [Reply::status(429).header("retry-after", "0.1"), Reply::ok("data")],
        );
        let settings = fetcher().delay(Duration::from_millis(20)).header("cookie", "secret");
        let crawl = world.with(settings.per_host(per_host).concurrency(concurrency));
        let seen = Arc::new(Mutex::new(Vec::new()));
        let results = Arc::clone(&seen);
        let crawl =
            crawl.seeds([url("/"), url("//b.test/")]).on_page_fetching(move |_, fetcher| {
                for path in ["/api", "/no"] {
                    let result = fetcher.fetch(Job::get(url(path))).unwrap().into_result();
                    let text =
                        result.map_or_else(|why| why.to_string(), |answer| answer.text().into());
                    results.lock().unwrap().push(text);
                }
            });
        let counts = run(crawl).await.counts;
        assert_eq!((counts.fetched, counts.failed, counts.queued), (5, 0, 0));

        let seen = seen.lock().unwrap();
        assert_eq!(seen.iter().filter(|text| *text == "data").count(), 5, "{seen:?}");
        assert_eq!(seen.iter().filter(|text| text.contains("Disallow: /no")).count(), 5);
        let hosts = world.reader().audit().unwrap().hosts;
        let requests = world.web.requests();
        assert_eq!(hosts.iter().map(|host| host.requests).sum::<u64>(), requests.len() as u64);
        assert!(hosts.iter().all(|host| host.violations == 0), "{hosts:?}");
        let mut to_api = requests.iter().filter(|it| it.url().host_str() == Some("api.test"));
        assert!(to_api.all(|request| !request.headers().contains_key("cookie")));
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_page_whose_hook_is_cut_off_stays_queued() {
    let world = World::new(&[("/", "/1")]);
    let handle = Arc::new(OnceLock::<Handle>::new());
    let known = Arc::clone(&handle);
    let crawl = world.crawl().on_page_fetching(move |_, fetcher| {
        known.get().unwrap().stop();
        assert!(matches!(fetcher.fetch(Job::get(url("/api"))), Err(Error::CutOff)));
    });
    let crawl = crawl.build().unwrap();
    handle.set(crawl.handle()).unwrap();
    let summary = finish(crawl).await.unwrap();
    assert_eq!((summary.end, summary.counts.fetched, summary.counts.queued), (End::Stopped, 0, 1));
    run(world.resume()).await;
    assert_eq!(world.asked(), "/ / /1");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_hooks_request_is_archived_if_it_keeps_its_raw_body() {
    let world = World::new(&[("/", "")]);
    world.on("/kept", Reply::ok("kept data"));
    world.on("/passing", Reply::ok("passing data"));
    run(world.crawl().on_page_fetching(|_, fetcher| {
        for job in [Job::get(url("/kept")).keep_raw_body(), Job::get(url("/passing"))] {
            assert!(fetcher.fetch(job).unwrap().into_result().unwrap().text().ends_with(" data"));
        }
    }))
    .await;
    let warc = world.warc();
    assert!(warc.contains("kept data") && !warc.contains("passing data"));
    assert_eq!((world.reader().pages().count(), world.body("/kept")), (1, None), "it is no page");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_hook_gets_its_refusal_at_once_and_its_file_whole() {
    let world = World::new(&[("/", "")]);
    world.on("/closed", Reply::status(403));
    world.on("/large", Reply::ok(vec![b'x'; 1 << 20]));
    let out = TempDir::new().unwrap();
    let path = out.path().join("large");
    let saved = path.clone();
    let summary = run(world.crawl().on_page_fetching(move |_, fetcher| {
        let status = |job| fetcher.fetch(job).unwrap().into_result().unwrap().status();
        assert_eq!(status(Job::get(url("/closed")).with_probes(Default::default())), 403);
        assert_eq!(status(Job::get(url("/large")).save_as(&saved)), 200);
    }))
    .await;
    assert_eq!((summary.counts.fetched, fs::metadata(path).unwrap().len()), (1, 1 << 20));
}
