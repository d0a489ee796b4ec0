//! Link checks, of sites and of folders.

use polite_crawl::polite_fetch::ErrorKind;
use polite_crawl::{Check, CheckReport, End};

use super::*;

async fn check(check: Check) -> CheckReport {
    tokio::time::timeout(HANG, check.run()).await.expect("the check hangs").unwrap()
}

/// Each finding as its verdict's letter and its target.
fn found(report: &CheckReport) -> String {
    let word = |finding: &polite_crawl::LinkFinding| {
        format!(
            "{}:{}",
            &finding.verdict.to_string()[..1],
            finding.to.replace("http://a.test", "").replace("http://", "")
        )
    };
    report.findings.iter().map(word).collect::<Vec<_>>().join(" ")
}

fn once(world: &World) -> CrawlBuilder {
    world.with(fetcher().attempts(1)).seed(url("/"))
}

#[tokio::test]
async fn anchors_are_found_through_redirects() {
    let world = World::new(&[(
        "/",
        "/doc#a /doc#caf%C3%A9 /doc#b /moved#a /moved#c /other#d /doc#top /doc#!x /doc#/x /doc#:~:text=x /doc#a:~:text=x /x.pdf#page=2 #e htp://x /loop",
    )]);
    world.on("/doc", html("<meta charset=utf-8><p id=a><a name=café></a>"));
    world.on("/moved", Reply::redirect("/doc"));
    world.on("/other", Reply::redirect("/doc#a"));
    world.on("/loop", Reply::redirect("/loop"));
    world.on("/x.pdf", Reply::ok("%PDF").header("content-type", "application/pdf"));
    assert_eq!(
        found(&check(Check::site(once(&world))).await),
        "b:/doc#b b:/moved#c b:/#e b:htp://x b:/loop"
    );
}

#[tokio::test]
async fn only_a_sure_failure_is_broken() {
    for (status, own, outside) in [
        (404, "b", "b"),
        (410, "b", "b"),
        (500, "b", "u"),
        (501, "b", "u"),
        (522, "b", "u"),
        (401, "u", "u"),
        (403, "u", "u"),
        (429, "u", "u"),
        (999, "u", "u"),
    ] {
        let world = World::new(&[("/", "/x http://b.test/x")]);
        world.on("/x", Reply::status(status));
        world.on("http://b.test/x", Reply::status(status));
        let report = check(Check::site(once(&world))).await;
        assert_eq!(found(&report), format!("{own}:/x {outside}:b.test/x"), "{status}");
        assert!(report.findings.iter().all(|finding| finding.status == Some(status)));
    }
    let world = World::new(&[(
        "/",
        "http://b.test/ http://c.test/ http://d.test/ http://e.test/ http://f.test/",
    )]);
    world.on("http://b.test/robots.txt", Reply::ok("User-agent: *\nDisallow: /"));
    world.on("http://c.test/", Reply::status(429).header("retry-after", "9999"));
    world.on("http://d.test/", Reply::status(405).header("x-amzn-waf-action", "captcha"));
    world.on("http://e.test/", Reply::error(ErrorKind::Timeout));
    world.on("http://f.test/robots.txt", Reply::status(503));
    assert_eq!(
        found(&check(Check::site(once(&world))).await),
        "u:b.test/ u:c.test/ u:d.test/ u:e.test/ u:f.test/"
    );
}

#[tokio::test]
async fn a_site_behind_a_gateway_that_wants_a_login_is_unverified() {
    let world = World::new(&[("/", "")]);
    world.on("/robots.txt", Reply::status(407));
    assert_eq!(found(&check(Check::site(once(&world))).await), "u:/");
}

#[tokio::test]
async fn a_missing_host_and_a_refused_connection_are_broken() {
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let (site, state) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    fs::write(
        site.path().join("index.html"),
        anchors(&format!("http://{closed}/ http://proxy.test/")),
    )
    .unwrap();
    let fetcher = fetcher().attempts(1).resolver(|_| Err(std::io::Error::other("no such name")));
    let crawl = Crawl::builder(state.path(), fetcher.build_async().unwrap());
    let report = check(Check::folder(site.path(), None, crawl)).await;
    assert_eq!(found(&report), format!("b:{closed}/ b:proxy.test/"));
    assert!(report.findings.iter().all(|finding| finding.reason.starts_with("cannot ")));
}

