//! Bad days that do not look like failures.

use polite_crawl::polite_fetch::testing::Reply;
use polite_crawl::{Change, Check, CrawlBuilder, Outcome, Verdict};

use super::{World, fetcher, html, impatient, run, url};

fn crawl(world: &World) -> CrawlBuilder {
    world.with(impatient()).seed(url("/"))
}

fn notice() -> Reply {
    html("<!doctype html><title>Back soon</title><a href=/status></a>").header("etag", "\"notice\"")
}

fn disguises() -> [Reply; 7] {
    [
        notice(),
        html("<title>Back soon</title>").header("etag", "\"notice\""),
        Reply::ok("{\"error\": \"maintenance\"}").header("content-type", "application/json"),
        html(""),
        Reply::status(404),
        Reply::status(302).header("location", "/notice"),
        Reply::status(200).header("cf-mitigated", "challenge"),
    ]
}

fn versions(world: &World, page: &str) -> usize {
    world.reader().history(&url(page)).unwrap().len()
}

#[tokio::test]
async fn a_spell_leaves_no_page_version_link_or_validator_behind() {
    for disguise in disguises() {
        let world = World::index(20);
        world.turn(4..=20, &disguise);
        for page in ["/", "/1", "/2", "/3"] {
            let own = html(&format!("<title>{page}</title>"));
            let front = html(&format!("<title>Front</title>{}", super::anchors(&paths(20))));
            world
                .web
                .on(url(page).as_str(), [if page == "/" { front } else { own }, disguise.clone()]);
        }
        let summary = run(crawl(&world)).await;
        assert!(summary.is_cut_short, "{disguise:?}");
        assert_eq!((summary.counts.fetched, summary.counts.queued), (4, 17), "{disguise:?}");
        assert_eq!((world.page("/4").status, versions(&world, "/4")), (None, 0));
        assert_eq!(world.reader().links().count(), 20);

        world.mend(20);
        assert!(!run(crawl(&world)).await.is_cut_short);
        assert_eq!((world.whole_pages(), versions(&world, "/4")), (21, 1));
        assert_eq!(world.page("/4").change, Some(Change::New));
        assert!(world.web.requests().iter().all(|it| !it.headers().contains_key("if-none-match")));
    }
}

fn paths(pages: usize) -> String {
    (1..=pages).map(|n| format!("/{n} ")).collect()
}

#[tokio::test]
async fn a_refresh_keeps_every_page_through_a_spell() {
    for (disguise, pages) in disguises().iter().flat_map(|it| [(it, 1), (it, 20)]) {
        let world = World::index(pages);
        run(crawl(&world)).await;
        world.turn(0..=pages, disguise);
        assert!(run(crawl(&world).refresh(true)).await.is_cut_short, "{disguise:?}");
        assert_eq!((world.whole_pages(), versions(&world, "/")), (pages + 1, 1));
        let unchecked = world.reader().unchecked(None).unwrap();
        assert_eq!((unchecked.pages, unchecked.is_cut_short), (pages as u64 + 1, true));
        assert_eq!(world.reader().revisions().count(), 0);

        world.mend(pages);
        let summary = run(crawl(&world).refresh(true)).await;
        assert_eq!(world.reader().tally().unwrap().answers.changes.unchanged, pages as u64 + 1);
        assert!(!summary.is_cut_short && !world.reader().unchecked(None).unwrap().is_cut_short);
    }
}

#[tokio::test]
async fn a_real_change_is_believed_and_probed_ever_more_rarely() {
    for reply in [Reply::status(404), notice(), Reply::status(302).header("location", "/")] {
        let world = World::index(100);
        run(crawl(&world)).await;
        world.turn(1..=100, &reply);
        assert!(!run(crawl(&world).refresh(true)).await.is_cut_short);
        assert_eq!(world.whole_pages(), 1);
        // After 5, 10, 20 and 32 pages, twice.
        assert_eq!(world.count("/"), 2 + 5, "{reply:?}");
    }
}

#[tokio::test]
async fn a_site_of_one_shell_is_not_down_even_when_that_changes() {
    let world = World::new(&[]);
    for version in ["one", "one", "two", "three"] {
        world.turn(
            0..=20,
            &html(&format!("<title>{version}</title>{}", super::anchors(&paths(20)))),
        );
        let summary = run(crawl(&world).refresh(true)).await;
        assert_eq!(
            (summary.counts.fetched, world.page("/20").title.unwrap()),
            (21, version.into())
        );
        assert_eq!(world.asked().split(' ').count(), 21);
    }
}

#[tokio::test]
async fn what_needs_no_application_hides_no_outage() {
    let image = Reply::ok("image").header("content-type", "image/png");
    let moved = Reply::status(301).header("location", "/");
    let cached = html("cached").header("age", "30");
    for (kept, refusal) in [(image, None), (moved, None), (cached, Some(Reply::status(403)))] {
        // Only a cache can be told from a host that refuses some of its URLs.
        for disguise in [notice(), Reply::status(404)].into_iter().chain(refusal) {
            let world = World::index(20);
            world.turn((2..=20).step_by(2), &kept);
            run(crawl(&world)).await;
            world.turn((1..=20).step_by(2).chain([0]), &disguise);
            assert!(run(crawl(&world).refresh(true)).await.is_cut_short, "{kept:?} {disguise:?}");
            assert_eq!(world.whole_pages(), 11);
        }
    }
}

