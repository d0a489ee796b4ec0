//! The time-out, which covers a whole exchange: the head, the body, and the user's writer.

use std::io;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::poll_immediate;
use tokio::time::{Instant, timeout_at};

use crate::driver::{Wire, Writer};
use crate::{AsyncBody, Error};

#[derive(Clone, Copy)]
pub(super) struct Deadline {
    at: Instant,
    timeout: Duration,
}

impl Deadline {
    pub(super) fn after(timeout: Duration) -> Self {
        Self { at: Instant::now() + timeout, timeout }
    }

    /// Gives up on `work` if it still has to wait at the deadline.
    pub(super) async fn keep<T>(self, work: impl Future<Output = T>) -> Result<T, Error> {
        timeout_at(self.at, work).await.map_err(|_| Error::timeout(self.timeout))
    }
}

/// A body or a writer under a deadline.
pub(super) struct Timed<T> {
    pub(super) inner: T,
    pub(super) deadline: Deadline,
}

impl Wire for Timed<AsyncBody> {
    async fn chunk(&mut self) -> Result<Option<Bytes>, Error> {
        // Most chunks are there already, and need no timer. Asking again loses nothing.
        let chunk = match poll_immediate(self.inner.chunk()).await {
            Some(chunk) => chunk?,
            None => self.deadline.keep(self.inner.chunk()).await??,
        };
        match chunk {
            // The timer fires only for a body that makes it wait.
            Some(_) if Instant::now() > self.deadline.at => {
                Err(Error::timeout(self.deadline.timeout))
            }
            chunk => Ok(chunk),
        }
    }
}

/// A writer that is stuck is the user's fault, so its error is not the site's time-out.
impl<W: Writer> Writer for Timed<&mut W> {
    async fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        timeout_at(self.deadline.at, self.inner.write(bytes)).await?
    }

    async fn flush(&mut self) -> io::Result<()> {
        timeout_at(self.deadline.at, self.inner.flush()).await?
    }
}
