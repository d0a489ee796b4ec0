//! The time-out, which covers a whole exchange: the head, the body, and the user's writer.

use std::io;
use std::pin::pin;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::poll_immediate;
use tokio::time::{Instant, timeout};

use crate::driver::{Wire, Writer};
use crate::net::Allowance;
use crate::{AsyncBody, Error};

/// It moves on by the time for which the process was frozen.
pub(super) struct Deadline {
    start: Instant,
    allowance: Mutex<Allowance>,
}

impl Deadline {
    pub(super) fn after(timeout: Duration) -> Self {
        Self { start: Instant::now(), allowance: Mutex::new(Allowance::new(timeout)) }
    }

    /// Gives up on `work` if it still has to wait at the deadline.
    pub(super) async fn keep<T>(&self, work: impl Future<Output = T>) -> Result<T, Error> {
        let mut work = pin!(work);
        loop {
            // Work that is ready is taken even if no time is left.
            let step = self.next_step();
            if let Ok(done) = timeout(*step.as_ref().unwrap_or(&Duration::ZERO), &mut work).await {
                return Ok(done);
            }
            step?;
        }
    }

    fn next_step(&self) -> Result<Duration, Error> {
        let mut allowance = self.allowance.lock().unwrap_or_else(PoisonError::into_inner);
        allowance.next_step(self.start.elapsed())
    }
}

/// A body or a writer under a deadline.
pub(super) struct Timed<'a, T> {
    pub(super) inner: T,
    pub(super) deadline: &'a Deadline,
}

impl Wire for Timed<'_, &mut AsyncBody> {
    async fn chunk(&mut self) -> Result<Option<Bytes>, Error> {
        // Most chunks are there already, and need no timer. Asking again loses nothing.
        let chunk = match poll_immediate(self.inner.chunk()).await {
            Some(chunk) => chunk?,
            None => self.deadline.keep(self.inner.chunk()).await??,
        };
        // The timer fires only for a body that makes it wait.
        if chunk.is_some() {
            self.deadline.next_step()?;
        }
        Ok(chunk)
    }
}

/// A writer that is stuck is the user's fault, so its error is not the site's time-out.
impl<W: Writer> Writer for Timed<'_, &mut W> {
    async fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.deadline.keep(self.inner.write(bytes)).await.map_err(io::Error::other)?
    }

    async fn flush(&mut self) -> io::Result<()> {
        self.deadline.keep(self.inner.flush()).await.map_err(io::Error::other)?
    }
}
