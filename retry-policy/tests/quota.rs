//! Quota headers.

use std::time::{Duration, UNIX_EPOCH};

use proptest::prelude::*;
use retry_policy::Quota;

/// Fri, 15 Jan 2027 08:00:00 GMT.
const NOW: Duration = Duration::from_secs(1_800_000_000);
const DAY: u128 = 86_400_000;

/// The remaining requests, and the reset in milliseconds. A bar parts the headers.
fn parse(headers: &str) -> Option<(u64, u128)> {
    let headers = headers.split('|').filter_map(|line| line.split_once(':'));
    let quota = Quota::parse(headers, UNIX_EPOCH + NOW)?;
    Some((quota.remaining(), quota.reset().as_millis()))
}

#[test]
fn every_form_is_read_and_the_tightest_stands() {
    #[rustfmt::skip]
    let cases = [
        (r#"RateLimit: "default";r=0;t=5"#, Some((0, 5000))),
        (r#"ratelimit: default ; T=5; R=2;pk=:YQ==:"#, Some((2, 5000))),
        (r#"RateLimit: "a";r=9;t=60, "b";r=0;t=2, "c";r=0;t=7"#, Some((0, 7000))),
        (r#"RateLimit: "a";r=1;t=6|RateLimit: "b";r=3;t=9"#, Some((1, 6000))),
        (r#"RateLimit: "a\",;r=0;t=9;";r=4;t=1"#, Some((4, 1000))),
        (r#"RateLimit: "a";r=0, "b";t=5"#, None),
        (r#"RateLimit: "a";r=0, "b";r=3;t=5"#, Some((3, 5000))),
        (r#"RateLimit-Policy: "a";r=0;t=5"#, None),
        ("RateLimit: limit=5, remaining=0, reset=3", Some((0, 3000))),
        ("RateLimit: reset=3|RateLimit: remaining=1", Some((1, 3000))),
        ("RateLimit-Remaining: 0|RateLimit-Reset: 4", Some((0, 4000))),
        ("X-RATELIMIT-REMAINING: 598.0|x-ratelimit-reset: 4", Some((598, 4000))),
        ("X-Rate-Limit-Remaining: 0|X-Rate-Limit-Reset: 4", Some((0, 4000))),
        ("X-RateLimit-Remaining: 0|X-RateLimit-Reset: 9|X-RateLimit-Reset-After: 1.5", Some((0, 1500))),
        ("X-RateLimit-Remaining: 0|X-RateLimit-Reset: 9|X-RateLimit-Reset-After: x", Some((0, 9000))),
        ("X-RateLimit-Remaining: 0, 900|X-RateLimit-Reset: 1, 5000", Some((0, 1000))),
        ("X-RateLimit-Remaining: 0|X-RateLimit-Reset: 1|X-RateLimit-Reset: 5", Some((0, 5000))),
        ("RateLimit: a;r=5;t=9|X-RateLimit-Remaining: 0|X-RateLimit-Reset: 1", Some((0, 1000))),
        ("X-RateLimit-Remaining: 0", None),
        ("X-RateLimit-Reset: 5", None),
        ("X-RateLimit-Remaining: -1|X-RateLimit-Reset: 5", None),
        ("X-RateLimit-Remaining: |X-RateLimit-Reset: 5", None),
    ];
    for (headers, quota) in cases {
        assert_eq!(parse(headers), quota, "{headers}");
        assert!(quota.is_none() || Quota::is_header(headers.split(':').next().unwrap()));
    }
    assert!(
        !["date", "ratelimit-policy", "x-ratelimit-", "ratelimité"]
            .into_iter()
            .any(Quota::is_header)
    );
}

#[test]
fn a_reset_is_a_wait_or_a_time() {
    let cases = [
        ("0.25", Some(250)),
        ("1800000007", Some(7000)),
        ("1800000007.1", Some(7100)),
        ("1800000007250", Some(7250)),
        ("1700000000", Some(0)),
        ("1700000007|Date: Tue, 14 Nov 2023 22:13:20 GMT", Some(7000)),
        ("1800000007|Date: nonsense", Some(7000)),
        ("Fri, 15 Jan 2027 08:00:09 GMT", Some(9000)),
        ("2027-01-15T08:00:09Z", Some(9000)),
        ("2027-01-15T08:00:09.2Z", Some(10_000)),
        ("2027-01-15T03:01-05:00", Some(60_000)),
        ("999999", Some(DAY)),
        ("1900000000", Some(DAY)),
        ("99999999999999999999999", Some(DAY)),
        ("-5", None),
        ("NaN", None),
        (".", None),
        ("2027-13-15T08:00:09Z", None),
    ];
    for (reset, wait) in cases {
        let quota = parse(&format!("X-RateLimit-Remaining: 0|X-RateLimit-Reset: {reset}"));
        assert_eq!(quota.map(|(_, wait)| wait), wait, "{reset}");
    }
}

proptest! {
    #[test]
    fn no_text_makes_a_reset_of_over_a_day(text in r#"([0-9]{1,14}|[-+.,;:=" \\TZé]|r=|t=){0,16}"#) {
        let quota = parse(&format!("RateLimit:{text}|RateLimit-Remaining:0|RateLimit-Reset:{text}"));
        prop_assert!(quota.is_none_or(|(_, wait)| wait <= DAY));
    }
}
