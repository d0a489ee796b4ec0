//! Any text as quota headers, one to a line. A line's first byte chooses the name.

#![no_main]

use std::time::{Duration, UNIX_EPOCH};

use libfuzzer_sys::fuzz_target;
use retry_policy::Quota;

const NAMES: [&str; 7] = [
    "Date",
    "RateLimit",
    "RateLimit-Remaining",
    "RateLimit-Reset",
    "X-RateLimit-Remaining",
    "X-RateLimit-Reset",
    "X-RateLimit-Reset-After",
];

fn header(line: &str) -> Option<(&str, &str)> {
    Some((NAMES[usize::from(line.bytes().next()?) % NAMES.len()], line.get(1..)?))
}

fuzz_target!(|input: &[u8]| {
    let input = String::from_utf8_lossy(input);
    let quota =
        |now| Quota::parse(input.lines().filter_map(header), UNIX_EPOCH + Duration::from_secs(now));
    match (quota(0), quota(1_800_000_000)) {
        (Some(early), Some(late)) => {
            assert_eq!(early.remaining(), late.remaining());
            assert!(late.reset() <= early.reset(), "the wait grew with time");
            assert!(early.reset() <= Duration::from_secs(24 * 3600));
        }
        (early, late) => assert_eq!(early, late, "the clock made sense into nonsense"),
    }
});
