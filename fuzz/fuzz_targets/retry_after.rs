//! Any text as `Retry-After`, with any text as `Date` on a second line.

#![no_main]

use std::time::{Duration, UNIX_EPOCH};

use libfuzzer_sys::fuzz_target;
use retry_policy::parse_retry_after;

fuzz_target!(|input: &[u8]| {
    let input = String::from_utf8_lossy(input);
    let (value, date): (&str, _) =
        input.split_once('\n').map_or((&input, None), |(value, date)| (value, Some(date)));
    let wait = |date: Option<&str>, now: u64| -> Option<Duration> {
        parse_retry_after(value, date, UNIX_EPOCH + Duration::from_secs(now))
    };

    let (early, late) = (wait(date, 0), wait(date, 1_800_000_000));
    assert!(late <= early, "the wait grew with time");
    assert_eq!(late.is_some(), wait(None, 0).is_some(), "the clock made sense into nonsense");
    if let (Ok(seconds), false) = (value.parse::<u32>(), value.starts_with('+')) {
        assert_eq!(late, Some(Duration::from_secs(seconds.into())));
    }
    if value.contains(':') {
        assert!(wait(Some(value), 0).is_none_or(|wait: Duration| wait.is_zero()));
    }
});
