//! The time-out of an exchange.

use std::pin::pin;
use std::sync::Mutex;
use std::time::Duration;

use tokio::time::{Instant, timeout};

use crate::Error;
use crate::net::{Allowance, lock};

/// A time-out that moves on by the time for which the process was frozen.
#[derive(Debug)]
pub struct Deadline {
    start: Instant,
    allowance: Mutex<Allowance>,
}

impl Deadline {
    /// Starts it now.
    pub fn after(timeout: Duration) -> Self {
        Self { start: Instant::now(), allowance: Mutex::new(Allowance::new(timeout)) }
    }

    /// Gives up on `work` if it still has to wait at the deadline.
    ///
    /// # Errors
    /// If it gives up.
    pub async fn keep<T>(&self, work: impl Future<Output = T>) -> Result<T, Error> {
        let mut work = pin!(work);
        loop {
            // Work that is ready is taken even if no time is left.
            let step = self.check();
            if let Ok(done) = timeout(*step.as_ref().unwrap_or(&Duration::ZERO), &mut work).await {
                return Ok(done);
            }
            step?;
        }
    }

    /// How long one may wait before checking again.
    ///
    /// # Errors
    /// If the time is up.
    pub fn check(&self) -> Result<Duration, Error> {
        lock(&self.allowance).next_step(self.start.elapsed())
    }
}
