//! The headers in which a site states how many more requests it will take.

use std::cmp::Reverse;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::date;

const LONGEST_RESET: Duration = Duration::from_secs(24 * 3600);
/// As Unix times both are in 2001, and as a wait the lesser is 31 years.
const FIRST_UNIX_SECONDS: Duration = Duration::from_secs(1_000_000_000);
const FIRST_UNIX_MILLISECONDS: Duration = Duration::from_secs(1_000_000_000_000);

/// The prefixes of the headers that come in pairs.
const PREFIXES: [&str; 3] = ["ratelimit-", "x-ratelimit-", "x-rate-limit-"];
const SUFFIXES: [&str; 3] = ["remaining", "reset", "reset-after"];

/// How many more requests a site will take, and when that number is renewed.
///
/// ```
/// use retry_policy::Quota;
/// use std::time::{Duration, SystemTime};
///
/// let headers = [("RateLimit", r#""day";r=950;t=40000, "burst";r=0;t=5"#)];
/// let quota = Quota::parse(headers, SystemTime::now()).unwrap();
/// assert_eq!((quota.remaining(), quota.reset()), (0, Duration::from_secs(5)));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Quota {
    remaining: u64,
    reset: Duration,
}

impl Quota {
    /// The tightest quota that an answer's headers state: the one with the least remaining, and of
    /// those the one with the latest reset. A quota without a reset does not count.
    ///
    /// | Headers, in any case | Example |
    /// |---|---|
    /// | `RateLimit` | `"default";r=0;t=5` or `limit=5, remaining=0, reset=3` |
    /// | `RateLimit-Remaining` and `RateLimit-Reset` | `0` and `3` |
    /// | the same after `X-`, also spelt `X-Rate-Limit-` | `0` and `1798279200` |
    /// | any of those with `-Reset-After`, which goes before `-Reset` | `0` and `1.5` |
    ///
    /// A reset is seconds, a Unix time in seconds or milliseconds, or an HTTP or RFC 3339 date. A
    /// time counts from the `Date` header if that is among `headers`, and else from `now`.
    pub fn parse<'a>(
        headers: impl IntoIterator<Item = (&'a str, &'a str)>,
        now: SystemTime,
    ) -> Option<Self> {
        let mut date = None;
        let mut fields = Vec::new();
        let mut pairs: [[Vec<&str>; SUFFIXES.len()]; PREFIXES.len()] = Default::default();
        for (name, value) in headers {
            if name.eq_ignore_ascii_case("date") {
                date = date.or_else(|| date::parse(value));
            } else if name.eq_ignore_ascii_case("ratelimit") {
                fields.push(value);
            } else if let Some((prefix, suffix)) = name_parts(name) {
                pairs[prefix][suffix].push(value);
            }
        }
        let from = date.unwrap_or_else(|| now.duration_since(UNIX_EPOCH).unwrap_or_default());

        let mut quotas = structured(&fields, from);
        for [remaining, reset, reset_after] in pairs {
            let counts: Vec<_> = remaining.into_iter().flat_map(items).map(count).collect();
            let after = paired(&counts, &resets(&reset_after, from));
            quotas.extend(if after.is_empty() {
                paired(&counts, &resets(&reset, from))
            } else {
                after
            });
        }
        quotas.into_iter().min_by_key(|quota| (quota.remaining, Reverse(quota.reset)))
    }

    /// Whether a header of this name can state a quota. If an answer has none, there is no need to
    /// call [`parse`](Self::parse). `Date` is not one of them.
    pub fn is_header(name: &str) -> bool {
        // This is asked of every header, and most are ruled out by their first letter.
        name.starts_with(['r', 'x', 'R', 'X'])
            && (name.eq_ignore_ascii_case("ratelimit") || name_parts(name).is_some())
    }

    /// How many more requests the site will take before the reset.
    pub fn remaining(&self) -> u64 {
        self.remaining
    }

    /// How long after the answer the quota is renewed: zero if that is past, and at most a day.
    pub fn reset(&self) -> Duration {
        self.reset
    }

    fn new(remaining: Option<u64>, reset: Option<Duration>) -> Option<Self> {
        Some(Self { remaining: remaining?, reset: reset?.min(LONGEST_RESET) })
    }
}

