//! What each fetcher does in its own way, blocking or on tokio.

use std::io;
use std::time::Duration;

use bytes::Bytes;
use http::response::Parts;

use crate::{Error, Request, Response};

/// Is told the head of an answer, before the body is read.
pub(crate) type Heard<'a> = &'a (dyn Fn(&Parts) + Sync);

pub(crate) trait Io {
    /// `is_retry` says that it is the wait before a retry, and not for the host's turn.
    async fn sleep(&self, time: Duration, is_retry: bool);

    async fn exchange(
        &self,
        request: &Request,
        heard: Heard<'_>,
        writer: &mut impl Writer,
    ) -> Result<Response, Error>;

    /// Runs work that blocks.
    async fn offload<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T;

    /// Takes one of the places for requests in flight, unless it has one.
    async fn take_slot(&mut self) {}

    fn free_slot(&mut self) {}

    /// The job is no longer first in line for its host.
    fn left_line(&mut self) {}
}

/// A body as it arrives.
pub(crate) trait Wire {
    async fn chunk(&mut self) -> Result<Option<Bytes>, Error>;
}

/// The user's writer, blocking or async.
pub(crate) trait Writer {
    async fn write(&mut self, bytes: &[u8]) -> io::Result<()>;

    async fn flush(&mut self) -> io::Result<()>;
}

/// For the jobs that have no writer.
pub(crate) struct NoWriter;

impl Writer for NoWriter {
    async fn write(&mut self, _: &[u8]) -> io::Result<()> {
        Ok(())
    }

    async fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
