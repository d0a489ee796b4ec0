//! The time that an exchange has left. Time in which this process did not run is not counted.
//!
//! Whoever waits does so in short steps. A step that ends late shows that the process was frozen
//! or starved, and the answer may have been waiting all along.

use std::time::Duration;

use crate::Error;

/// Timers are this late without anything being wrong.
const JITTER: Duration = Duration::from_millis(25);
const SHORTEST_STEP: Duration = Duration::from_millis(100);
const LONGEST_STEP: Duration = Duration::from_secs(1);

/// All its times count from the start of the exchange.
#[derive(Debug)]
pub(crate) struct Allowance {
    timeout: Duration,
    step: Duration,
    end: Duration,
    step_end: Duration,
    /// The last step is repeated only once, so that a process that is always late still gives up.
    repeated: bool,
}

impl Allowance {
    pub(crate) fn new(timeout: Duration) -> Self {
        let step = (timeout / 8).clamp(SHORTEST_STEP, LONGEST_STEP);
        Self { timeout, step, end: timeout, step_end: step.min(timeout), repeated: false }
    }

    /// How long to wait before asking again, or the error if the time is up.
    pub(crate) fn next_step(&mut self, elapsed: Duration) -> Result<Duration, Error> {
        let late = elapsed.saturating_sub(self.step_end);
        if late > JITTER {
            self.end += late;
            if self.end < elapsed + self.step && !self.repeated {
                self.repeated = true;
                self.end = elapsed + self.step;
            }
        }
        if elapsed >= self.end {
            return Err(Error::timeout(self.timeout));
        }
        self.step_end = self.end.min(elapsed + self.step);
        Ok(self.step_end - elapsed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The second at which a time-out of 8 s ends, if step `n` ends `late(n)` seconds late.
    fn end(late: impl Fn(u32) -> u64) -> u64 {
        let mut allowance = Allowance::new(Duration::from_secs(8));
        let mut elapsed = Duration::ZERO;
        for n in 0.. {
            let Ok(step) = allowance.next_step(elapsed) else { break };
            elapsed += step + Duration::from_secs(late(n));
        }
        elapsed.as_secs()
    }

    #[test]
    fn only_the_time_that_the_process_ran_counts() {
        assert_eq!(end(|_| 0), 8);
        assert_eq!(end(|n| if n == 2 { 100 } else { 0 }), 108);
        assert_eq!(end(|n| if n == 7 { 100 } else { 0 }), 109, "frozen in the last step");
        assert_eq!(end(|_| 1), 18, "always late");
    }
}
