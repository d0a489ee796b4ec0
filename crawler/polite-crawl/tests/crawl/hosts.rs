//! Settings for single hosts, and what a run with new seeds keeps.

use super::*;

#[tokio::test]
async fn a_crawl_remembers_a_hosts_settings_but_not_its_headers() {
    let world = World::new(&[("/", "/1 /2 /3"), ("//b.test/", "/1 /2 /3")]);
    let slow = || fetcher().delay(Duration::from_secs(3600));
    let own = slow().delay_for("*.test", Duration::ZERO).header_for("b.test", "x-key", "secret");
    run(world
        .with(own)
        .seeds([url("/"), url("//b.test/")])
        .max_pages_for("a.test", 2)
        .max_pages(5))
    .await;
    let has_key =
        |request: &polite_crawl::polite_fetch::Request| request.headers().contains_key("x-key");
    assert!(
        world
            .web
            .requests()
            .iter()
            .all(|it| has_key(it) == (it.url().host_str() == Some("b.test")))
    );

    let summary = run(world.with(slow()).max_pages(100)).await;
    assert_eq!(
        world.asked(),
        "/ /1 http://b.test/ http://b.test/1 http://b.test/2 http://b.test/3"
    );
    assert!(!summary.is_cut_short && summary.remarks[0].contains("x-key"));
    world.explains("/2", "queued", "host-page-limit");
    assert!(
        files(world.dir.path())
            .iter()
            .all(|(_, bytes)| !bytes.windows(6).any(|it| it == b"secret"))
    );
    assert!(!world.warc().contains("secret"));
}

#[tokio::test]
async fn a_hosts_login_follows_no_harmful_link_and_never_goes_in_the_clear() {
    let world = World::new(&[("https://a.test/", "/logout http://a.test/plain")]);
    run(world
        .with(fetcher().header_for("a.test", "Cookie", "id=1"))
        .seeds([url("https://a.test/"), url("//b.test/")]))
    .await;
    assert_eq!(world.asked(), "/plain http://b.test/ https://a.test/");
    for request in world.web.requests() {
        assert_eq!(request.headers().contains_key("cookie"), request.url().scheme() == "https");
    }
}

#[tokio::test]
async fn new_seeds_keep_the_settings_and_a_repeated_one_drops_them() {
    let world = World::new(&[("/", "/1"), ("//b.test/", "/1")]);
    run(world.crawl().max_depth(0)).await;
    run(world.resume().seed(url("//b.test/"))).await;
    assert_eq!(world.asked(), "/ http://b.test/");
    run(world.crawl().seed(url("//c.test/"))).await;
    assert_eq!(world.asked(), "/1 http://b.test/1 http://c.test/");
}
