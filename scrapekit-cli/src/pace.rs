//! How fast a crawl goes, and how long its queue will take.

use std::collections::VecDeque;
use std::time::Duration;

/// The rate is that of so long a time, or of the last two pages if those took longer.
const WINDOW: Duration = Duration::from_secs(20);

/// The trend of the queue is that of so many moments.
const TREND: usize = 20;

/// The moments, counted from any start, at which a count of pages was seen to grow.
#[derive(Debug, Default)]
pub(crate) struct Rate(VecDeque<(Duration, u64)>);

impl Rate {
    /// Takes the count, and returns the pages a second. `delay` is how long a page may be awaited
    /// before the crawl counts as slowed down.
    pub(crate) fn measure(&mut self, now: Duration, pages: u64, delay: Duration) -> Option<f64> {
        if pages > self.0.back().map_or(0, |(_, pages)| *pages) {
            self.0.push_back((now, pages));
        }
        while self.0.len() > 2 && self.0.front().is_some_and(|(at, _)| *at + WINDOW < now) {
            self.0.pop_front();
        }
        let ((start, first), (end, last)) = (*self.0.front()?, *self.0.back()?);
        let span = end.max(now.saturating_sub(delay)).saturating_sub(start);
        (last > first && !span.is_zero()).then(|| (last - first) as f64 / span.as_secs_f64())
    }
}

/// The pages done and the URLs queued, each time that a page was seen to end.
#[derive(Debug, Default)]
pub(crate) struct Trend(VecDeque<(u64, u64)>);

impl Trend {
    /// Takes the counts, and returns how many pages the queue will take at its present trend. There is
    /// no ground for that while the latest pages bring a new URL for every two of them.
    pub(crate) fn pages_left(&mut self, done: u64, queued: u64) -> Option<u64> {
        if self.0.back().is_none_or(|(before, _)| *before != done) {
            self.0.push_back((done, queued));
        }
        self.0.drain(..self.0.len().saturating_sub(TREND));
        let (done_before, queued_before) = *self.0.front().filter(|_| self.0.len() > TREND / 2)?;
        let (pages, fewer) = (done.checked_sub(done_before)?, queued_before.checked_sub(queued)?);
        (2 * fewer > pages).then(|| queued.saturating_mul(pages.max(fewer)) / fewer)
    }
}

/// The line on the delay that sets the pace, and on the time that the queue will take.
pub(crate) fn line(
    pace: Option<&(String, Duration)>,
    own_delay: Duration,
    pages_left: Option<u64>,
    rate: Option<f64>,
) -> String {
    let delay = match pace {
        Some((host, delay)) if *delay > own_delay => {
            format!("delay {} s for {host}", delay.as_millis() as f64 / 1e3)
        }
        _ => format!("--delay {} s", own_delay.as_secs_f64()),
    };
    let (Some(pages @ 1..), Some(rate)) = (pages_left, rate) else { return delay };
    let left = match (pages as f64 / rate).ceil() as u64 {
        seconds @ ..120 => format!("{seconds} s"),
        seconds @ ..7200 => format!("{} min", seconds / 60),
        seconds @ ..172_800 => format!("{} h", seconds / 3600),
        seconds => format!("{} days", seconds / 86_400),
    };
    format!("{delay}, about {left} left")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_host_gives_a_steady_estimate() {
        let (mut rate, delay) = (Rate::default(), Duration::from_secs(30));
        let mut at = |second| rate.measure(Duration::from_secs(second), second / 30 + 1, delay);
        assert_eq!((at(0), at(29)), (None, None));
        assert!((30..200).all(|second| at(second) == Some(1.0 / 30.0)));
        assert_eq!(
            line(Some(&("a.test".into(), delay)), Duration::from_secs(1), Some(100), at(200)),
            "delay 30 s for a.test, about 50 min left"
        );
    }

    #[test]
    fn only_a_queue_that_shrinks_gives_an_estimate() {
        let after = |pages, queued: fn(u64) -> u64| {
            let mut trend = Trend::default();
            (0..=pages).map(|done| trend.pages_left(done, queued(done))).last().unwrap()
        };
        assert_eq!(after(50, |done| 100 - done), Some(50));
        assert_eq!(after(3, |done| 100 - done), None);
        assert_eq!(after(50, |done| 4 + done % 2), None);
        assert_eq!(after(50, |done| 3 * done), None);
        assert_eq!(after(50, |done| 100 - done / 4), None);
    }
}
