//! Coming back for changes.

use polite_crawl::Change;

use crate::*;

#[tokio::test]
async fn each_kind_of_change() {
    let world = World::new(&[("/", "/tagged /same /edited /gone"), ("/same", "/"), ("/gone", "")]);
    world.on("/tagged", html(&anchors("/same")).header("etag", "\"1\""));
    world.on("/edited", html("old"));
    run(world.crawl()).await;
    world.on("/tagged", Reply::status(304));
    world.on("/edited", html(&anchors("/new")));
    world.on("/gone", Reply::status(410));
    world.asked();

    run(world.resume().refresh(true)).await;
    assert_eq!(world.asked(), "/ /edited /gone /new /same /tagged");
    assert_eq!(
        ["/tagged", "/same", "/edited", "/gone", "/new"].map(|page| world.page(page).change),
        [Change::Unchanged, Change::Unchanged, Change::Changed, Change::Gone, Change::New]
            .map(Some)
    );
    let requests = world.web.requests();
    let conditional = requests.iter().filter_map(|request| request.headers().get("if-none-match"));
    assert_eq!(conditional.collect::<Vec<_>>(), ["\"1\""]);
    assert_eq!(world.warc().matches("WARC-Type: revisit").count(), 3);

    for archive in [true, false] {
        run(world.resume().refresh(true).archive(archive)).await;
        for (page, target) in [("/tagged", "/same"), ("/same", "/"), ("/edited", "/new")] {
            assert_eq!(world.body(page), Some(anchors(target)));
        }
        assert_eq!(world.page("/tagged").status, Some(200));
        assert_eq!(world.page("/gone").change, Some(Change::Gone));
        assert_eq!(world.reader().links().count(), 7);
    }
}

#[tokio::test]
async fn an_answer_stands_until_it_is_asked_for_again() {
    let world = World::new(&[("/", "/missing /left")]);
    world.on("/left", html("<title>Left</title>"));
    run(world.crawl()).await;
    run(world.crawl().refresh(true).max_pages(1).exclude("left")).await;
    world.explains("/missing", "queued", "[page-limit]");
    world.explains("/left", "skipped", "[excluded]");
    let left = world.page("/left");
    assert_eq!((left.status, left.title.as_deref(), left.change), (Some(200), Some("Left"), None));
    assert_eq!(world.reader().broken_links().count(), 1);
}

#[tokio::test]
async fn a_stopped_refresh_goes_on() {
    let world = World::new(&[("/", "/1 /2")]);
    run(world.crawl()).await;
    world.asked();
    steps::stop_at(world.crawl().refresh(true), "/1").await;
    assert_eq!(world.asked(), "/ /1");
    for wanted in ["/2", "/ /1 /2"] {
        run(world.crawl().refresh(true)).await;
        assert_eq!(world.asked(), wanted);
    }
}

#[tokio::test]
async fn a_refresh_that_met_its_page_limit_can_be_repeated_or_extended() {
    let world = World::new(&[("/", "/1 /2 /3")]);
    for (limit, wanted) in [(2, "/ /1"), (2, "/ /1"), (2, "/ /1"), (3, "/2")] {
        run(world.crawl().refresh(true).max_pages(limit)).await;
        assert_eq!(world.asked(), wanted);
    }
}

#[tokio::test]
async fn a_refresh_keeps_to_the_present_scope() {
    let world = World::new(&[("/", "/1 /2")]);
    run(world.crawl()).await;
    run(world.crawl().exclude("2$")).await;
    world.asked();
    for _ in 0..2 {
        run(world.resume().refresh(true)).await;
        assert_eq!(world.asked(), "/ /1");
    }
    run(world.crawl()).await;
    assert_eq!(world.asked(), "/2");
}
