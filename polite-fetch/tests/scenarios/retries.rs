//! What is tried again, and when.

use polite_fetch::ErrorKind::{Connection, Dns, Protocol, Timeout, Tls};
use polite_fetch::testing::Reply;

use crate::rig::*;

pub(crate) fn what_is_retried(rig: &Rig) {
    let replies = |statuses: &[u16], errors: &[_]| -> Vec<Reply> {
        let errors = errors.iter().copied().map(Reply::error);
        statuses.iter().copied().map(Reply::status).chain(errors).collect()
    };
    for (all, attempts) in [
        (replies(&[408, 425, 429, 500, 502, 503, 504], &[Timeout, Connection]), 4),
        (replies(&[200, 304, 400, 404, 501, 505], &[Tls, Dns, Protocol]), 1),
    ] {
        for reply in all {
            let rig = rig.fresh();
            rig.web.on(A, [reply.clone()]);
            assert_eq!(rig.fetcher().get(A).attempts(), attempts, "{reply:?}");
            assert_eq!(rig.count(A), attempts as usize);
            assert_eq!(rig.clock.elapsed(), secs(if attempts == 4 { 7 } else { 0 }));
        }
    }
}

pub(crate) fn retries_double_to_the_cap(rig: &Rig) {
    rig.web.on(A, [Reply::status(500)]);
    assert_eq!(rig.with(|b| b.attempts(9).max_wait(secs(0))).ask(A), "500");
    assert_eq!(rig.sleeps(), [1., 2., 4., 8., 16., 32., 60., 60.]);
}

pub(crate) fn jitter_is_bounded_and_seeded(rig: &Rig) {
    let [first, again, other] = [1, 1, 2].map(|seed| {
        let rig = rig.fresh();
        rig.web.on(A, [Reply::status(500)]);
        assert_eq!(rig.with(|b| b.attempts(12).jitter(0.2).jitter_seed(seed)).ask(A), "500");
        rig.sleeps()
    });
    assert!(first == again && first != other);
    for (sleep, n) in first.into_iter().zip(0..) {
        let plain = 2f64.powi(n).min(60.);
        assert!((0.8 * plain..=(1.2 * plain).min(60.)).contains(&sleep), "{sleep}");
    }
}

/// The fake clock starts at the first second of 2030.
pub(crate) fn retry_after_in_every_form(rig: &Rig) {
    let dated = |value| later(503, value).header("date", "Sun, 06 Nov 1994 08:49:37 GMT");
    for (reply, outcome, seconds) in [
        (later(429, "7"), "200", 7.),
        (later(500, "90"), "200", 90.),
        (later(429, "2.5"), "200", 2.5),
        (later(429, "2").header("retry-after", "9"), "200", 9.),
        (later(429, "Tue, 01 Jan 2030 00:00:20 GMT"), "200", 20.),
        (dated("Sun, 6 Nov 1994 08:49:47 UTC"), "200", 10.),
        (dated("Sun, 06 Nov 1994 08:00:00 GMT"), "200", 0.),
        (later(429, "soon"), "200", 1.),
        (later(429, "999999999999999999999999999"), "deferred", 0.),
    ] {
        let rig = rig.fresh();
        rig.web.on(A, [reply.clone(), ok()]);
        let got = (rig.fetcher().ask(A), rig.clock.elapsed().as_secs_f64());
        assert_eq!(got, (outcome.into(), seconds), "{reply:?}");
    }
}

pub(crate) fn both_backoffs_can_be_tuned(rig: &Rig) {
    use polite_fetch::{Pacing, RetryPolicy};

    let retries = RetryPolicy::builder().backoff(secs(100), secs(150)).jitter(0.0).build().unwrap();
    rig.web.on(A, [Reply::status(500)]);
    assert_eq!(rig.with(|b| b.retry_policy(retries).attempts(3).max_wait(secs(1))).ask(A), "500");
    assert_eq!(rig.sleeps(), [100., 150.]);

    let (rig, pacing) = (rig.fresh(), Pacing::builder().backoff(secs(5), secs(8)).build().unwrap());
    rig.web.on(A, [Reply::status(503)]);
    let fetcher = rig.with(|b| b.pacing(pacing).attempts(1));
    (0..3).for_each(|_| assert_eq!(fetcher.ask(A), "503"));
    assert_eq!(rig.sleeps(), [5., 8.]);
}
