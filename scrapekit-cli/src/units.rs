//! Times and sizes as people type them.

use std::time::Duration;

/// A number that is neither negative nor exotic, and the unit behind it.
fn split(text: &str) -> Option<(f64, String)> {
    let text = text.trim();
    let unit = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    Some((text[..text.len() - unit.len()].parse().ok()?, unit.trim().to_ascii_lowercase()))
}

pub(crate) fn time(text: &str) -> Result<Duration, &'static str> {
    const ADVICE: &str = "give seconds, such as 0.5, or a number with ms, s, m, h or d";
    let (number, unit) = split(text).ok_or(ADVICE)?;
    let seconds = match unit.as_str() {
        "ms" => number / 1000.0,
        "" | "s" | "sec" => number,
        "m" | "min" => number * 60.0,
        "h" => number * 3600.0,
        "d" => number * 86_400.0,
        _ => return Err(ADVICE),
    };
    let year = Duration::from_secs(366 * 86_400);
    let time = Duration::try_from_secs_f64(seconds).ok();
    time.filter(|time| *time <= year).ok_or("that is more than a year")
}

pub(crate) fn size(text: &str) -> Result<u64, &'static str> {
    const ADVICE: &str = "give bytes, or a number with kB, MB, GB, TB, KiB, MiB, GiB or TiB";
    let (number, unit) = split(text).ok_or(ADVICE)?;
    let (prefix, rest) = unit.split_at_checked(1).unwrap_or((&unit, ""));
    let power = ["k", "m", "g", "t"].iter().position(|known| *known == prefix);
    let factor = match (power, rest) {
        (None, "") if matches!(prefix, "" | "b") => 1.0,
        (Some(power), "b") => 1000_f64.powi(power as i32 + 1),
        (Some(power), "" | "ib") => 1024_f64.powi(power as i32 + 1),
        _ => return Err(ADVICE),
    };
    let bytes = number * factor;
    if bytes <= 2_f64.powi(50) { Ok(bytes as u64) } else { Err("that is more than 1024 TiB") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times() {
        for (text, millis) in [("0.5", 500), ("500ms", 500), ("2 m", 120_000), ("1h", 3_600_000)] {
            assert_eq!(time(text), Ok(Duration::from_millis(millis)));
        }
        assert!(
            ["NaN", "-1", "inf", "1e9", "", "5 years", "999999999"]
                .iter()
                .all(|text| time(text).is_err())
        );
    }

    #[test]
    fn sizes() {
        for (text, bytes) in [("100", 100), ("10MiB", 10 << 20), ("1.5 kB", 1500), ("2G", 2 << 30)]
        {
            assert_eq!(size(text), Ok(bytes));
        }
        assert!(["-1", "MiB", "1é", "1x", "9999TiB"].iter().all(|text| size(text).is_err()));
    }
}
