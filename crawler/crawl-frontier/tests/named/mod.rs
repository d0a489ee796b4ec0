//! What a `Frontier` need not be able to do: leasing a host by its name.

use std::time::{Duration, UNIX_EPOCH};

use crawl_frontier::conformance::Harness;
use crawl_frontier::{Link, Release, Report, Session};

pub(crate) fn run(harness: &mut dyn Harness) {
    harness.reset();
    let mut frontier = harness.open();
    frontier.begin(&Session::new(Duration::from_secs(3600))).unwrap();
    frontier.add(&[Link::new("http://queued/", 0)]).unwrap();
    for host in ["queued", "unknown"] {
        let lease = frontier.lease_host(host).unwrap().unwrap();
        assert!(lease.urls.is_empty() && !lease.lapsed);
        assert!(frontier.lease_host(host).unwrap().is_none());
        assert!(frontier.lease(9, 9).unwrap().iter().all(|other| other.host != host));

        let mut report = Report::new(&lease);
        report.state = Some(vec![7]);
        report.release = Some(Release::ReadyAt(UNIX_EPOCH));
        frontier.report(&[report]).unwrap();
    }
    assert_eq!(frontier.lease_host("unknown").unwrap().unwrap().state, [7]);
    assert_eq!(frontier.outlook().unwrap().counts.queued, 1);
}
