//! The hosts of one domain, and hosts with a pace of their own.

use futures_util::{StreamExt, stream};
use polite_fetch::{AsyncFetcher, Builder};

use crate::web::*;

async fn fetch_hosts(
    fetcher: &AsyncFetcher,
    name: fn(usize) -> String,
    hosts: usize,
    pages: usize,
) {
    let urls = (0..hosts * pages).map(|n| format!("http://{}/{}", name(n % hosts), n / hosts));
    assert_eq!(fetcher.fetch_all(stream::iter(urls)).count().await, hosts * pages);
}

fn blog(n: usize) -> String {
    format!("user{n}.blogs.co.uk")
}

fn host(url: &str) -> &str {
    url.split('/').next().unwrap()
}

/// The least time between two requests to different hosts.
fn least_gap(log: &[(u64, String)]) -> u64 {
    let changes = log.windows(2).filter(|two| host(&two[0].1) != host(&two[1].1));
    changes.map(|two| two[1].0 - two[0].0).min().unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_request_holds_the_others_back_for_a_fifth_of_its_delay() {
    for (crawl_delay, gap) in [(0, 200), (2, 400), (30, 1000)] {
        let robots = format!("User-agent: *\nCrawl-delay: {crawl_delay}");
        let (fetcher, log) = serve(settings(), move |_| ok(robots.clone()));
        fetch_hosts(&fetcher, blog, 200, 3).await;
        assert_eq!(least_gap(&log.all()), gap);
        // Each host's robots.txt takes a tenth of a second, and few turns go unused.
        let took = log.times().last().copied().unwrap();
        assert!(took < (600 * gap + 200 * 100) * 5 / 4, "{took}");
    }
}

#[tokio::test(start_paused = true)]
async fn five_times_the_limit_of_a_host_are_under_way() {
    for per_host in [1, 3] {
        let (fetcher, log) = serve(settings().delay(ms(0)).per_host(per_host), |_| ok(""));
        fetch_hosts(&fetcher, blog, 30, 6).await;
        let all = log.all();
        let at_once = |start| all.iter().filter(|(at, _)| (*at..at + 100).contains(start)).count();
        assert_eq!(all.iter().map(|(at, _)| at_once(at)).max(), Some(5 * per_host as usize));
    }
}

#[tokio::test(start_paused = true)]
async fn addresses_and_other_domains_stand_alone() {
    let names: [fn(usize) -> String; 3] =
        [|n| format!("127.0.0.{n}"), |n| format!("shop{n}.co.uk"), |n| format!("u{n}.github.io")];
    for name in names {
        let (fetcher, log) = serve(settings(), |_| ok(""));
        fetch_hosts(&fetcher, name, 20, 1).await;
        assert_eq!(log.times(), [100; 20]);
    }
}

#[tokio::test(start_paused = true)]
async fn the_pause_of_one_host_is_its_own_and_that_of_two_holds_for_all() {
    for (askers, expected) in [(1, 20), (20, 2)] {
        let (fetcher, log) = serve(settings().attempts(1), move |url| {
            match (0..askers).any(|n| url == format!("{}/0", blog(n))) {
                true => status(429, &[("retry-after", "60")]),
                false => ok(""),
            }
        });
        fetch_hosts(&fetcher, blog, 20, 1).await;
        assert_eq!(log.times().iter().filter(|at| **at < 60_000).count(), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_host_may_have_its_own_pace_but_its_wish_wins() {
    let own = |builder: Builder| {
        builder.delay_for("fast", ms(0)).per_host_for("fast", 3).delay_for("*.slow", ms(5000))
    };
    for (host, robots, times) in [
        ("usual", "", [100, 1200, 2300]),
        ("fast", "", [100, 100, 100]),
        ("a.slow", "", [100, 5200, 10_300]),
        ("fast", "User-agent: *\nCrawl-delay: 2", [100, 2100, 4100]),
    ] {
        let (fetcher, log) = serve(own(settings()), move |_| ok(robots));
        let urls = (0..3).map(|n| format!("http://{host}/{n}"));
        fetcher.fetch_all(stream::iter(urls)).count().await;
        assert_eq!(log.times(), times, "{host}");
    }
}
