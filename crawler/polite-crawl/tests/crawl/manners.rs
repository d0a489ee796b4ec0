//! What the sites see.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};

use polite_crawl::polite_fetch::{AsyncBody, AsyncTransport, Request, http};
use polite_crawl::{End, Scope};
use tokio::sync::{Barrier, Notify};

use crate::*;

impl World {
    /// A crawl from `/` in which each answer waits for `gate`, which is given the URL.
    pub(crate) fn gated<F: Future<Output = ()> + Send + 'static>(
        &self,
        fetcher: Builder,
        gate: impl Fn(Url) -> F + Send + Sync + 'static,
    ) -> CrawlBuilder {
        let web = self.web.clone();
        let transport = move |request: Request| {
            let (web, gate) = (web.clone(), gate(request.url().clone()));
            async move {
                let answer = AsyncTransport::send(&web, &request).await;
                gate.await;
                answer
            }
        };
        let fetcher = fetcher.async_transport(transport).build_async().unwrap();
        Crawl::builder(self.dir.path(), fetcher).seed(url("/"))
    }
}

#[tokio::test]
async fn secrets_go_only_to_the_seeds_origin() {
    let world = World::new(&[("/", "/1 /out //a.test:81/ //b.test/ //x:hunter2@b.test/2")]);
    world.on("/out", Reply::redirect("http://c.test/"));
    let crawl = world.with(fetcher().header("x-key", "sesame")).scope(Scope::Any);
    run(crawl.seed(url("//me:swordfish@a.test/"))).await;
    assert_eq!(world.reader().tally().unwrap().counts.fetched, 7);
    for request in world.web.requests() {
        let own = request.url().origin() == url("/").origin();
        let has = ["authorization", "x-key"].map(|name| request.headers().contains_key(name));
        assert_eq!(has, [own, own], "{}", request.url());
    }
    let mut stored = world.warc();
    stored.extend(files(world.dir.path()).iter().map(|(_, bytes)| String::from_utf8_lossy(bytes)));
    for secret in ["swordfish", "bWU6c3dvcmRmaXNo", "sesame"] {
        assert!(!stored.contains(secret), "{secret}");
    }
}

#[tokio::test]
async fn only_a_private_page_leads_to_a_private_address() {
    let world =
        World::new(&[("/", "//in.test/ //10.0.0.9/ /out"), ("//home.test/", "//nas.test/")]);
    world.on("/out", Reply::redirect("http://in.test/2"));
    world.on("/robots.txt", Reply::ok("Sitemap: http://in.test/map"));
    world.web.resolve("a.test", [93, 184, 216, 34].into());
    for host in ["in.test", "home.test", "nas.test"] {
        world.web.resolve(host, [10, 0, 0, 1].into());
    }
    run(world.crawl().seed(url("//home.test/")).scope(Scope::Any).sitemaps(true)).await;
    for page in ["//in.test/", "//in.test/2", "//in.test/map", "//10.0.0.9/"] {
        world.explains(page, "failed", "[private-address]");
    }
    assert!(!world.web.urls().iter().any(|url| url.contains("in.test") || url.contains("10.0")));
    assert_eq!(world.count("//nas.test/"), 1);
}

#[tokio::test]
async fn robots_txt_on_another_host_is_obeyed_and_asked_once() {
    let world = World::new(&[("/", "/1 /no")]);
    world.on("/robots.txt", Reply::redirect("http://b.test/rules"));
    world.on("//b.test/rules", Reply::ok("User-agent: *\nDisallow: /no"));
    // The turn ends while that hop is in flight.
    let handle = Arc::new(std::sync::OnceLock::<polite_crawl::Handle>::new());
    let stopper = Arc::clone(&handle);
    let crawl = world.gated(fetcher(), move |url| {
        if url.path() == "/rules" {
            stopper.get().unwrap().stop();
        }
        async {}
    });
    let crawl = crawl.build().unwrap();
    handle.set(crawl.handle()).unwrap();
    finish(crawl).await.unwrap();
    run(world.resume()).await;
    assert_eq!((world.asked().as_str(), world.count("//b.test/rules")), ("/ /1", 1));
    world.explains("/no", "blocked", "[disallowed] blocked by robots.txt, line 2");
}

#[tokio::test]
async fn an_unreachable_robots_txt_holds_back_only_its_origin() {
    for per_host in [1, 3] {
        let world = World::new(&[("/", "//a.test:81/1 //a.test:81/2 /3")]);
        world.web.on("http://a.test:81/robots.txt", [Reply::status(500), Reply::status(404)]);
        let crawl = || world.with(fetcher().attempts(1).per_host(per_host)).seed(url("/"));
        assert_eq!(run(crawl()).await.end, End::Finished);
        assert_eq!(world.asked(), "/ /3");
        world.explains("//a.test:81/2", "queued", "unreachable");
        assert_eq!(world.page("//a.test:81/1").attempts, 0);
        run(crawl()).await;
        assert_eq!(world.asked(), "http://a.test:81/1 http://a.test:81/2");
    }
}

