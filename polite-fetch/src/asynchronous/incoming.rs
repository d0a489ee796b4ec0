//! An answer that is read first and decoded later, for a driver that bounds its own memory.

use std::fmt;
use std::time::Duration;

use bytes::Bytes;
use http::response::Parts;

use super::deadline::{Deadline, Timed};
use super::transport::AsyncBody;
use crate::decode::codings;
use crate::driver::{Io, NoWriter, Wire, Writer, bytes_needed, reads_nothing, receive};
use crate::net::Turn;
use crate::{Error, Request, Response};

/// An answer whose head has come, from [`AsyncFetcher::begin`](crate::AsyncFetcher::begin).
///
/// Keep its [chunks](Self::chunk) wherever there is room, and then [decode](Self::decode) them.
/// The time-out covers only the chunks, so the decoding can wait for memory at no cost to the site.
#[doc(hidden)]
pub struct Incoming<'a> {
    pub(super) request: &'a Request,
    pub(super) head: Parts,
    time_to_head: Duration,
    body: AsyncBody,
    deadline: Deadline,
    /// Its share of the descriptors, until the body has ended.
    turn: Option<Turn>,
    read: u64,
    has_ended: bool,
    /// What cut the body short.
    error: Option<Error>,
}

impl<'a> Incoming<'a> {
    pub(super) fn new(
        request: &'a Request,
        head: Parts,
        time_to_head: Duration,
        body: AsyncBody,
        deadline: Deadline,
    ) -> Self {
        Self {
            request,
            head,
            time_to_head,
            body,
            deadline,
            turn: None,
            read: 0,
            has_ended: false,
            error: None,
        }
    }

    pub(super) fn holding(self, turn: Turn) -> Self {
        Self { turn: Some(turn), ..self }
    }

    /// The next piece of the body, still in its content encoding. `None` once the body has ended,
    /// has failed, or is over its limit. [`decode`](Self::decode) says which.
    ///
    /// # Cancel safety
    /// Dropping the future loses no piece.
    pub async fn chunk(&mut self) -> Option<Bytes> {
        if self.has_ended {
            return None;
        }
        let mut body = Timed { inner: &mut self.body, deadline: &self.deadline };
        let is_wanted = self.read > 0 || !reads_nothing(self.request, &self.head);
        let chunk = if is_wanted { body.chunk().await } else { Ok(None) };
        let chunk = chunk.unwrap_or_else(|error| {
            self.error = Some(error);
            None
        });
        self.read += chunk.as_ref().map_or(0, |chunk| chunk.len() as u64);
        self.has_ended = chunk.is_none() || self.read > bytes_needed(self.request, &self.head);
        if self.has_ended {
            // The connection must not stay open while the caller waits for memory.
            self.body = AsyncBody::default();
            self.turn = None;
        }
        chunk
    }

    /// Reads the rest straight into the answer, as the fetcher itself does.
    pub(super) async fn receive<I: Io>(
        mut self,
        writer: &mut impl Writer,
    ) -> Result<Response, Error> {
        let mut writer = Timed { inner: writer, deadline: &self.deadline };
        let body = Timed { inner: &mut self.body, deadline: &self.deadline };
        let response = receive::<I>(self.request, self.head, body, &mut writer).await?;
        Ok(response.with_time_to_head(self.time_to_head))
    }

    /// Decodes `raw` under the limit of `request`, which stands in for its own.
    pub(super) async fn replay<I: Io>(
        &mut self,
        request: &Request,
        head: Parts,
        raw: Bytes,
    ) -> Result<Response, Error> {
        let body = Replay(Some(raw), self.error.clone());
        let response = receive::<I>(request, head, body, &mut NoWriter).await?;
        Ok(response.with_time_to_head(self.time_to_head))
    }

    /// The most bytes that [`decode`](Self::decode) may need beside the chunks: none for a body
    /// without a content encoding, and otherwise the request's limit.
    pub fn max_decoded(&self) -> u64 {
        let is_encoded = codings(&self.head.headers).is_ok_and(|codings| !codings.is_empty());
        if is_encoded { self.request.max_body } else { 0 }
    }
}

impl fmt::Debug for Incoming<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Incoming").field("status", &self.head.status).finish_non_exhaustive()
    }
}

/// A body that has been read already, and then the error that ended it, if one did.
struct Replay(Option<Bytes>, Option<Error>);

impl Wire for Replay {
    async fn chunk(&mut self) -> Result<Option<Bytes>, Error> {
        match self.0.take() {
            None => self.1.take().map_or(Ok(None), Err),
            whole => Ok(whole),
        }
    }
}