#[tokio::test]
async fn the_notice_may_be_the_front_page() {
    let world = World::index(20);
    run(crawl(&world)).await;
    world.turn(1..=20, &Reply::status(302).header("location", "/"));
    world.on("/", notice());
    assert!(run(crawl(&world).refresh(true)).await.is_cut_short);
    assert_eq!(world.whole_pages(), 21);
}

#[tokio::test]
async fn a_notice_may_show_the_id_of_each_request() {
    let world = World::index(20);
    run(crawl(&world)).await;
    (0..=20)
        .for_each(|n| world.turn([n], &html(&format!("Back soon. Ray ID: <b>8f3a{n:04}bc</b>"))));
    assert!(run(crawl(&world).refresh(true)).await.is_cut_short);
}

#[tokio::test]
async fn a_spell_that_ends_among_its_probes_is_not_believed() {
    let world = World::index(12);
    run(crawl(&world)).await;
    let front = html(&format!("<title>Front</title>{}", super::anchors(&paths(12))));
    world.web.on(url("/").as_str(), [front.clone(), notice(), front]);
    for page in ["/4", "/5", "/6", "/7", "/8"] {
        world.web.on(url(page).as_str(), [notice(), html(&format!("<title>{page}</title>"))]);
    }
    run(crawl(&world).refresh(true)).await;
    assert_eq!(world.whole_pages(), 13);
}

#[tokio::test]
async fn a_crawl_that_runs_out_of_urls_in_an_outage_is_not_done() {
    let world = World::index(2);
    world.turn(1..=2, &notice());
    world.web.on(url("/").as_str(), [html(&super::anchors("/1 /2")), notice()]);
    assert!(run(crawl(&world)).await.is_cut_short);
}

#[tokio::test]
async fn a_cache_neither_hides_an_outage_nor_holds_up_a_healthy_site() {
    let cached =
        |title: &str| html(&format!("<title>{title}</title>{}", super::anchors(&paths(30))));
    for (status, fetched) in [(404, 31), (403, 31), (302, 31), (522, 1)] {
        for (name, value) in
            [("age", "7"), ("cf-cache-status", "HIT"), ("x-cache", "Hit from cloudfront")]
        {
            let world = World::new(&[]);
            world.turn(1..=30, &Reply::status(status).header("location", "/"));
            world.on("/", cached("Front").header(name, value));
            assert_eq!(run(crawl(&world)).await.counts.fetched, fetched, "{status} {name}");
        }
    }
}

#[tokio::test]
async fn refusals_that_were_a_limit_are_asked_for_again() {
    let world = World::index(12);
    for page in ["/2", "/5", "/9"] {
        world
            .web
            .on(url(page).as_str(), [Reply::status(403), html(&format!("<title>{page}</title>"))]);
    }
    run(crawl(&world)).await;
    assert_eq!((world.whole_pages(), versions(&world, "/2")), (13, 1));

    let world = World::index(12);
    world.turn([2], &Reply::status(403));
    run(crawl(&world)).await;
    assert_eq!((world.page("/2").status, world.count("/2")), (Some(403), 1));
}

#[tokio::test]
async fn rules_give_way_to_an_answer_that_is_no_robots_txt_only_after_a_page() {
    for blank in [notice(), Reply::status(404)] {
        let world = World::index(3);
        world.on("/robots.txt", Reply::ok("User-agent: *\nDisallow: /1"));
        run(crawl(&world)).await;
        world.on("/robots.txt", blank);
        world.turn(0..=3, &notice());
        run(crawl(&world).refresh(true)).await;
        assert_eq!((world.count("/robots.txt"), world.count("/1")), (2, 0));

        world.mend(3);
        run(crawl(&world).refresh(true)).await;
        run(crawl(&world).refresh(true)).await;
        assert_eq!((world.count("/robots.txt"), world.page("/1").outcome), (5, Outcome::Fetched));
    }
}

#[tokio::test]
async fn only_a_first_or_a_permanent_redirect_widens_the_scope() {
    for (status, requests) in [(302, 0), (301, 1)] {
        let world = World::new(&[("/", ""), ("//b.test/", "")]);
        run(crawl(&world)).await;
        world.on("/", Reply::status(status).header("location", "http://b.test/"));
        run(crawl(&world).refresh(true)).await;
        run(crawl(&world)).await;
        assert_eq!(world.count("//b.test/"), requests, "{status}");
    }
}

#[tokio::test]
async fn a_gate_whose_step_fails_leaves_its_page_queued() {
    let world = World::new(&[]);
    world.on("/", Reply::status(302).header("location", "/gate"));
    world.on("/gate", Reply::status(502));
    let crawl = || world.with(fetcher().cookies().attempts(1)).seed(url("/"));
    assert!(run(crawl()).await.is_cut_short);
    world.explains("/", "queued", "[gate] a step of its cookie gate failed: status 502");

    world.web.on(url("/").as_str(), [Reply::status(302).header("location", "/gate"), html("in")]);
    world.on("/gate", Reply::status(302).header("location", "/").header("set-cookie", "a=1"));
    run(crawl()).await;
    assert_eq!(world.page("/").status, Some(200));
}

#[tokio::test]
async fn a_check_takes_no_notice_for_a_page() {
    let world = World::index(20);
    let front = html(&format!("<title>Front</title>{}", super::anchors(&paths(20))));
    world.turn(1..=20, &notice());
    world.web.on(url("/").as_str(), [front, notice()]);
    let report = Check::site(crawl(&world)).run().await.unwrap();
    assert!(report.is_cut_short && report.findings.len() == 20);
    assert!(report.findings.iter().all(|finding| finding.verdict == Verdict::Unverified));
}
