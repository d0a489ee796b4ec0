//! Figures for `docs/performance.md`. Run with `-- --ignored --nocapture measure`.

use std::time::Instant;

use crawl_frontier::{Frontier, Link};

use crate::server::{Redis, wait_until};
use crate::wake::with_urls_set_aside;
use crate::{begin, finished};

const URLS: usize = 1_000_000;

/// Queues and finishes a million URLs, and leaves `state` bytes with each host.
fn bytes_per_url(hosts: usize, state: usize) -> f64 {
    let redis = Redis::start("");
    let mut frontier = begin(&redis.url(), "default");
    let empty = redis.figure("used_memory");
    let used = || (redis.figure("used_memory") - empty) / URLS as f64;
    for from in (0..URLS).step_by(10_000) {
        // Host by host, as a page's links mostly are.
        let url = |n| format!("https://www.site-{}.example/page/{n}", n / (URLS / hosts));
        let batch: Vec<Link> = (from..from + 10_000).map(|n| Link::new(url(n), 1)).collect();
        frontier.add(&batch).unwrap();
    }
    let waiting = used();
    while let leases @ [_, ..] = &frontier.lease(200, 2000).unwrap()[..] {
        let mut reports: Vec<_> = leases.iter().map(finished).collect();
        reports.iter_mut().for_each(|report| report.state = Some(vec![0xA5; state]));
        frontier.report(&reports).unwrap();
    }
    assert_eq!(frontier.outlook().unwrap().counts.fetched, URLS as u64);
    drop(frontier);
    wait_until("the client to go", || redis.figure("connected_clients") == 1.0);
    let done = used();
    println!("{hosts} hosts of {state} bytes: {waiting:.1} bytes a URL queued, {done:.1} done");
    done
}

#[test]
#[ignore = "needs redis-server, and minutes"]
fn measure_memory_on_one_host() {
    assert!(bytes_per_url(1, 500) < 40.0);
}

/// `HOST_STATE` sets another size than that of a host with a short robots.txt.
#[test]
#[ignore = "needs redis-server, and minutes"]
fn measure_memory_on_many_hosts() {
    let state = std::env::var("HOST_STATE").ok().map(|size| size.parse().unwrap());
    let bytes = bytes_per_url(100_000, state.unwrap_or(128));
    assert!(state.is_some() || bytes < 40.0);
}

/// The first worker wakes them all. The second finds nothing to wake, but still scans the hosts.
#[test]
#[ignore = "needs redis-server, and seconds"]
fn measure_waking() {
    for hosts in [1, 100_000] {
        let redis = Redis::start("");
        with_urls_set_aside(&redis, hosts, 100_000);
        for worker in ["first", "second"] {
            let started = Instant::now();
            begin(&redis.url(), "test");
            println!("{hosts} hosts: the {worker} worker begins in {:.2?}", started.elapsed());
        }
    }
}
