//! Decisions and `Retry-After`, a case to a line.

use std::time::{Duration, UNIX_EPOCH};

use proptest::prelude::*;
use retry_policy::{Decision, Failure, Reason, RetryPolicy, parse_retry_after};

fn retry(seconds: f64) -> Decision {
    Decision::Retry { after: Duration::from_secs_f64(seconds) }
}

#[test]
fn transient_statuses() {
    let transient: Vec<u16> = (0..1000).filter(|&s| Failure::status(s).is_transient()).collect();
    assert_eq!(transient, [408, 425, 429, 500, 502, 503, 504]);
}

#[test]
fn chosen_statuses_replace_the_transient_ones() {
    let choose =
        |statuses: &[u16]| RetryPolicy::builder().statuses(statuses.iter().copied()).build();
    let policy = choose(&[400, 522, 599]).unwrap();
    let is_retried = |failure| matches!(policy.decide(1, failure), Decision::Retry { .. });
    let retried: Vec<u16> =
        (0..1000).filter(|&status| is_retried(Failure::status(status))).collect();
    assert_eq!((retried, is_retried(Failure::timeout())), (vec![400, 522, 599], true));
    assert!(choose(&[399]).is_err() && choose(&[600]).is_err());
}

#[test]
fn decisions() {
    let busy = |header| Failure::status(429).with_retry_after(Some(header), None);
    for (attempt, failure, random, wanted) in [
        (1, Failure::timeout(), 0.5, retry(1.0)),
        (3, Failure::connection(), 0.5, retry(4.0)),
        (1, Failure::timeout(), 0.0, retry(0.8)),
        (1, Failure::timeout(), 1.0, retry(1.2)),
        (1, busy("300"), 1.0, retry(300.0)),
        (2, busy("soon"), 0.5, retry(2.0)),
        (1, busy("301"), 0.5, Decision::GiveUp(Reason::WaitTooLong(Duration::from_secs(301)))),
        (4, busy("1"), 0.5, Decision::GiveUp(Reason::OutOfAttempts)),
        (1, busy("1").with_method("POST"), 0.5, Decision::GiveUp(Reason::NotIdempotent)),
        (1, Failure::permanent(), 0.5, Decision::GiveUp(Reason::NotTransient)),
    ] {
        assert_eq!(
            RetryPolicy::default().decide_with(attempt, failure, || random),
            wanted,
            "{failure:?}"
        );
    }
    let any = RetryPolicy::builder().any_method(true).build().unwrap();
    assert_eq!(any.decide(1, busy("1").with_method("POST")), retry(1.0));
}

#[test]
fn retry_after_values() {
    let now = httpdate::parse_http_date("Tue, 05 Jan 2027 10:00:00 GMT").unwrap();
    for (value, seconds) in [
        (" 120 ", Some(120.0)),
        ("1.5", Some(1.5)),
        ("Tue, 05 Jan 2027 10:00:30 GMT", Some(30.0)),
        ("Tuesday, 05-Jan-27 10:00:30 GMT", Some(30.0)),
        ("Tue Jan  5 10:00:30 2027", Some(30.0)),
        ("Tue, 5 Jan 2027 10:00:30 UTC", Some(30.0)),
        ("Tue, 05 Jan 2027 10:00:30 +0000", Some(30.0)),
        ("05 January 2027 05:00:30 -05:00", Some(30.0)),
        ("fri, 05 jan 2027 10:0:30 gmt", Some(30.0)),
        ("Tue, 05 Jan 2027 10:00:60 GMT", Some(60.0)),
        ("Tue, 05-Jan-2027 11:30:30 +0130", Some(30.0)),
        ("Thu, 01 Jan 1960 00:00:00 GMT", Some(0.0)),
        ("Tue, 05 Jan 2027 25:00:00 GMT", None),
        ("Tue, 05 Jan 2027 10:00:30 XYZ", None),
        ("-5", None),
        ("1e3", None),
        ("NaN", None),
        ("", None),
    ] {
        assert_eq!(
            parse_retry_after(value, None, now).map(|d| d.as_secs_f64()),
            seconds,
            "{value}"
        );
    }
    assert_eq!(parse_retry_after(&"9".repeat(400), None, now), Some(Duration::MAX));
}

#[test]
fn bad_settings_are_refused() {
    let b = RetryPolicy::builder();
    for bad in [
        b.attempts(0),
        b.jitter(f64::NAN),
        b.jitter(-0.1),
        b.max_wait(Duration::MAX),
        b.backoff(Duration::ZERO, Duration::MAX),
    ] {
        assert!(bad.build().is_err(), "{bad:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_wait_is_above_the_cap(attempt in 0..1000u32, first in 0..5000u64, more in 0..99_000u64, jitter in 0.0..=1.0, random in prop::num::f64::ANY) {
        let (first, cap) = (Duration::from_millis(first), Duration::from_millis(first + more));
        let policy = RetryPolicy::builder().attempts(1000).backoff(first, cap).jitter(jitter).build().unwrap();
        let decision = policy.decide_with(attempt, Failure::timeout(), || random);
        prop_assert!(matches!(decision, Decision::Retry { after } if after <= cap), "{decision:?}");
    }

    #[test]
    fn dates_agree_with_httpdate(seconds in 0..253_402_300_799u64) {
        let since_epoch = Duration::from_secs(seconds);
        let date = httpdate::fmt_http_date(UNIX_EPOCH + since_epoch);
        prop_assert_eq!(parse_retry_after(&date, None, UNIX_EPOCH), Some(since_epoch));
    }
}