#[tokio::test]
async fn a_long_wait_ends_this_run_and_the_next() {
    let pause = |seconds| Reply::status(429).header("retry-after", seconds);
    for (page, reply, asked, wish) in [
        ("/1", pause("3600"), "/ /1", "Retry-After"),
        ("/1", pause("99999999999999999999"), "/ /1", "Retry-After"),
        ("/robots.txt", Reply::ok("User-agent: *\nCrawl-delay: 3600"), "/", "Crawl-delay"),
        (
            "/robots.txt",
            Reply::ok("User-agent: *\nCrawl-delay: 99999999999999"),
            "/",
            "Crawl-delay",
        ),
    ] {
        let world = World::new(&[("/", "/1 /2")]);
        world.on(page, reply);
        for _ in 0..2 {
            let summary = run(world.crawl()).await;
            assert_eq!((summary.end, summary.counts.queued), (End::Finished, 2));
            world.explains("/2", "queued", wish);
        }
        assert_eq!(world.asked(), asked);
        assert_eq!(world.reader().audit().unwrap().hosts[0].violations, 0);
    }
}

#[tokio::test]
async fn a_pause_from_robots_txt_outlasts_the_run() {
    let world = World::new(&[]);
    world.on("/robots.txt", Reply::status(503).header("retry-after", "3600"));
    run(world.crawl()).await;
    assert_eq!((run(world.crawl()).await.counts.queued, world.web.urls().len()), (1, 1));
}

