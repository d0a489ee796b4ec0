//! Heads, links and sitemaps in the forms that real sites give them.

use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use polite_crawl::Scope;

use super::*;

#[tokio::test]
async fn headers_lead_on_and_name_the_type() {
    let world = World::new(&[("/", "/word /two /refresh /link")]);
    let typed = |target, kind| Reply::ok(anchors(target)).header("content-type", kind);
    world.on("/word", typed("/1", "HTML"));
    world.on("/two", typed("/2", "text/plain").header("content-type", "text/html"));
    world.on("/refresh", html("").header("refresh", "0; url=/3"));
    world.on("/link", html("").header("link", "</4>; rel=next, </5>; rel=preload"));
    run(world.crawl()).await;
    assert_eq!(world.asked(), "/ /1 /2 /3 /4 /link /refresh /two /word");
    let types = ["/word", "/two"].map(|page| world.page(page).content_type.unwrap());
    assert_eq!(types, ["HTML", "text/html"]);
}

#[tokio::test]
async fn rel_nofollow_is_marked_and_followed() {
    let world = World::new(&[]);
    world.on("/", html("<a href=/1></a><a href=/2 rel=nofollow></a>"));
    run(world.crawl()).await;
    assert_eq!(world.asked(), "/ /1 /2");
    let reader = world.reader();
    let marks = reader.links().map(Result::unwrap).map(|link| (link.nofollow, link.rel_nofollow));
    assert_eq!(marks.collect::<Vec<_>>(), [(false, false), (false, true)]);
}

#[tokio::test]
async fn a_manifest_gives_icons_and_a_large_video_is_not_broken() {
    let world = World::new(&[]);
    world.on("/", html("<link rel=manifest href=/m><video src=/v></video><audio src=/a>"));
    world.on("/m", Reply::ok(r#"{"icons":[{"src":"i"}]}"#).header("content-type", "text/plain"));
    world.on("/v", Reply::redirect("/large"));
    world.on("/large", Reply::ok("x".repeat(200)));
    world.on("/a", Reply::ok("x"));
    world.on("/i", Reply::ok("x"));
    run(world.with(fetcher().max_body(100)).seed(url("/")).assets(true)).await;
    assert_eq!(world.asked(), "/ /a /i /large /m /v");
    world.explains("/large", "skipped", "limit of 100 bytes");
    assert_eq!(world.reader().broken_links().count(), 0);

    run(world.resume().scope(Scope::Any)).await;
    assert_eq!(world.asked(), "");
    run(world.resume().refresh(true)).await;
    assert_eq!(world.page("/large").bytes, Some(200));
}

#[tokio::test]
async fn a_seed_may_be_a_sitemap() {
    let mut packed = GzEncoder::new(Vec::new(), Compression::fast());
    write!(packed, "<!--{:5000}--><urlset><url><loc>/1</loc></url></urlset>", "").unwrap();
    let world = World::new(&[]);
    world.on("/map", Reply::ok(packed.finish().unwrap()));
    world.on("/feed", Reply::ok("<rss><item><guid>http://a.test/2</guid></item></rss>"));
    world.on("/sitemap.xml", Reply::ok("<urlset><url><link>/3</link></url></urlset>"));
    run(world.resume().seed(url("/map"))).await;
    assert_eq!(world.asked(), "/1 /map");
    run(world.resume().seed(url("/feed")).sitemaps(true)).await;
    assert_eq!(world.asked(), "/2 /feed /sitemap.xml");
    world.explains("/sitemap.xml", "fetched", "lists no http or https URL");
}
