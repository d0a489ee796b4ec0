//! Failures and logins, as Redis remembers them.

use crate::*;

#[test]
#[ignore = "needs redis-server"]
fn a_worker_queues_its_failures_again() {
    let (fleet, site) = (Fleet::new(""), Site::of("127.0.0.1", 5));
    fleet.assert_fails(
        &format!("crawl {} --dir a --delay 0 --max-body 9", site.url("/")),
        1,
        "limit",
    );
    assert_eq!(fleet.status()["failed"], 1);
    for _ in 0..2 {
        finish([fleet.worker("a", "--retry-failed --max-body 9999")]);
        let status = fleet.status();
        assert_eq!([&status["fetched"], &status["failed"], &status["queued"]], [5, 0, 0]);
        assert_eq!(site.pages().len(), 6);
    }
}

#[test]
#[ignore = "needs redis-server"]
fn a_worker_without_the_login_is_refused() {
    let (fleet, site) = (Fleet::new(""), Site::of("127.0.0.1", 5));
    finish([fleet.worker("a", &format!("{} --max-pages 1 -H Cookie:id=1", site.url("/")))]);
    fleet.assert_fails("crawl --dir b --delay 0", 2, "--anonymous");
    assert_eq!(site.pages().len(), 1);
    finish([fleet.worker("b", "--anonymous --max-pages 9")]);
    site.assert_asked_once(5);
}

#[test]
#[ignore = "needs redis-server"]
fn what_an_exclude_skipped_is_queued_again_when_that_is_lifted() {
    let (fleet, site) = (Fleet::new(""), Site::of("127.0.0.1", 5));
    finish([fleet.worker("a", &format!("{} --max-pages 1", site.url("/")))]);
    finish([fleet.worker("a", "--max-pages 9 --exclude .")]);
    assert_eq!(site.pages().len(), 1);
    finish([fleet.worker("a", "--exclude nothing")]);
    site.assert_asked_once(5);
}