#[tokio::test]
async fn the_outside_is_asked_once_and_never_crawled() {
    let world = World::new(&[
        ("/", "/a http://b.test/#x"),
        ("/a", "http://b.test/ /out"),
        ("http://b.test/", "/further"),
    ]);
    world.on("/out", Reply::redirect("http://c.test/"));
    let report = check(Check::site(once(&world)).offline(true)).await;
    assert_eq!(
        (found(&report), report.left_out, world.asked()),
        (String::new(), 3, "/ /a /out".into())
    );
    world.on(
        "http://c.test/",
        Reply::ok(vec![0; 12 << 20]).header("content-type", "application/zip"),
    );
    assert_eq!(found(&check(Check::site(once(&world))).await), "b:b.test/#x");
    assert_eq!(world.asked(), "/ /a /out http://b.test/ http://c.test/");
}

#[tokio::test]
async fn an_outside_outage_is_not_sat_out() {
    let targets: Vec<_> = (0..30).map(|n| format!("http://b.test/{n}")).collect();
    let world = World::new(&[
        ("/", &format!("http://b.test/ {}", targets.join(" "))),
        ("http://b.test/", ""),
    ]);
    targets.iter().for_each(|target| world.on(target, Reply::status(502)));
    let report = check(Check::site(world.crawl())).await;
    assert_eq!(found(&report).matches("u:").count(), 30);
    assert!(world.count("http://b.test/") == 1 && world.asked().split(' ').count() < 10);
}

#[tokio::test]
async fn limits_bound_the_crawl_and_not_its_links() {
    for limit in
        [|crawl: CrawlBuilder| crawl.max_depth(0), |crawl: CrawlBuilder| crawl.max_pages(1)]
    {
        let world = World::new(&[("/", "/a#x /gone /private"), ("/a", "/b")]);
        world.on("/gone", Reply::status(404));
        let report = check(Check::site(limit(once(&world)).exclude("private"))).await;
        assert_eq!(
            (found(&report), report.left_out, world.asked()),
            ("b:/a#x b:/gone".into(), 1, "/ /a /gone".into())
        );
    }
}

#[tokio::test]
async fn a_later_check_asks_conditionally_and_sees_what_changed() {
    let world = World::new(&[]);
    world.on("/", html(&anchors("/a#x /b")).header("etag", "\"1\""));
    world.on("/a", html(&anchors("/gone")));
    world.on("/b", html(""));
    world.on("/gone", Reply::status(404));
    assert_eq!(found(&check(Check::site(once(&world))).await), "b:/a#x b:/gone");
    world.on("/", Reply::status(304));
    world.on("/a", html("<p id=x>"));
    world.on("/b", Reply::status(500));
    assert_eq!(found(&check(Check::site(once(&world))).await), "b:/b");
    let refused = finish(world.crawl().build().unwrap()).await.unwrap_err();
    assert!(refused.to_string().contains("holds a link check"), "{refused}");
}

#[tokio::test]
async fn a_check_that_ran_out_of_time_goes_on() {
    let world = World::new(&[("/", "/a"), ("/a", "")]);
    let report = check(Check::site(once(&world).max_time(Duration::ZERO))).await;
    assert_eq!((found(&report), report.end), ("u:/".into(), End::TimeLimit));
    assert_eq!(found(&check(Check::site(once(&world))).await), "");
    assert_eq!(world.asked(), "/ /a");
}

#[tokio::test]
async fn a_seeds_fragment_is_checked() {
    let world = World::new(&[]);
    world.on("/", html("<p id=x>"));
    let crawl = world.resume().seeds([url("/#x"), url("/#y")]);
    assert_eq!(found(&check(Check::site(crawl)).await), "b:/#y");
}

#[tokio::test]
async fn the_limit_for_a_host_is_told_only_if_it_left_pages() {
    for (limit, end) in [(1, End::PageLimit), (2, End::Finished)] {
        let world = World::new(&[("/", "/a"), ("/a", "")]);
        assert_eq!(check(Check::site(once(&world).max_pages_per_host(limit))).await.end, end);
    }
}

