//! The time-out, which covers a whole exchange: the head, the body, and the user's writer.

use std::io;

use bytes::Bytes;
use futures_util::future::poll_immediate;
use scrapekit_wire::Deadline;

use crate::driver::{Wire, Writer};
use crate::{AsyncBody, Error};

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
            self.deadline.check()?;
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
