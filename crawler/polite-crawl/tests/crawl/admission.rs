//! Which URLs are fetched: scope, limits, and what admits a URL later.

use polite_crawl::{End, Scope};

use crate::*;

#[tokio::test]
async fn scopes() {
    for (scope, wanted) in [
        (Scope::Prefix, "/d/ /d/1"),
        (Scope::Host, "/2 /d/ /d/1"),
        (Scope::Domain, "/2 /d/ /d/1 http://w.a.test/"),
        (Scope::Any, "/2 /d/ /d/1 http://b.test/ http://w.a.test/"),
    ] {
        let world = World::new(&[("/d/", "1 1#x /2 //w.a.test/ //b.test/ mailto:x@a.test")]);
        run(world.resume().seed(url("/d/")).scope(scope)).await;
        assert_eq!(world.asked(), wanted);
    }
}

#[tokio::test]
async fn patterns_are_remembered_and_can_be_changed() {
    let world = World::new(&[("/", "/a1 /a2 /a3 /b")]);
    run(world.crawl().include("test/a").exclude("2$").max_pages(1)).await;
    world.explains("/a2", "skipped", "[excluded]");
    world.explains("/b", "skipped", "[not-included]");
    run(world.resume().max_pages(2)).await;
    assert_eq!(world.asked(), "/ /a1");
    run(world.crawl().exclude("3$")).await;
    assert_eq!(world.asked(), "/a2 /b");
    world.explains("/a3", "skipped", "[excluded]");
}

#[tokio::test]
async fn page_limits_are_exact_and_can_be_raised() {
    for per_host in [1, 4] {
        let links = "/1 /2 /3 /4 /5 /6 /7 /8 /9";
        let world = World::new(&[("/", links), ("//b.test/", links)]);
        for page in links.split(' ') {
            world.on(page, html(page));
            world.on(&format!("//b.test{page}"), html(page));
        }
        let crawl = || world.with(fetcher().per_host(per_host)).seeds([url("/"), url("//b.test/")]);
        for (limit, pages) in [(3, 3), (3, 0), (7, 4)] {
            let summary = run(crawl().max_pages(limit)).await;
            assert_eq!((summary.end, summary.pages), (End::PageLimit, pages));
            assert_eq!(world.asked().split_whitespace().count() as u64, pages);
        }
        world.explains("/9", "queued", "[page-limit]");
        for _ in 0..2 {
            assert_eq!(run(crawl().max_pages_per_host(8)).await.counts.fetched, 16);
        }
        world.explains("/9", "queued", "[host-page-limit]");
        assert_eq!(run(crawl()).await.counts.fetched, 20);
        assert_eq!(world.web.urls().len(), 22);
    }
}

#[tokio::test]
async fn the_time_limit_ends_a_wait() {
    let world = World::new(&[("/", "/1")]);
    let slow = fetcher().delay(Duration::from_secs(1000));
    let summary = run(world.with(slow).seed(url("/")).max_time(Duration::from_millis(100))).await;
    assert_eq!((summary.end, summary.counts.queued), (End::TimeLimit, 1));
    assert_eq!(world.count("/1"), 0);
}

#[tokio::test]
async fn a_stop_repeats_nothing() {
    let world = World::new(&[("/", "/1 /2")]);
    assert_eq!(steps::stop_at(world.crawl(), "/1").await.end, End::Stopped);
    assert_eq!(world.asked(), "/ /1");
    run(world.resume()).await;
    assert_eq!((world.asked().as_str(), world.count("/robots.txt")), ("/2", 1));
}

#[tokio::test]
async fn a_raised_depth_or_a_shorter_path_admits() {
    let world =
        World::new(&[("/", "/1"), ("/1", "/2"), ("/2", "/3"), ("/3", "/4"), ("/4", "/5 /")]);
    run(world.crawl().max_depth(1)).await;
    assert_eq!(world.asked(), "/ /1");
    world.explains("/2", "skipped", "[too-deep]");
    run(world.crawl().max_depth(3)).await;
    assert_eq!(world.asked(), "/2 /3");

    // The shorter path runs through two pages that are fetched already.
    world.on("/short", html(&anchors("/2")));
    run(world.resume().seed(url("/short")).max_depth(3)).await;
    assert_eq!(world.asked(), "/4 /short");
    run(world.resume().seed(url("/3")).max_depth(3)).await;
    assert_eq!((world.asked().as_str(), world.page("/5").depth), ("/5", 2));
}

#[tokio::test]
async fn a_new_seed_or_its_redirect_admits() {
    let world = World::new(&[("/", "//b.test/1 //c.test/1 /out")]);
    world.on("/out", Reply::redirect("http://d.test/"));
    world.on("/go", Reply::redirect("/on"));
    world.on("/on", Reply::redirect("http://c.test/"));
    run(world.crawl()).await;
    assert_eq!(world.asked(), "/ /out");
    world.explains("//d.test/", "skipped", "[out-of-scope]");
    run(world.resume().seed(url("//b.test/"))).await;
    assert_eq!(world.asked(), "http://b.test/ http://b.test/1");
    run(world.resume().seed(url("/go"))).await;
    assert_eq!(world.asked(), "/go /on http://c.test/ http://c.test/1");
}

