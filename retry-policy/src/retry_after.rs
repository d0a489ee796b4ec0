//! The `Retry-After` header (RFC 9110, 10.2.3).

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::date;

/// How long a `Retry-After` header asks to wait, or `None` if it is nonsense.
///
/// It takes seconds, also with a fraction, or a date. A date counts from the answer's `Date`
/// header if that is given, so that neither side's clock needs to be right, and else from `now`.
/// A past date is no wait, and a huge number saturates.
///
/// ```
/// use retry_policy::parse_retry_after;
/// use std::time::{Duration, SystemTime};
///
/// let date = Some("Tue, 05 Jan 2027 10:00:00 GMT");
/// let wait = parse_retry_after("Tue, 5 Jan 2027 10:02:00 UTC", date, SystemTime::now());
/// assert_eq!(wait, Some(Duration::from_secs(120)));
/// ```
pub fn parse_retry_after(value: &str, date: Option<&str>, now: SystemTime) -> Option<Duration> {
    let value = value.trim();
    if value.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.') {
        return Some(Duration::try_from_secs_f64(value.parse().ok()?).unwrap_or(Duration::MAX));
    }
    let from = match date.and_then(date::parse) {
        Some(date) => date,
        None => now.duration_since(UNIX_EPOCH).unwrap_or_default(),
    };
    Some(date::parse(value)?.saturating_sub(from))
}
