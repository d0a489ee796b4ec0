//! The value of `--since`.

use std::time::SystemTime;

use jiff::civil::{DateTime, Time};
use jiff::{Span, Timestamp, ZonedDateTime};

const ADVICE: &str = "give a date such as 2026-12-31, a time such as 09:30 or 2026-12-31T09:30Z, or an age such as 1d";

pub(super) fn parse(text: &str) -> Result<SystemTime, &'static str> {
    moment(text.trim(), &ZonedDateTime::now()).and_then(|it| it.try_into().ok()).ok_or(ADVICE)
}

/// Without an offset, it is local time. A time of day is the last one that was.
fn moment(text: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    if let Ok(exact) = text.parse() {
        return Some(exact);
    }
    let local = if let Ok(age) = text.parse::<Span>() {
        now.checked_sub(age.abs())
    } else if let Ok(date) = text.parse::<DateTime>() {
        date.to_zoned_datetime(now.time_zone().clone())
    } else {
        // A bare number would pass for an hour.
        let time: Time = text.parse().ok().filter(|_| text.contains(':'))?;
        let day = if time <= now.time() { now.clone() } else { now.yesterday().ok()? };
        day.with().time(time).build()
    };
    Some(local.ok()?.timestamp())
}

#[cfg(test)]
mod tests {
    #[test]
    fn dates_times_and_ages() {
        let now = "2027-01-10T12:00+02:00[+02:00]".parse().unwrap();
        for (text, wanted) in [
            ("2027-01-02", "2027-01-01T22:00:00Z"),
            ("2027-01-02 09:30", "2027-01-02T07:30:00Z"),
            ("2027-01-02T09:30Z", "2027-01-02T09:30:00Z"),
            ("2027-01-02T09:30:01.5-01:00", "2027-01-02T10:30:01.5Z"),
            ("09:30", "2027-01-10T07:30:00Z"),
            ("13:00", "2027-01-09T11:00:00Z"),
            ("1d", "2027-01-09T10:00:00Z"),
            ("1.5h", "2027-01-10T08:30:00Z"),
            ("30m", "2027-01-10T09:30:00Z"),
            ("1 week ago", "2027-01-03T10:00:00Z"),
        ] {
            assert_eq!(super::moment(text, &now).unwrap().to_string(), wanted, "{text}");
        }
        for text in ["", "12", "soon", "2027-13-01", "99999y"] {
            assert_eq!(super::moment(text, &now), None, "{text}");
        }
    }
}
