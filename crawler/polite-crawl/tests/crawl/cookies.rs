//! Gates that want a cookie, and what is kept of cookies.

use polite_crawl::polite_fetch::testing::Reply;

use super::{World, fetcher, html, run, url};

fn redirect(target: &str) -> Reply {
    Reply::status(302).header("location", target)
}

fn setting(target: &str) -> Reply {
    redirect(target).header("set-cookie", "seen=secret; Domain=a.test; Path=/")
}

/// A site whose front page first leads to `gate`.
fn gated(gate: &str) -> World {
    let world = World::new(&[("/inside", "")]);
    let first = if gate == "/" { setting(gate) } else { redirect(gate) };
    world.web.on(url("/").as_str(), [first, html("<a href=/inside>x</a>")]);
    if gate != "/" {
        world.on(gate, setting("http://a.test/"));
    }
    world
}

#[tokio::test]
async fn a_gate_ends_as_the_real_page() {
    for gate in ["/", "/gate", "http://consent.a.test/"] {
        let world = gated(gate);
        let crawl = world.with(fetcher().cookies()).scope(polite_crawl::Scope::Domain);
        run(crawl.seed(url("/"))).await;
        assert_eq!((world.page("/").status, world.count("/inside")), (Some(200), 1), "{gate}");
        let last = world.web.requests().pop().unwrap();
        assert_eq!(last.headers()["cookie"], "seen=secret");
        assert!(!world.warc().contains("secret") && !format!("{last:?}").contains("secret"));
    }
}

#[tokio::test]
async fn a_gate_is_passed_again_in_the_next_run() {
    let world = World::new(&[("/", "/gate")]);
    world.on("/gate", setting("/"));
    run(world.with(fetcher().cookies()).seed(url("/"))).await;
    world.web.on(url("/more").as_str(), [redirect("/gate"), html("more")]);
    run(world.with(fetcher().cookies()).seed(url("/more"))).await;
    assert_eq!(world.body("/more").as_deref(), Some("more"));
}

#[tokio::test]
async fn a_gate_that_never_opens_is_explained() {
    for (fetcher, requests, cause) in
        [(fetcher(), 1, "[cookie-loop]"), (fetcher().cookies(), 4, "[redirect-loop]")]
    {
        let world = World::new(&[]);
        world.on("/", setting("/"));
        let summary = run(world.with(fetcher).seed(url("/"))).await;
        assert_eq!((world.count("/"), summary.cookie_loops > 0), (requests, requests == 1));
        world.explains("/", "fetched", cause);
    }
}

#[tokio::test]
async fn no_excluded_url_is_a_hop() {
    let world = gated("/logout");
    run(world.with(fetcher().cookies()).seed(url("/")).exclude("logout")).await;
    assert_eq!(world.asked(), "/");
}

#[tokio::test]
async fn a_cookie_that_we_sent_is_not_archived_when_it_comes_back() {
    let world = World::new(&[]);
    world.on("/", html("").header("set-cookie", "id=secret; Path=/"));
    run(world.with(fetcher().header("cookie", "a=b; id=secret")).seed(url("/"))).await;
    assert!(!world.warc().contains("secret"));
}