#[tokio::test]
async fn a_large_target_is_there() {
    let world = World::new(&[("/", "/data.xml http://b.test/ http://b.test/#x")]);
    world.on("/data.xml", Reply::ok(vec![b' '; 2000]).header("content-type", "application/xml"));
    world.on("http://b.test/", html(&" ".repeat(2000)));
    let crawl = world.with(fetcher().max_body(1000)).seed(url("/"));
    assert_eq!(found(&check(Check::site(crawl)).await), "u:b.test/#x");
}

#[tokio::test]
async fn a_narrower_check_counts_only_its_own_pages() {
    let world = World::new(&[("/", "/a#x"), ("/b", "")]);
    world.on("/a", html("<a id=x href=/b></a>").header("etag", "\"1\""));
    assert_eq!(check(Check::site(once(&world))).await.pages, 3);
    world.on("/a", Reply::status(304));
    let report = check(Check::site(once(&world).max_depth(0))).await;
    assert_eq!((found(&report), report.pages, report.left_out), (String::new(), 1, 0));
}

#[tokio::test]
async fn the_folder_of_another_sites_check_is_refused() {
    let world = World::new(&[("/", ""), ("http://b.test/", "")]);
    check(Check::site(once(&world))).await;
    let refused = Check::site(world.resume().seed(url("http://b.test/"))).run().await.unwrap_err();
    assert!(refused.to_string().contains("holds a check of a.test"), "{refused}");
    assert_eq!(check(Check::site(once(&world).seed(url("http://b.test/")))).await.pages, 2);
}

#[tokio::test]
async fn a_folders_check_can_be_stopped() {
    let (world, site) = (World::new(&[]), TempDir::new().unwrap());
    fs::write(site.path().join("index.html"), anchors("gone")).unwrap();
    let stopped = Check::folder(site.path(), None, world.resume()).offline(true);
    stopped.handle().stop();
    assert_eq!(check(stopped).await.end, End::Stopped);
}

#[tokio::test]
async fn nofollow_is_kept() {
    let world = World::new(&[]);
    world.on(
        "/",
        html("<meta name=robots content=nofollow><a href=/a>a</a><a href=http://b.test/>b</a>"),
    );
    assert_eq!(found(&check(Check::site(once(&world))).await), "u:/a u:b.test/");
    assert_eq!(world.asked(), "/");
}

#[tokio::test]
async fn a_folder_is_served_as_a_host_would() {
    let (world, outer) = (World::new(&[]), TempDir::new().unwrap());
    let site = outer.path().join("site");
    fs::create_dir_all(site.join("d")).unwrap();
    let links = "d d/ d/index.html#x d/#y about about.html?q About.html /docs/a%20b.css ../secret.html /docs/..%2Fsecret.html http://a.test/docs";
    for (name, text) in [
        ("index.html", &*anchors(links)),
        ("d/index.html", "<p id=x>"),
        ("about.html", ""),
        ("a b.css", "p{}\na{background:url(no.png)}"),
        ("../secret.html", ""),
    ] {
        fs::write(site.join(name), text).unwrap();
    }
    world.on("/secret.html", Reply::status(404));
    let report = check(Check::folder(&site, Some(url("/docs")), world.resume())).await;
    assert_eq!(
        found(&report),
        "b:/docs/no.png b:/docs/d/#y b:/docs/About.html b:/secret.html b:/docs/..%2Fsecret.html"
    );
    assert_eq!(
        (report.findings[0].from.as_deref(), report.findings[0].line),
        (site.join("a b.css").to_str(), Some(2))
    );
    assert_eq!(world.asked(), "/secret.html");
}

