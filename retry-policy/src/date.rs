//! HTTP dates (RFC 9110, 5.6.7). `httpdate` reads them, once the near misses are mended.

use std::time::{Duration, UNIX_EPOCH};

const WEEKDAYS: [&str; 7] = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
const MONTHS: [&str; 12] =
    ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

/// The time from the Unix epoch to the date; zero for a date before that.
pub(crate) fn parse(text: &str) -> Option<Duration> {
    strict(text).or_else(|| mended(text))
}

/// The same for `2027-01-15T08:00:09Z`. The seconds may be missing, and a fraction rounds up.
pub(crate) fn parse_rfc3339(text: &str) -> Option<Duration> {
    let (date, time) = text.split_once(['T', 't', ' '])?;
    let [year, month, day] = date.split('-').collect::<Vec<_>>()[..] else { return None };
    let month = MONTHS.get(month.parse::<usize>().ok()?.checked_sub(1)?)?;
    let (time, zone) = time.split_at(time.find(['Z', 'z', '+', '-']).unwrap_or(time.len()));
    let (time, fraction) = time.split_once('.').unwrap_or((time, ""));
    let seconds = if time.matches(':').count() == 1 { ":00" } else { "" };
    let whole = mended(&format!("{day} {month} {year} {time}{seconds} {zone}"))?;
    Some(whole + Duration::from_secs(fraction.bytes().any(|digit| digit != b'0').into()))
}

fn strict(text: &str) -> Option<Duration> {
    httpdate::parse_http_date(text).ok()?.duration_since(UNIX_EPOCH).ok()
}

/// Takes other zones, other punctuation, long or lower-case names, missing zeros, and a weekday
/// that is wrong or absent.
fn mended(text: &str) -> Option<Duration> {
    let (text, offset) = split_offset(text.trim());
    let is_utc =
        |word: &str| ["GMT", "UTC", "UT", "Z"].iter().any(|z| z.eq_ignore_ascii_case(word));
    let words = text.split([' ', '\t', ',', '-']).filter(|word| !word.is_empty() && !is_utc(word));
    let (numbers, names): (Vec<_>, Vec<_>) =
        words.partition(|word| word.starts_with(|c: char| c.is_ascii_digit()));
    let (times, numbers): (Vec<_>, Vec<_>) = numbers.into_iter().partition(|n| n.contains(':'));
    // In every format the weekday comes before the month, and the day before the year.
    let ([month] | [_, month], [day, year], [time]) = (&names[..], &numbers[..], &times[..]) else {
        return None;
    };
    let year = match year.parse::<u16>().ok()? {
        year @ 0..70 => year + 2000,
        year @ 70..100 => year + 1900,
        100..1970 => return Some(Duration::ZERO),
        year => year,
    };
    let month = month.get(..1)?.to_ascii_uppercase() + &month.get(1..3)?.to_ascii_lowercase();
    let time = time.split(':').map(|part| format!("{part:0>2}")).collect::<Vec<_>>().join(":");
    let (time, leap_second) = match time.strip_suffix(":60") {
        Some(minute) => (format!("{minute}:59"), 1),
        None => (time, 0),
    };
    // `httpdate` accepts a date only with its true weekday.
    let on = |weekday| strict(&format!("{weekday}, {day:0>2} {month} {year} {time} GMT"));
    let local = WEEKDAYS.into_iter().find_map(on)?;
    Some(Duration::from_secs(local.as_secs().saturating_add_signed(leap_second - offset)))
}

/// Splits off a final `+0100` or `-05:00`, as seconds east of UTC.
fn split_offset(text: &str) -> (&str, i64) {
    let split = || {
        let (before, zone) = text.split_at(text.rfind(['+', '-'])?);
        let digits = zone[1..].replacen(':', "", 1);
        let number = i64::from(digits.parse::<u16>().ok().filter(|_| digits.len() == 4)?);
        let sign = if zone.starts_with('-') { -1 } else { 1 };
        Some((before, sign * (number / 100 * 3600 + number % 100 * 60)))
    };
    split().unwrap_or((text, 0))
}