async fn stop_at_a_long_wait(crawl: Crawl) {
    let handle = crawl.handle();
    let stop = async {
        while handle.progress().waiting_for.is_none_or(|(_, wait)| wait.as_secs() < 100) {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        handle.stop();
    };
    tokio::join!(finish(crawl), tokio::time::timeout(HANG, stop)).0.unwrap();
}

#[tokio::test]
async fn a_lowered_max_wait_holds_for_an_earlier_pause() {
    let world = World::new(&[]);
    world.on("/", Reply::status(429).header("retry-after", "200"));
    let crawl = world.crawl().build().unwrap();
    stop_at_a_long_wait(crawl).await;
    let summary = run(world.with(fetcher().max_wait(Duration::from_secs(5)))).await;
    assert_eq!((summary.end, summary.counts.queued, world.count("/")), (End::Finished, 1, 1));
}

#[tokio::test]
async fn a_delay_of_ones_own_can_be_taken_back() {
    let world = World::new(&[("/", "/1")]);
    let crawl =
        world.with(fetcher().delay(Duration::from_secs(3600))).seed(url("/")).build().unwrap();
    stop_at_a_long_wait(crawl).await;
    assert_eq!(world.asked(), "/");
    run(world.resume()).await;
    assert_eq!(world.asked(), "/1");
}

#[tokio::test]
async fn retries_and_delays_pass_the_audit() {
    let world = World::new(&[("/", "/1 /2 /3")]);
    world.web.on("http://a.test/1", [Reply::status(503).header("retry-after", "0.05"), html("")]);
    run(world.with(fetcher().delay(Duration::from_millis(20))).seed(url("/"))).await;
    assert_eq!((world.page("/1").status, world.page("/1").attempts), (Some(200), 2));
    let host = &world.reader().audit().unwrap().hosts[0];
    assert_eq!((host.requests, host.pauses_kept, host.violations), (6, 1, 0));
    assert!(host.min_gap().unwrap() >= Duration::from_millis(20));
}

#[tokio::test]
async fn per_host_is_reached_and_not_passed() {
    let world = World::new(&[("/", "/p1 /p2 /p3 /p4 /p5 /p6")]);
    (1..=6).for_each(|n| world.on(&format!("/p{n}"), html(&format!("page {n}"))));
    let shared = Arc::new((Barrier::new(3), AtomicUsize::new(0)));
    run(world.gated(fetcher().per_host(3), move |url| {
        let shared = Arc::clone(&shared);
        async move {
            assert!(shared.1.fetch_add(1, SeqCst) < 3);
            if url.path().starts_with("/p") {
                shared.0.wait().await;
            }
            shared.1.fetch_sub(1, SeqCst);
        }
    }))
    .await;
    assert_eq!(world.asked(), "/ /p1 /p2 /p3 /p4 /p5 /p6");
}

#[tokio::test]
async fn a_pause_that_comes_during_a_hook_is_kept() {
    let world = World::new(&[("/", "/1 /2 /3"), ("/1", "")]);
    world.on("/2", Reply::status(429).header("retry-after", "3600"));
    let (second_sent, in_hook) = (Arc::new(Notify::new()), Arc::new(Notify::new()));
    let (answered, answer) = mpsc::channel();
    let (hook_began, answer) = (Arc::clone(&in_hook), Mutex::new(answer));
    let crawl = world.gated(fetcher().per_host(2), move |url| {
        let (second_sent, in_hook, answered) =
            (Arc::clone(&second_sent), Arc::clone(&in_hook), answered.clone());
        async move {
            if url.path() == "/1" {
                second_sent.notified().await;
            } else if url.path() == "/2" {
                second_sent.notify_one();
                in_hook.notified().await;
                answered.send(()).unwrap();
            }
        }
    });
    run(crawl.on_page(move |page| {
        if page.url().path() == "/1" {
            hook_began.notify_one();
            answer.lock().unwrap().recv_timeout(HANG / 2).unwrap();
        }
    }))
    .await;
    assert_eq!((world.asked().as_str(), world.page("/1").status), ("/ /1 /2", Some(200)));
}

#[tokio::test]
async fn a_pause_holds_and_is_stored_while_its_body_is_still_arriving() {
    let world = World::new(&[("/", "/slow /1 /2 /3")]);
    let (web, heard, ended) = (world.web.clone(), Arc::new(Notify::new()), Arc::new(Notify::new()));
    let end_the_body = Arc::clone(&ended);
    let both_sent = Arc::new(tokio::sync::Barrier::new(2));
    let transport = move |request: Request| {
        let (web, heard, ended) = (web.clone(), Arc::clone(&heard), Arc::clone(&ended));
        let both_sent = Arc::clone(&both_sent);
        async move {
            if matches!(request.url().path(), "/slow" | "/1") {
                both_sent.wait().await;
            }
            match request.url().path() {
                "/slow" => {
                    let body = AsyncBody::from_stream(futures_util::stream::once(async move {
                        heard.notify_one();
                        ended.notified().await;
                        Ok("later".into())
                    }));
                    let head = http::Response::builder().status(429).header("retry-after", "3600");
                    return Ok(head.body(body).unwrap());
                }
                "/1" => heard.notified().await,
                _ => {}
            }
            AsyncTransport::send(&web, &request).await
        }
    };
    let fetcher = fetcher().per_host(2).timeout(HANG).async_transport(transport);
    let crawl = Crawl::builder(world.dir.path(), fetcher.build_async().unwrap()).seed(url("/"));
    let watch = async {
        let is_stored = || {
            let folder = polite_crawl::crawl_frontier::FolderReader::open(world.dir.path()).ok()?;
            let paused_until = folder.host("a.test").unwrap()?.paused_until;
            Some(paused_until > std::time::SystemTime::now() && folder.counts().fetched >= 2)
        };
        while is_stored() != Some(true) {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        end_the_body.notify_one();
    };
    tokio::join!(run(crawl), tokio::time::timeout(HANG / 2, watch)).1.unwrap();
    assert_eq!(world.asked(), "/ /1");
    let host = &world.reader().audit().unwrap().hosts[0];
    assert_eq!((host.pauses_kept, host.violations), (1, 0));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn many_hosts_in_few_slots_fetch_each_url_once() {
    let world = World::new(&[]);
    let page = |n| format!("//h{}.test/{}", n % 7, n % 140);
    for n in 0..140 {
        world.on(&page(n), html(&anchors(&[n + 1, n * 3, n + 7].map(page).join(" "))));
    }
    let crawl = world.with(fetcher().concurrency(3).per_host(2)).seed(url(&page(0)));
    assert_eq!(run(crawl.scope(Scope::Any).max_depth(200)).await.counts.fetched, 140);
    assert_eq!(world.web.urls().len(), 147);
}

/// The delay is long enough for a session to give its host back, if nothing keeps it.
#[tokio::test]
async fn a_request_that_is_never_processed_is_repeated_only_once() {
    use polite_crawl::polite_fetch::{Error, ErrorKind};
    let world = World::new(&[]);
    let sent = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&sent);
    let transport = move |request: Request| {
        let answer = if request.is_for_robots() {
            Ok(http::Response::new(AsyncBody::default()))
        } else {
            log.lock().unwrap().push(request.wants_new_connection());
            Err(Error::new(ErrorKind::Connection, "refused").unprocessed())
        };
        std::future::ready(answer)
    };
    let fetcher = fetcher().delay(Duration::from_millis(50)).attempts(1).async_transport(transport);
    run(Crawl::builder(world.dir.path(), fetcher.build_async().unwrap()).seed(url("/"))).await;
    assert_eq!(*sent.lock().unwrap(), [false, true]);
    world.explains("/", "failed", "refused");
}
