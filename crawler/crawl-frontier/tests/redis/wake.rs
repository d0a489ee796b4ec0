//! A worker that begins while others run.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::{SystemTime, UNIX_EPOCH};

use crawl_frontier::{
    ErrorKind, Frontier, Lease, Postponed, RedisFrontier, Release, Report, Session,
};

use crate::proxy::Proxy;
use crate::server::Redis;
use crate::{HOUR, begin, finished, links, queued};

/// Sets aside all of a lease's URLs, and releases it.
fn set_aside(lease: &Lease, until: SystemTime) -> Report {
    let mut report = Report::new(lease);
    for mut url in lease.urls.iter().cloned() {
        url.not_before = until;
        url.attempts += 1;
        report.postponed.push(Postponed::new(url, "later", false));
    }
    report.release = Some(Release::ReadyAt(UNIX_EPOCH));
    report
}

/// Sets aside all that is due.
fn set_all_aside(frontier: &mut RedisFrontier, until: SystemTime) {
    let leases = frontier.lease(usize::MAX, usize::MAX).unwrap();
    let reports: Vec<_> = leases.iter().map(|lease| set_aside(lease, until)).collect();
    frontier.report(&reports).unwrap();
}

pub(crate) fn with_urls_set_aside(redis: &Redis, hosts: usize, urls: usize) -> RedisFrontier {
    let mut frontier = begin(&redis.url(), "test");
    frontier.add(&links(hosts, 0..urls)).unwrap();
    set_all_aside(&mut frontier, SystemTime::now() + HOUR);
    frontier
}

fn urls_due(frontier: &mut RedisFrontier) -> usize {
    frontier.lease(usize::MAX, usize::MAX).unwrap().iter().map(|lease| lease.urls.len()).sum()
}

#[test]
#[ignore = "needs redis-server"]
fn a_lease_can_still_report_what_it_holds() {
    let redis = Redis::start("");
    let mut holder = begin(&redis.url(), "test");
    holder.add(&links(1, 0..2)).unwrap();
    let mut report = set_aside(&holder.lease(1, 2).unwrap()[0], SystemTime::now() + HOUR);
    report.postponed[0].queued.not_before = UNIX_EPOCH;
    holder.report(&[report]).unwrap();
    let lease = holder.lease(1, 2).unwrap().remove(0);
    assert_eq!(lease.urls.len(), 1);

    assert!(begin(&redis.url(), "test").lease(1, 2).unwrap().is_empty());
    let mut report = finished(&lease);
    report.release = None;
    report.want = 2;
    let more = holder.report(&[report]).unwrap().remove(0).unwrap().urls;
    assert!(more.len() == 1 && more[0].url.ends_with("/1"));
    assert_eq!((holder.outlook().unwrap().counts.fetched, queued(&mut holder)), (1, 1));
}

#[test]
#[ignore = "needs redis-server"]
fn no_script_wakes_more_than_its_share() {
    let redis = Redis::start("");
    let mut frontier = with_urls_set_aside(&redis, 1, 5000);
    let proxy = Proxy::to(redis.port);
    let url = format!("redis://127.0.0.1:{}", proxy.port);
    let mut joiner = RedisFrontier::connect(&url, "test").unwrap();
    let error = proxy.losing("wake", || joiner.begin(&Session::new(HOUR))).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unavailable);
    let lease = frontier.lease(1, usize::MAX).unwrap().remove(0);
    assert_eq!(lease.urls.len(), 500);
    frontier.report(&[finished(&lease)]).unwrap();

    joiner.begin(&Session::new(HOUR)).unwrap();
    assert_eq!((urls_due(&mut frontier), queued(&mut frontier)), (4500, 4500));
}

#[test]
#[ignore = "needs redis-server"]
fn more_hosts_wake_than_one_step_of_the_scan_finds() {
    let redis = Redis::start("--hash-max-listpack-entries 0");
    with_urls_set_aside(&redis, 8000, 24_000);
    assert_eq!(urls_due(&mut begin(&redis.url(), "test")), 24_000);
}

#[test]
#[ignore = "needs redis-server"]
fn a_url_that_is_set_aside_again_is_not_woken_twice() {
    let redis = Redis::start("");
    let mut rival = with_urls_set_aside(&redis, 1, 10_000);
    let began = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            // Each time is earlier than the last, which puts the URLs in the way of the walk.
            let mut until = SystemTime::now() + HOUR / 2;
            while !began.load(SeqCst) {
                until -= HOUR / 3_600_000;
                set_all_aside(&mut rival, until);
            }
        });
        let result = RedisFrontier::connect(&redis.url(), "test")
            .and_then(|mut joiner| joiner.begin(&Session::new(HOUR)));
        began.store(true, SeqCst);
        result.unwrap();
    });
    set_all_aside(&mut rival, SystemTime::now() + HOUR);

    let urls = begin(&redis.url(), "test").lease(1, usize::MAX).unwrap().remove(0).urls;
    assert!(urls.len() == 10_000 && urls.iter().all(|url| url.attempts == 2));
}