#[cfg(unix)]
#[tokio::test]
async fn a_symbolic_link_leads_to_no_file_outside() {
    let (world, outer) = (World::new(&[]), TempDir::new().unwrap());
    let site = outer.path().join("site");
    fs::create_dir(&site).unwrap();
    fs::write(outer.path().join("secret.html"), anchors("secret-link")).unwrap();
    fs::write(site.join("index.html"), anchors("out.html up/secret.html in.html dead.html"))
        .unwrap();
    for (target, name) in [
        ("../secret.html", "out.html"),
        ("..", "up"),
        ("index.html", "in.html"),
        ("nothing", "dead.html"),
    ] {
        std::os::unix::fs::symlink(target, site.join(name)).unwrap();
    }
    let report =
        check(Check::folder(&site, None, world.resume().include("index")).offline(true)).await;
    assert_eq!(
        found(&report).replace(site.to_str().unwrap(), ""),
        "u:/out.html u:/up/secret.html b:/dead.html"
    );
}

#[tokio::test]
async fn a_robots_txt_that_redirects_to_a_dead_host_breaks_no_link() {
    let world = World::new(&[("/", "http://b.test/ http://dead.test/")]);
    world.on("http://b.test/robots.txt", Reply::redirect("http://dead.test/robots.txt"));
    world.on("http://dead.test/robots.txt", Reply::error(ErrorKind::Dns));
    assert_eq!(found(&check(Check::site(once(&world))).await), "u:b.test/ b:dead.test/");
}

#[tokio::test]
async fn each_target_is_asked_for_as_a_browser_would() {
    let body = |host| {
        format!(
            "<template><a href={host}/x></a></template><a href={host}/page#a></a><img src={host}/image><link rel=stylesheet href={host}/style><script src={host}/script></script>"
        )
    };
    let asked = |world: &World| {
        let requests = world.web.requests();
        let word = |request: &polite_crawl::polite_fetch::Request| {
            let accept = request.headers()["accept"].to_str().unwrap().split(',').next().unwrap();
            format!("{} {accept}", request.url().path())
        };
        requests
            .iter()
            .map(word)
            .collect::<std::collections::BTreeSet<_>>()
            .into_iter()
            .collect::<Vec<_>>()
            .join(" ")
    };
    let wanted = "/image image/png /page text/html /robots.txt */* /script */* /style text/css";
    for host in ["", "http://b.test"] {
        let world = World::new(&[]);
        world.on("/", html(&body(host)));
        check(Check::site(once(&world))).await;
        assert_eq!(asked(&world), format!("/ text/html {wanted}"));
    }
    let (world, site) = (World::new(&[]), TempDir::new().unwrap());
    fs::write(site.path().join("index.html"), body("http://b.test")).unwrap();
    check(Check::folder(site.path(), None, world.resume())).await;
    assert_eq!(asked(&world), wanted);

    let world = World::new(&[("/", "")]);
    run(world.with(fetcher().header("Accept", "*/*")).seed(url("/"))).await;
    assert_eq!(asked(&world), "/ */* /robots.txt */*");
}

#[tokio::test]
async fn an_excused_anchor_leaves_its_page_to_be_checked() {
    let world = World::new(&[("/", "/moved#script htp://x"), ("/a", "#typo")]);
    world.on("/moved", Reply::redirect("/a"));
    let report = check(Check::site(once(&world).exclude("#script$").exclude("^htp"))).await;
    assert_eq!((found(&report), report.left_out), ("b:/a#typo".into(), 2));
}

#[tokio::test]
async fn findings_can_be_handed_over() {
    let links: Vec<_> = (0..2500).map(|n| format!("/#{n} http://b.test/{n}")).collect();
    let (world, site) = (World::new(&[]), TempDir::new().unwrap());
    fs::write(site.path().join("index.html"), anchors(&links.join(" "))).unwrap();
    world.on("http://b.test/robots.txt", Reply::ok("User-agent: *\nDisallow: /"));
    let (sender, receiver) = std::sync::mpsc::channel();
    let take = move |finding| sender.send(finding).map_err(std::io::Error::other);
    let report =
        check(Check::folder(site.path(), Some(url("/")), world.resume()).on_finding(take)).await;
    let targets: Vec<_> = receiver.iter().map(|it| it.to.replace("http://a.test", "")).collect();
    assert_eq!(
        (targets.join(" "), report.findings.len(), report.left_out),
        (links.join(" "), 0, 0)
    );
}
