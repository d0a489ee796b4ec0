//! The order in which both stores serve hosts. `Frontier` does not promise it, so it is no part of
//! the conformance suite.

use std::time::Duration;

use crawl_frontier::conformance::Harness;
use crawl_frontier::{Link, Release, Report, Session};

/// In Redis they share a shard, within which the order holds.
const HOSTS: [&str; 5] = ["h55", "h18", "h31", "h25", "h52"];

pub(crate) fn hosts_are_served_as_they_fell_due(harness: &mut dyn Harness) {
    let mut frontier = harness.open();
    frontier.begin(&Session::new(Duration::from_secs(3600))).unwrap();
    frontier.add(&HOSTS.map(|host| Link::new(format!("http://{host}/"), 0))).unwrap();
    let leases = frontier.lease(HOSTS.len(), 1).unwrap();

    let soon = frontier.now().unwrap() + Duration::from_secs(1);
    for (turn, host) in HOSTS.into_iter().enumerate() {
        let time = soon + Duration::from_millis(turn as u64);
        let mut report = Report::new(leases.iter().find(|lease| lease.host == host).unwrap());
        report.release =
            Some(if turn % 2 == 0 { Release::ReadyAt(time) } else { Release::ParkedUntil(time) });
        frontier.report(&[report]).unwrap();
    }
    harness.pass(Duration::from_millis(1100));

    let served = [1, 3, 9].into_iter().flat_map(|hosts| frontier.lease(hosts, 1).unwrap());
    assert_eq!(served.map(|lease| lease.host).collect::<Vec<_>>(), HOSTS);
}
