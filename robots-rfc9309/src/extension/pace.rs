//! `Crawl-delay`, `Request-rate` and `Visit-time`.

use std::fmt;
use std::num::NonZeroU32;
use std::time::Duration;

/// Digits with at most one decimal point or comma. A huge number saturates.
fn seconds(number: &str, unit: f64) -> Option<Duration> {
    if !number.bytes().all(|byte| byte.is_ascii_digit() || matches!(byte, b'.' | b',')) {
        return None;
    }
    let number: f64 = number.replace(',', ".").parse().ok()?;
    Some(Duration::try_from_secs_f64(number * unit).unwrap_or(Duration::MAX))
}

pub(crate) fn parse_delay(value: &[u8]) -> Option<Duration> {
    seconds(str::from_utf8(value).ok()?, 1.0)
}

/// A `Request-rate` record, such as `10/1m` or `1/5 1300-1659`: so many requests in so much time.
///
/// The unit is `s` (the default), `m`, `h` or `d`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct RequestRate {
    requests: NonZeroU32,
    period: Duration,
    during: Option<VisitTime>,
}

impl RequestRate {
    /// How many requests are allowed in a [`period`](Self::period).
    pub fn requests(self) -> u32 {
        self.requests.get()
    }

    /// The time in which they are allowed.
    pub fn period(self) -> Duration {
        self.period
    }

    /// The time between evenly spread requests.
    pub fn interval(self) -> Duration {
        self.period / self.requests.get()
    }

    /// The time of day to which the site limits this rate, if it does.
    pub fn during(self) -> Option<VisitTime> {
        self.during
    }

    pub(crate) fn parse(value: &[u8]) -> Option<Self> {
        let (requests, rest) = str::from_utf8(value).ok()?.split_once('/')?;
        let rest = rest.trim_start();
        let (period, during) = rest.split_once([' ', '\t']).unwrap_or((rest, ""));
        let number = period.trim_end_matches(char::is_alphabetic);
        let unit = match period[number.len()..].to_ascii_lowercase().as_str() {
            "" | "s" => 1.0,
            "m" => 60.0,
            "h" => 3600.0,
            "d" => 86_400.0,
            _ => return None,
        };
        Some(Self {
            requests: requests.trim_end().parse().ok()?,
            period: seconds(number, unit)?,
            during: match during.trim() {
                "" => None,
                window => Some(VisitTime::parse(window.as_bytes())?),
            },
        })
    }
}

/// A `Visit-time` record, such as `0600-0845`: a time of day, in UTC. It may span midnight.
///
/// It displays as `06:00-08:45`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct VisitTime {
    start: (u8, u8),
    end: (u8, u8),
}

impl VisitTime {
    /// The hour and minute at which it starts.
    pub fn start(self) -> (u8, u8) {
        self.start
    }

    /// Its last hour and minute.
    pub fn end(self) -> (u8, u8) {
        self.end
    }

    /// Whether a time of day, in UTC, is within it.
    pub fn contains(self, hour: u8, minute: u8) -> bool {
        let from = (hour, minute) >= self.start;
        let until = (hour, minute) <= self.end;
        if self.start <= self.end { from && until } else { from || until }
    }

    pub(crate) fn parse(value: &[u8]) -> Option<Self> {
        let time = |text: &str| -> Option<(u8, u8)> {
            let digits = text.trim().replacen(':', "", 1);
            let number: u16 = digits.parse().ok().filter(|_| (3..=4).contains(&digits.len()))?;
            (number <= 2400 && number % 100 < 60)
                .then_some(((number / 100) as u8, (number % 100) as u8))
        };
        let text = str::from_utf8(value).ok()?;
        let (start, end) = text.trim_end_matches("UTC").split_once('-')?;
        Some(Self { start: time(start)?, end: time(end)? })
    }
}

impl fmt::Display for VisitTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:02}:{:02}-{:02}:{:02}", self.start.0, self.start.1, self.end.0, self.end.1)
    }
}
