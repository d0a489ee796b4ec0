//! Later runs that mend what earlier ones left: failures, logins and assets.

use polite_crawl::Change;
use polite_crawl::polite_fetch::ErrorKind;

use crate::*;

#[tokio::test]
async fn only_failures_are_tried_again_and_only_when_asked() {
    let world = World::new(&[("/", "/fine /gone /busy /broken /unwanted"), ("/fine", "")]);
    world.web.on(url("/busy").as_str(), [Reply::status(502), html(&anchors("/behind"))]);
    world.web.on(url("/broken").as_str(), [Reply::error(ErrorKind::Protocol)]);
    world.on("/unwanted", Reply::status(500));
    run(world.with(fetcher().attempts(1)).seed(url("/")).max_pages(6)).await;
    world.asked();

    run(world.resume().exclude("unwanted").max_pages(7).retry_failed(true)).await;
    assert_eq!(world.asked(), "/behind /broken /busy");
    let busy = world.page("/busy");
    assert_eq!((busy.status, busy.attempts, busy.change), (Some(200), 1, Some(Change::New)));
    let counts = run(world.resume().max_pages(99)).await.counts;
    assert_eq!((&*world.asked(), counts.fetched, counts.failed, counts.queued), ("", 6, 1, 0));
}

#[tokio::test]
async fn a_run_without_the_login_leaves_its_urls_queued() {
    let with_header = |name| (fetcher().header(name, "secret"), url("/"));
    let with_password = (fetcher(), "http://me:secret@a.test/".parse().unwrap());
    for (login, seed) in [with_header("cookie"), with_header("authorization"), with_password] {
        let world = World::new(&[("/", "/1 /2 //a.test:81/")]);
        let logged_in = || world.with(login.clone().header("x-team", "1")).seed(seed.clone());
        run(logged_in().max_pages(1)).await;
        world.asked();

        let summary = run(world.resume().max_pages(9)).await;
        assert_eq!(world.asked(), "http://a.test:81/");
        world.explains("/1", "queued", "[missing-login]");
        assert!(summary.missing_logins.len() == 1 && summary.remarks[0].contains("x-team"));

        assert!(run(logged_in().max_pages(3)).await.missing_logins.is_empty());
        assert_eq!(world.asked(), "/1");
        run(world.resume().max_pages(9).anonymous(true)).await;
        assert_eq!(world.asked(), "/2");
        let has_secret = |(_, bytes): &(_, Vec<u8>)| bytes.windows(6).any(|it| it == b"secret");
        assert!(!files(world.dir.path()).iter().any(has_secret));
    }
}

#[tokio::test]
async fn assets_are_found_later_in_the_archive() {
    let world = World::new(&[]);
    world
        .on("/", html("<img src=/a.png><img src=//b.test/b.png><link rel=stylesheet href=/s.css>"));
    world
        .on("/s.css", Reply::ok("p { background: url(c.png) }").header("content-type", "text/css"));
    run(world.crawl()).await;
    world.asked();
    run(world.resume().assets(true)).await;
    assert_eq!(world.asked(), "/a.png /c.png /s.css");
    assert_eq!(world.page("/a.png").referrer.as_deref(), Some("http://a.test/"));
    world.explains("//b.test/b.png", "skipped", "[out-of-scope]");
    assert_eq!(world.reader().links().count(), 4);

    let world = World::new(&[("/", "")]);
    run(world.crawl().archive(false)).await;
    assert!(run(world.resume().assets(true)).await.remarks[0].contains("not archived"));
}
