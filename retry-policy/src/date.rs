//! HTTP dates (RFC 9110, 5.6.7), and the near misses that servers send.

const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

/// Seconds since the Unix epoch. The three formats differ only in the order and punctuation of
/// their parts, and in each the day comes before the year.
pub(crate) fn parse(text: &str) -> Option<i64> {
    let (text, offset) = split_offset(text.trim());
    let mut month = None;
    let mut time = None;
    let mut numbers = Vec::new();
    let words = text.split([' ', '\t', ',', '-']).filter(|word| !word.is_empty());
    for (place, word) in words.enumerate() {
        let starts = |name: &&str| word.get(..3).is_some_and(|w| w.eq_ignore_ascii_case(name));
        if let Some(number) = digits(word, 4) {
            numbers.push(number);
        } else if word.contains(':') {
            time = Some(time_of_day(word)?);
        } else if let Some(index) = MONTHS.iter().position(starts) {
            month = Some(index as i64 + 1);
        } else if place > 0
            && !["GMT", "UTC", "UT", "Z"].iter().any(|z| z.eq_ignore_ascii_case(word))
        {
            return None;
        }
    }
    let [day @ 1..=31, year] = numbers[..] else { return None };
    let year = match year {
        0..70 => year + 2000,
        70..100 => year + 1900,
        _ => year,
    };
    Some(days_since_epoch(year, month?, day) * 86_400 + time? - offset)
}

fn digits(word: &str, most: usize) -> Option<i64> {
    let plain = word.len() <= most && word.bytes().all(|byte| byte.is_ascii_digit());
    word.parse().ok().filter(|_| plain)
}

/// Splits off a final `+0100` or `-05:00`, as seconds east of UTC.
fn split_offset(text: &str) -> (&str, i64) {
    let split = || -> Option<(&str, i64)> {
        let (before, zone) = text.split_at(text.rfind(['+', '-'])?);
        let number = digits(&zone[1..].replacen(':', "", 1), 4).filter(|_| zone.len() >= 5)?;
        let sign = if zone.starts_with('-') { -1 } else { 1 };
        Some((before, sign * (number / 100 * 3600 + number % 100 * 60)))
    };
    split().unwrap_or((text, 0))
}

fn time_of_day(word: &str) -> Option<i64> {
    let parts: Vec<i64> = word.split(':').map(|part| digits(part, 2)).collect::<Option<_>>()?;
    match parts[..] {
        [hour @ 0..24, minute @ 0..60, second @ 0..=60] => Some(hour * 3600 + minute * 60 + second),
        _ => None,
    }
}

/// Counts years from March, so that the leap day comes last.
fn days_since_epoch(year: i64, month: i64, day: i64) -> i64 {
    let (year, month) = if month < 3 { (year - 1, month + 9) } else { (year, month - 3) };
    let leap_days = year / 4 - year / 100 + year / 400;
    year * 365 + leap_days + (153 * month + 2) / 5 + day - 719_469
}
