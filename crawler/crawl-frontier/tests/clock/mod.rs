//! Waits of every kind, for the tests in which a store's clock is set.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crawl_frontier::{Frontier, Link, Postponed, Release, Report, Session};

pub(crate) const HOUR: Duration = Duration::from_secs(3600);
pub(crate) const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);

/// Begins a crawl in which one URL is postponed for an hour, one is set aside for two, and their
/// host is paused for three.
pub(crate) fn store_waits(frontier: &mut dyn Frontier) {
    frontier.begin(&Session::new(HOUR)).unwrap();
    frontier.add(&["http://a/1", "http://a/2"].map(|url| Link::new(url, 0))).unwrap();
    let lease = frontier.lease(1, 2).unwrap().remove(0);
    let now = frontier.now().unwrap();
    let mut report = Report::new(&lease);
    for (hours, mut queued) in (1..).zip(lease.urls) {
        queued.not_before = now + hours * HOUR;
        report.postponed.push(Postponed::new(queued, "later", hours == 1));
    }
    report.paused_until = now + 3 * HOUR;
    report.release = Some(Release::ReadyAt(UNIX_EPOCH));
    frontier.report(&[report]).unwrap();
    frontier.commit().unwrap();
}

/// Checks that `time` is so far from now, less the time that a slow test may take.
#[track_caller]
pub(crate) fn assert_owed(frontier: &mut dyn Frontier, time: SystemTime, owed: Duration) {
    let left = time.duration_since(frontier.now().unwrap()).unwrap_or_default();
    assert!(left <= owed && left + Duration::from_secs(120) > owed, "{left:?} of {owed:?}");
}

/// Begins a session, and checks that all of [`store_waits`] is still owed, and no more.
pub(crate) fn check_waits(frontier: &mut dyn Frontier) {
    frontier.begin(&Session::new(HOUR)).unwrap();
    let lease = frontier.lease(1, 2).unwrap().remove(0);
    assert_eq!(lease.urls.len(), 1);
    assert_owed(frontier, lease.paused_until, 3 * HOUR);
    assert_owed(frontier, lease.urls[0].not_before, 2 * HOUR);

    let mut report = Report::new(&lease);
    report.postponed.push(Postponed::new(lease.urls[0].clone(), "later", false));
    report.release = Some(Release::ReadyAt(UNIX_EPOCH));
    frontier.report(&[report]).unwrap();
    let (_, due) = frontier.outlook().unwrap().awaited.unwrap();
    assert_owed(frontier, due, HOUR);
    frontier.commit().unwrap();
}
