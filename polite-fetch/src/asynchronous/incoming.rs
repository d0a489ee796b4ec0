//! An answer that is read first and decoded later, for a driver that bounds its own memory.

use std::time::Duration;

use bytes::Bytes;
use http::response::Parts;
use scrapekit_wire::{Deadline, DescriptorPermit};

use super::fetcher::Tokio;
use super::timed::Timed;
use super::transport::AsyncBody;
use crate::driver::{Heard, NoWriter, Wire, Writer, bytes_needed, reads_nothing, receive};
use crate::protocol::pause_in;
use crate::{Error, ErrorKind, Request, Response, Timestamp};

/// An answer whose head has come, from [`AsyncFetcher::send`](crate::AsyncFetcher::send).
///
/// [Read](Self::read) it whole, or keep its [chunks](Self::chunk) wherever there is room and
/// [decode](Self::decode) them later. The time-out covers only the chunks, so the decoding can wait
/// for memory at no cost to the site.
#[derive(derive_more::Debug)]
#[debug("Incoming({})", head.status)]
pub struct Incoming<'a> {
    request: &'a Request,
    head: Parts,
    time_to_head: Duration,
    body: AsyncBody,
    deadline: Deadline,
    /// Its share of the descriptors, until the body has ended.
    pub(super) descriptor: Option<DescriptorPermit>,
    read: u64,
    has_ended: bool,
    /// What cut the body short.
    error: Option<Error>,
}

impl<'a> Incoming<'a> {
    pub(super) fn new(
        request: &'a Request,
        answer: http::Response<AsyncBody>,
        time_to_head: Duration,
        deadline: Deadline,
    ) -> Self {
        let (head, body) = answer.into_parts();
        Self {
            request,
            head,
            time_to_head,
            body,
            deadline,
            descriptor: None,
            read: 0,
            has_ended: false,
            error: None,
        }
    }

    /// For how long the head pauses its host. [Pause](crate::protocol::Host::pause) the host at once,
    /// if others may be sent to it while the body arrives.
    pub fn pause(&self, now: Timestamp) -> Option<Duration> {
        pause_in(self.head.status, &self.head.headers, || now).map(|(time, _)| time)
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
            self.descriptor = None;
        }
        chunk
    }

    /// Reads the whole answer, in place of any call to [`chunk`](Self::chunk).
    ///
    /// # Errors
    /// If the body fails, cannot be decoded or is too large.
    pub async fn read(self) -> Result<Response, Error> {
        self.receive(&|_| {}, &mut NoWriter).await
    }

    pub(super) async fn receive(
        mut self,
        heard: Heard<'_>,
        writer: &mut impl Writer,
    ) -> Result<Response, Error> {
        heard(&self.head);
        let mut writer = Timed { inner: writer, deadline: &self.deadline };
        let body = Timed { inner: &mut self.body, deadline: &self.deadline };
        let response = receive::<Tokio<'_>>(self.request, self.head, body, &mut writer).await?;
        Ok(response.with_time_to_head(self.time_to_head))
    }

    /// Makes the answer from `raw`, which is all the [chunks](Self::chunk) in a row. It is the last
    /// call, since the answer takes the head.
    ///
    /// # Errors
    /// Those of [`read`](Self::read).
    pub async fn decode(&mut self, raw: Bytes) -> Result<Response, Error> {
        let head = std::mem::replace(&mut self.head, http::Response::new(()).into_parts().0);
        self.replay(self.request, head, raw).await
    }

    /// Like [`decode`](Self::decode), but `None` if that may need more than `room` bytes.
    pub async fn decode_within(
        &mut self,
        raw: Bytes,
        room: u64,
    ) -> Option<Result<Response, Error>> {
        if self.max_decoded() <= room {
            return Some(self.decode(raw).await);
        }
        let request = Request { max_body: room, ..self.request.clone() };
        Some(self.replay(&request, self.head.clone(), raw).await).filter(|result| match result {
            // A robots.txt is cut at its limit, without an error.
            Ok(response) => response.size < room,
            Err(error) => error.kind() != ErrorKind::TooLarge,
        })
    }

    /// Decodes `raw` under the limit of `request`, which stands in for its own.
    async fn replay(
        &mut self,
        request: &Request,
        head: Parts,
        raw: Bytes,
    ) -> Result<Response, Error> {
        let body = Replay { whole: Some(raw), error: self.error.clone() };
        let response = receive::<Tokio<'_>>(request, head, body, &mut NoWriter).await?;
        Ok(response.with_time_to_head(self.time_to_head))
    }

    /// The most bytes that [`decode`](Self::decode) may need beside the chunks: none for a body
    /// without a content encoding, and otherwise the request's limit.
    pub fn max_decoded(&self) -> u64 {
        if scrapekit_body::is_encoded(&self.head.headers) { self.request.max_body } else { 0 }
    }
}

/// A body that has been read already, and then the error that ended it, if one did.
struct Replay {
    whole: Option<Bytes>,
    error: Option<Error>,
}

impl Wire for Replay {
    async fn chunk(&mut self) -> Result<Option<Bytes>, Error> {
        match self.whole.take() {
            None => self.error.take().map_or(Ok(None), Err),
            whole => Ok(whole),
        }
    }
}