#[tokio::test]
async fn a_seed_admits_through_redirects_that_are_fetched_already() {
    for (seed, wanted) in [("/out", "http://b.test/"), ("/new", "/new http://b.test/")] {
        let world = World::new(&[("/", "/out /loop")]);
        world.on("/new", Reply::redirect("/out"));
        world.on("/out", Reply::redirect("/on"));
        world.on("/on", Reply::redirect("http://b.test/"));
        world.on("/loop", Reply::redirect("/loop"));
        run(world.crawl()).await;
        assert_eq!(world.asked(), "/ /loop /on /out");
        run(world.resume().seeds([url(seed), url("/loop")])).await;
        assert_eq!(world.asked(), wanted);
    }
}

#[tokio::test]
async fn redirects_add_no_depth_and_end() {
    let world = World::new(&[("/", "/r0 /loop /hidden")]);
    (0..20).for_each(|n| world.on(&format!("/r{n}"), Reply::redirect(&format!("/r{}#x", n + 1))));
    world.on("/loop", Reply::redirect("/loop"));
    world.on("/hidden", Reply::redirect("/private"));
    world.on("/robots.txt", Reply::ok("User-agent: *\nDisallow: /private"));
    run(world.crawl().max_depth(1)).await;
    assert_eq!(["/r10", "/r11", "/loop", "/private"].map(|page| world.count(page)), [1, 0, 1, 0]);
    world.explains("/r11", "skipped", "[too-many-hops]");
    world.explains("/private", "blocked", "[disallowed] blocked by robots.txt, line 2");
}

#[tokio::test]
async fn nofollow_holds_until_another_page_links() {
    let world = World::new(&[("/", "/meta /header /other /plain"), ("/plain", "/2")]);
    world.on("/meta", html("<meta name=robots content=nofollow><a href=/1></a><a href=/2></a>"));
    world.on("/header", html(&anchors("/3")).header("x-robots-tag", "testbot: nofollow, noindex"));
    world.on("/other", html(&anchors("/4")).header("x-robots-tag", "otherbot: nofollow"));
    run(world.crawl()).await;
    run(world.crawl().scope(Scope::Any)).await;
    // The last pages have no text, so the seed is probed.
    assert_eq!(world.asked(), "/ / /2 /4 /header /meta /other /plain");
    world.explains("/1", "skipped", "[nofollow]");
    assert!(world.page("/header").noindex);
}

#[tokio::test]
async fn sitemaps_named_or_in_the_usual_place() {
    let world = World::new(&[]);
    let map = "<urlset><url><loc>http://a.test/1</loc></url><url><loc>http://z.test/</loc></url></urlset>";
    let index = "<sitemapindex><sitemap><loc>http://a.test/map</loc></sitemap></sitemapindex>";
    world.on("/robots.txt", Reply::ok("Sitemap: http://a.test/index"));
    world.on("/index", Reply::ok(index));
    world.on("/map", Reply::ok(map));
    world.on("//b.test/sitemap.xml", Reply::ok("http://b.test/2\n"));
    run(world.crawl().seed(url("//b.test/"))).await;
    assert_eq!(world.asked(), "/ http://b.test/");
    run(world.resume().sitemaps(true).max_depth(0)).await;
    assert_eq!(world.asked(), "/1 /index /map http://b.test/2 http://b.test/sitemap.xml");
    run(world.resume()).await;
    assert_eq!((world.asked().as_str(), world.count("/robots.txt")), ("", 1));
}

#[tokio::test]
async fn assets_only_on_request() {
    for (assets, wanted) in [(false, "/d/"), (true, "/d/ /i.png /s.js")] {
        let world = World::new(&[]);
        world.on("/d/", html("<img src=/i.png><img src=//b.test/i><script src=/s.js></script>"));
        run(world.resume().seed(url("/d/")).scope(Scope::Prefix).max_depth(0).assets(assets)).await;
        assert_eq!(world.asked(), wanted);
    }
}

#[tokio::test]
async fn a_seed_that_redirects_to_a_new_domain_admits_what_was_skipped_there() {
    let world = World::new(&[("/", "//w.b.test/1 //b.test/2 //not-b.test/")]);
    world.on("//c.test/", Reply::status(301).header("location", "http://www.b.test/"));
    run(world.crawl().scope(Scope::Domain)).await;
    run(world.resume().seed(url("//c.test/")).scope(Scope::Domain)).await;
    assert_eq!(
        world.asked(),
        "/ http://b.test/2 http://c.test/ http://w.b.test/1 http://www.b.test/"
    );
}
