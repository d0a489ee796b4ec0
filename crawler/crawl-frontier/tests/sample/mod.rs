//! Samples of a host's queue. A `Frontier` may ignore the wish for one, so they are no part of the
//! conformance suite.

use std::time::{Duration, UNIX_EPOCH};

use crawl_frontier::conformance::Harness;
use crawl_frontier::{Frontier, Lease, Link, Outcome, Postponed, Queued, Report, Session, Visit};

const HOUR: Duration = Duration::from_secs(3600);

/// Leases the first two of a host's URLs, which lie between those of other hosts.
fn begin(harness: &mut dyn Harness, urls: u32) -> (Box<dyn Frontier>, Lease) {
    harness.reset();
    let mut frontier = harness.open();
    frontier.begin(&Session::new(HOUR)).unwrap();
    // In Redis these three share a shard.
    frontier.add(&["h18", "h55"].map(|host| Link::new(format!("http://{host}/"), 0))).unwrap();
    let link = |n: u32| Link::new(format!("http://h31/{n}"), (n + 1).ilog10());
    frontier.add(&(0..urls).map(link).collect::<Vec<_>>()).unwrap();
    let lease = frontier.lease(3, 2).unwrap().into_iter().find(|lease| lease.host == "h31");
    (frontier, lease.unwrap())
}

fn number(queued: &Queued) -> u32 {
    queued.url.strip_prefix("http://h31/").unwrap().parse().unwrap()
}

fn ask(
    frontier: &mut dyn Frontier,
    lease: &Lease,
    at: f64,
    want: usize,
) -> (Option<Queued>, Vec<u32>) {
    let mut report = Report::new(lease);
    (report.sample, report.want) = (Some(at), want);
    let renewal = frontier.report(&[report]).unwrap().remove(0).unwrap();
    (renewal.sample, renewal.urls.iter().map(number).collect())
}

pub(crate) fn run(harness: &mut dyn Harness) {
    a_sample_is_the_nearest_url_that_is_not_held(harness);
    a_sample_ends_or_waits_like_any_url(harness);
    a_long_queue_is_sampled_all_over(harness);
}

fn a_sample_is_the_nearest_url_that_is_not_held(harness: &mut dyn Harness) {
    let (mut frontier, lease) = begin(harness, 11);
    let cases: [(f64, usize, Option<u32>, &[u32]); 8] = [
        (1.0, 0, Some(10), &[]),
        (7.0, 0, Some(9), &[]),
        (0.5, 0, Some(5), &[]),
        (0.5, 0, Some(6), &[]),
        (f64::NAN, 0, Some(2), &[]),
        (-1.0, 1, Some(3), &[4]),
        (1.0, 9, Some(8), &[7]),
        (0.5, 9, None, &[]),
    ];
    for (at, want, sample, urls) in cases {
        let (found, more) = ask(&mut *frontier, &lease, at, want);
        assert_eq!((found.as_ref().map(number), &more[..]), (sample, urls), "{at}");
    }
}

fn a_sample_ends_or_waits_like_any_url(harness: &mut dyn Harness) {
    let (mut frontier, lease) = begin(harness, 5);
    let [done, mut late, due] = [(); 3].map(|()| ask(&mut *frontier, &lease, 1.0, 0).0.unwrap());
    late.not_before = frontier.now().unwrap() + HOUR;
    let mut report = Report::new(&lease);
    report.visits.push(Visit::new(done, Outcome::Fetched, UNIX_EPOCH));
    report.postponed = [late, due].map(|queued| Postponed::new(queued, "later", true)).into();
    assert!(frontier.report(&[report]).unwrap().remove(0).unwrap().sample.is_none());
    assert_eq!(frontier.outlook().unwrap().counts.fetched, 1);

    let samples = [(); 2].map(|()| ask(&mut *frontier, &lease, 1.0, 0).0.as_ref().map(number));
    assert_eq!(samples, [Some(2), None]);
}

fn a_long_queue_is_sampled_all_over(harness: &mut dyn Harness) {
    let (mut frontier, lease) = begin(harness, 12_001);
    let samples =
        [0.0, 0.05, 0.5, 1.0, 1.0].map(|at| ask(&mut *frontier, &lease, at, 0).0.unwrap());
    assert_eq!(samples.each_ref().map(number), [2, 600, 6000, 12_000, 11_999]);
}
