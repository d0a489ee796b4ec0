//! Stated purposes, and what sites reserve.

use polite_crawl::polite_fetch::Purpose::{self, AiInput, AiTrain, Search};

use super::*;

fn publisher() -> World {
    let world = World::new(&[
        ("/", "/news/a /news/open /header /tdm /meta /tag /others"),
        ("/news/a", ""),
        ("/news/open", ""),
    ]);
    world.on("/robots.txt", Reply::ok("User-agent: *\nContent-Usage: /news/ train-ai=n, search=n\nContent-Usage: /news/open train-ai=y\n"));
    world.on(
        "/header",
        html("secret")
            .header("content-usage", "search=y")
            .header("content-usage", "ai-use=n, train-ai=n"),
    );
    world.on("/tdm", html("secret").header("tdm-reservation", "1"));
    world.on(
        "/meta",
        html("<meta name=TDM-Reservation content=1>secret<a href=/behind>").header("etag", "\"1\""),
    );
    world.on("/tag", html("secret").header("x-robots-tag", "noindex, testbot: noai"));
    world.on(
        "/others",
        html("<meta name=otherbot content=noai>").header("x-robots-tag", "otherbot: noindex, noai"),
    );
    world
}

fn stating(world: &World, purpose: Purpose) -> CrawlBuilder {
    world.with(fetcher().purpose(purpose)).seed(url("/"))
}

fn reserved(world: &World) -> String {
    let pages = world
        .reader()
        .pages()
        .map(Result::unwrap)
        .filter(|page| !page.reserved.is_empty())
        .collect::<Vec<_>>();
    pages
        .iter()
        .map(|page| format!("{}={}", &page.url[14..], page.reserved))
        .collect::<Vec<_>>()
        .join("; ")
}

const RESERVED: &str = "news/a=search, ai-train; news/open=search; header=ai-input, ai-train; tdm=ai-train; meta=ai-train; tag=ai-train";

#[tokio::test]
async fn what_is_reserved_is_blocked_and_not_kept() {
    let world = publisher();
    run(stating(&world, AiTrain)).await;
    // The last pages have the same text, so the seed is probed.
    assert_eq!(world.asked(), "/ / /header /meta /news/open /others /tag /tdm");
    world.explains("/news/a", "blocked", "line 2: Content-Usage: /news/ train-ai=n");
    world.explains("/tdm", "blocked", "the header TDM-Reservation: 1");
    world.explains("/meta", "blocked", "the meta tag tdm-reservation: 1");
    assert!(!world.warc().contains("secret") && world.warc().contains("/news/ train-ai=n"));
    assert_eq!(reserved(&world), RESERVED);
    let audit = world.reader().audit().unwrap();
    assert_eq!((audit.purposes, audit.hosts[0].excluded[&AiTrain]), (AiTrain.into(), 5));
}

#[tokio::test]
async fn without_a_purpose_it_is_only_recorded() {
    let world = publisher();
    assert_eq!(run(world.crawl()).await.counts.blocked, 0);
    assert_eq!(reserved(&world), RESERVED);
    world.on("/meta", Reply::status(304));
    run(world.resume().refresh(true)).await;
    assert_eq!(reserved(&world), RESERVED);
}

#[tokio::test]
async fn a_crawl_remembers_its_purposes() {
    let world = publisher();
    run(stating(&world, Search).max_pages(1)).await;
    run(world.resume().max_pages(99)).await;
    assert!(!world.asked().contains("/news"));
    run(stating(&world, AiInput).refresh(true)).await;
    world.explains("/header", "blocked", "Content-Usage");
    assert_eq!(world.page("/news/a").change, Some(polite_crawl::Change::New));
}

#[tokio::test]
async fn a_reserved_copy_is_not_confirmed_by_a_304() {
    let world = publisher();
    run(world.crawl()).await;
    run(stating(&world, AiTrain).refresh(true)).await;
    let last = world.web.requests().into_iter().rfind(|request| request.url().path() == "/meta");
    assert!(!last.unwrap().headers().contains_key("if-none-match"));
    world.explains("/meta", "blocked", "[reserved]");
}

#[tokio::test]
async fn robots_txt_is_evidence_and_no_page() {
    let world = World::new(&[("/", "/robots.txt /rules")]);
    world.on("/robots.txt", Reply::redirect("/rules"));
    world.on("/rules", Reply::ok("User-agent: *\nAllow: /"));
    assert_eq!(run(world.crawl()).await.counts.fetched, 3);
    assert_eq!(world.warc().matches("Scrapekit-Evidence").count(), 2);
    for page in ["/robots.txt", "/rules"] {
        assert_eq!(world.reader().history(&url(page)).unwrap().len(), 1);
    }
}

#[tokio::test]
async fn a_redirect_or_an_error_that_refuses_is_archived_without_its_body() {
    let world = World::new(&[("/", "/moved /packed /tagged /free"), ("/new", "")]);
    let refusing = |status| Reply::status(status).header("tdm-reservation", "1").body("secret");
    world.on("/moved", refusing(301).header("location", "/new"));
    world.on("/packed", refusing(404).header("content-encoding", "gzip"));
    world.on("/tagged", Reply::status(404).body("<meta name=robots content=noai>secret"));
    world.on("/free", Reply::status(404).body("not found"));
    assert_eq!(run(stating(&world, AiTrain)).await.counts.fetched, 6);
    assert!(!world.warc().contains("secret") && world.warc().contains("not found"));
    assert_eq!(world.warc().matches("WARC-Truncated: unspecified").count(), 3);
    assert_eq!(reserved(&world), "moved=ai-train; packed=ai-train; tagged=ai-train");
    for page in ["/moved", "/packed", "/tagged"] {
        let mut body = Vec::new();
        assert!(world.reader().write_body(&url(page), &mut body).unwrap() && body.is_empty());
    }
}
