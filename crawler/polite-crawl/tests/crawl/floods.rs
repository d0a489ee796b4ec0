//! Sites that send too much, or too slowly.

use std::io::Write;
use std::sync::Arc;

use flate2::{Compression, write::GzEncoder};
use polite_crawl::polite_fetch::{AsyncBody, Request, http};
use tokio::sync::Barrier;

use crate::*;

fn gzipped(body: &str) -> Reply {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(body.as_bytes()).unwrap();
    let reply = Reply::ok(encoder.finish().unwrap()).header("content-type", "text/html");
    reply.header("content-encoding", "gzip")
}

#[tokio::test]
async fn a_page_is_cut_at_32_mib_of_links() {
    let world = World::new(&[]);
    let links: String = (0..9000).map(|n| format!("<a href={n:04}>")).collect();
    world.on("/", html(&format!("<base href=/{}/>{links}", "x".repeat(4000))));
    run(world.crawl().on_page(|page| assert_eq!(page.links().count(), (32 << 20) / 4019 + 1)))
        .await;
    world.explains("/", "fetched", "over 32 MiB");
}

#[tokio::test]
async fn large_bodies_are_whole_and_keep_their_limit() {
    let world = World::new(&[("/", "/plain /packed /long /bomb")]);
    let large = |to| format!("{}{}", "x".repeat(700_000), anchors(to));
    world.on("/plain", html(&large("/1")));
    world.on("/packed", gzipped(&large("/2")));
    world.on("/long", html(&"x".repeat(1_000_001)));
    world.on("/bomb", gzipped(&"x".repeat(1_000_001)));
    run(world.with(fetcher().max_body(1_000_000)).seed(url("/"))).await;
    assert_eq!(world.asked(), "/ /1 /2 /bomb /long /packed /plain");
    assert!(
        world.body("/plain") == Some(large("/1")) && world.body("/packed") == Some(large("/2"))
    );
    world.explains("/long", "failed", "1000000 bytes");
    world.explains("/bomb", "failed", "1000000 bytes");
}

#[tokio::test]
async fn the_end_of_a_large_encoded_robots_txt_is_obeyed() {
    let world = World::new(&[("/", "/private /open")]);
    let rules: String = (0..20_000).map(|n| format!("Disallow: /no/{n}\n")).collect();
    world.on("/robots.txt", gzipped(&format!("User-agent: *\n{rules}Disallow: /private\n")));
    run(world.crawl()).await;
    assert_eq!(world.asked(), "/ /open");
}

#[tokio::test]
async fn a_silent_host_gives_its_slot_to_another() {
    let world = World::new(&[]);
    // The first request is answered only once a second has been sent.
    let both = Arc::new(Barrier::new(2));
    let transport = move |request: Request| {
        let both = Arc::clone(&both);
        async move {
            if request.is_for_robots() {
                both.wait().await;
            }
            Ok(http::Response::new(AsyncBody::default()))
        }
    };
    let fetcher = fetcher().concurrency(1).async_transport(transport).build_async().unwrap();
    let crawl = Crawl::builder(world.dir.path(), fetcher).seed(url("/")).seed(url("//b.test/"));
    assert_eq!(run(crawl).await.counts.fetched, 2);
}
