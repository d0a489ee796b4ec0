//! Keeping a login, and noticing that it is lost.

use polite_crawl::polite_fetch::testing::Reply;
use polite_crawl::{Check, CrawlBuilder, Summary};

use super::{World, anchors, html, impatient, run, url};

fn crawl(world: &World) -> CrawlBuilder {
    world.with(impatient().header("Cookie", "id=1")).seed(url("/"))
}

fn form() -> Reply {
    html("<title>Welcome</title><input type=password>")
}

fn to(place: &str) -> Reply {
    Reply::status(302).header("location", place)
}

fn ways_to_log_in() -> [Reply; 4] {
    [to("/users/sign_in?next=/"), to("/door"), form(), Reply::status(401)]
}

fn is_lost(summary: &Summary) -> bool {
    summary.lost_logins == ["http://a.test"]
}

#[tokio::test]
async fn links_that_do_harm_are_followed_only_when_named_or_without_a_login() {
    let links = "/shop/logout /shop/7/delete /shop/logout-button";
    let world = World::new(&[("/", links)]);
    run(crawl(&world).include("/shop/")).await;
    assert_eq!(world.asked(), "/ /shop/logout-button");
    world.explains("/shop/logout", "skipped", "[harmful]");
    run(crawl(&world).include("/delete$")).await;
    assert_eq!(world.asked(), "/shop/7/delete");
    run(crawl(&world).seed(url("/shop/logout"))).await;
    assert_eq!(world.asked(), "/shop/logout");

    let world = World::new(&[("/", links)]);
    run(world.crawl()).await;
    assert_eq!(world.asked().split(' ').count(), 4);
    // What an anonymous run has found is no exception.
    run(crawl(&world).refresh(true)).await;
    assert_eq!(world.asked(), "/ /shop/logout-button");

    let world = World::new(&[("/", links)]);
    assert_eq!(Check::site(crawl(&world)).run().await.unwrap().left_out, 2);
    assert_eq!(world.asked(), "/ /shop/logout-button");
}

#[tokio::test]
async fn a_refresh_keeps_its_pages_although_the_public_ones_still_answer() {
    for way in ways_to_log_in() {
        let world = World::index(12);
        world.on("/door", form());
        run(crawl(&world)).await;
        world.turn((2..=12).step_by(2), &way);
        assert!(is_lost(&run(crawl(&world).refresh(true)).await), "{way:?}");
        assert_eq!(world.whole_pages(), 13);
        world.explains("/12", "queued", "[login-expired]");
        assert!(world.reader().unchecked(None).unwrap().is_cut_short);

        world.mend(12);
        let summary = run(crawl(&world)).await;
        assert!(!is_lost(&summary) && summary.counts.queued == 0);
    }
}

#[tokio::test]
async fn a_first_crawl_uses_up_no_url_once_the_login_is_gone() {
    for way in ways_to_log_in() {
        let world = World::index(12);
        world.on("/door", form());
        world.turn(2..=12, &way);
        world.web.on(url("/1").as_str(), [html("<title>/1</title>"), way.clone()]);
        let summary = run(crawl(&world)).await;
        assert!(is_lost(&summary), "{way:?}");
        assert_eq!((summary.counts.fetched, summary.counts.queued), (2, 11), "{way:?}");
    }
}

#[tokio::test]
async fn a_login_that_never_worked_is_no_success() {
    for way in [to("/login"), form(), Reply::status(401)] {
        let world = World::new(&[]);
        world.on("/", way);
        let summary = run(crawl(&world)).await;
        assert_eq!((is_lost(&summary), summary.counts.queued), (true, 1));
    }
}

#[tokio::test]
async fn an_earlier_page_tells_when_the_latest_are_all_public() {
    let world = World::index(30);
    world.turn(11..=30, &to("/login"));
    for page in ["/1", "/2", "/3", "/4", "/5"] {
        world.web.on(url(page).as_str(), [html(&format!("<title>{page}</title>")), to("/login")]);
    }
    let summary = run(crawl(&world)).await;
    assert_eq!((is_lost(&summary), world.page("/11").status), (true, None));
}

#[tokio::test]
async fn a_sign_in_on_another_host_costs_one_origin_its_run_and_no_page() {
    let moved = Reply::status(301).header("location", "/login?next=/");
    for way in [to("http://idp.test/profile/Redirect?request=1"), moved] {
        let world = World::index(12);
        world.on("//a.test:81/", html("other"));
        let crawl = || crawl(&world).seed(url("//a.test:81/"));
        run(crawl()).await;
        world.turn((2..=12).step_by(2), &way);
        world.on("//a.test:81/", html(&anchors("/deep")));
        world.on("//a.test:81/deep", html(&anchors("/deeper")));
        assert!(is_lost(&run(crawl().refresh(true)).await), "{way:?}");
        assert_eq!((world.whole_pages(), world.count("//a.test:81/deeper")), (13, 1), "{way:?}");
    }
}

#[tokio::test]
async fn pages_that_need_other_rights_are_counted_and_not_verified() {
    let world = World::index(12);
    world.turn([3, 7, 8], &to("/login"));
    assert!(!is_lost(&run(crawl(&world)).await));
    assert_eq!((world.reader().tally().unwrap().answers.logins, world.whole_pages()), (3, 10));

    let world = World::new(&[("/", "/login /mine /yours")]);
    world.on("/login", form());
    world.on("/door", form());
    world.on("/mine", to("/login"));
    world.on("/yours", to("/door"));
    let report = Check::site(world.crawl()).run().await.unwrap();
    let causes: Vec<_> = report.findings.iter().map(|finding| finding.cause.cause()).collect();
    assert_eq!((causes, report.is_cut_short), (vec!["leads-to-login".to_owned(); 2], false));
}

#[tokio::test]
async fn a_password_field_on_every_page_is_no_lost_login() {
    let world = World::new(&[]);
    for edition in ["old", "new"] {
        for page in ["/", "/1", "/2", "/3"] {
            world.on(
                page,
                html(&format!("{edition} {page}<input type=password>{}", anchors("/1 /2 /3"))),
            );
        }
        assert!(!is_lost(&run(crawl(&world).refresh(true)).await));
        assert_eq!(world.asked(), "/ /1 /2 /3");
    }
}