/// The places of a name's two parts in [`PREFIXES`] and [`SUFFIXES`].
fn name_parts(name: &str) -> Option<(usize, usize)> {
    PREFIXES.iter().enumerate().find_map(|(place, prefix)| {
        let (_, rest) = name
            .split_at_checked(prefix.len())
            .filter(|(start, _)| start.eq_ignore_ascii_case(prefix))?;
        Some((place, SUFFIXES.iter().position(|suffix| suffix.eq_ignore_ascii_case(rest))?))
    })
}

/// The quotas in the lines of `RateLimit`. A parser of structured fields (RFC 9651) must drop the
/// whole field for one slip, such as a space before a semicolon, and the site's wish with it.
fn structured(lines: &[&str], from: Duration) -> Vec<Quota> {
    let mut quotas = Vec::new();
    let (mut counts, mut resets) = (Vec::new(), Vec::new());
    for member in lines.iter().flat_map(|line| split_unquoted(line, ',')) {
        let (mut remaining, mut time) = (None, None);
        for (key, value) in split_unquoted(member, ';').filter_map(|part| part.split_once('=')) {
            let value = value.trim().trim_matches('"');
            match key.trim().to_ascii_lowercase().as_str() {
                "r" => remaining = count(value),
                "t" => time = reset(value, from),
                // The earlier form is a dictionary, so one quota is spread over several members.
                "remaining" => counts.push(count(value)),
                "reset" => resets.push(reset(value, from)),
                _ => {}
            }
        }
        quotas.extend(Quota::new(remaining, time));
    }
    quotas.extend(paired(&counts, &resets));
    quotas
}

/// Splits at each `separator` that is not inside a quoted string.
fn split_unquoted(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let (mut quoted, mut escaped) = (false, false);
    text.split(move |character| {
        if !std::mem::take(&mut escaped) {
            escaped = quoted && character == '\\';
            quoted ^= character == '"';
        }
        !quoted && character == separator
    })
}

/// Matches counts with resets by their order. If their numbers differ, nothing says which belong
/// together, so each count gets the latest reset.
fn paired(counts: &[Option<u64>], resets: &[Option<Duration>]) -> Vec<Quota> {
    let latest = resets.iter().copied().max().flatten();
    let reset = |place: usize| if counts.len() == resets.len() { resets[place] } else { latest };
    counts
        .iter()
        .enumerate()
        .filter_map(|(place, count)| Quota::new(*count, reset(place)))
        .collect()
}

/// The members of a list, without their parameters.
fn items(line: &str) -> impl Iterator<Item = &str> {
    line.split(',').map(|item| item.split_once(';').map_or(item, |(value, _)| value).trim())
}

fn resets(lines: &[&str], from: Duration) -> Vec<Option<Duration>> {
    // An HTTP date has a comma of its own.
    let of_line = |line: &&str| match reset(line.trim(), from) {
        None => items(line).map(|item| reset(item, from)).collect(),
        whole => vec![whole],
    };
    lines.iter().flat_map(of_line).collect()
}

/// Part of a request is none.
fn count(text: &str) -> Option<u64> {
    number(text).map(|number| number.as_secs())
}

fn reset(text: &str, from: Duration) -> Option<Duration> {
    let time = match number(text) {
        Some(number) if number < FIRST_UNIX_SECONDS => return Some(number),
        Some(number) if number < FIRST_UNIX_MILLISECONDS => number,
        Some(number) => number / 1000,
        None => date::parse(text).or_else(|| date::parse_rfc3339(text))?,
    };
    Some(time.saturating_sub(from))
}

/// A decimal number, as seconds. A float would lose the fraction of a Unix time.
fn number(text: &str) -> Option<Duration> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let mut digits = whole.bytes().chain(fraction.bytes()).peekable();
    if digits.peek().is_none() || !digits.all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let seconds = if whole.is_empty() { 0 } else { whole.parse().unwrap_or(u64::MAX) };
    Some(Duration::new(seconds, format!("{fraction:0<9.9}").parse().ok()?))
}
