//! What the async fetcher asks of an HTTP client.

use std::pin::Pin;

use bytes::Bytes;
use futures_util::{Stream, StreamExt, TryStreamExt, stream::BoxStream};

use crate::{Error, Request};

/// The future of an [`AsyncTransport`].
pub type Sending<'a> =
    Pin<Box<dyn Future<Output = Result<http::Response<AsyncBody>, Error>> + Send + 'a>>;

/// Sends one [`Request`] and resolves when the head of the answer is there.
///
/// It [checks](Request::check_address) each address before it connects. The fetcher keeps the
/// time-out, by dropping the future or the body. A closure from a `Request` to a future is a
/// transport.
pub trait AsyncTransport: Send + Sync {
    /// Sends the request. The kind of an error decides whether it is retried.
    fn send<'a>(&'a self, request: &'a Request) -> Sending<'a>;
}

impl<F, Answer> AsyncTransport for F
where
    F: Fn(Request) -> Answer + Send + Sync,
    Answer: Future<Output = Result<http::Response<AsyncBody>, Error>> + Send + 'static,
{
    fn send<'a>(&'a self, request: &'a Request) -> Sending<'a> {
        Box::pin(self(request.clone()))
    }
}

impl AsyncTransport for crate::HyperTransport {
    fn send<'a>(&'a self, request: &'a Request) -> Sending<'a> {
        Box::pin(async {
            let response = self.exchange(&request.wire).await?;
            Ok(response.map(|body| AsyncBody::from_stream(body.err_into())))
        })
    }
}

/// A body as it was sent: without its chunking, but still in its content encoding.
#[derive(Default, derive_more::Debug)]
#[debug("AsyncBody")]
pub struct AsyncBody {
    whole: Option<Bytes>,
    stream: Option<BoxStream<'static, Result<Bytes, Error>>>,
}

impl AsyncBody {
    /// A body that is read as it arrives. The stream must fail if the body is cut short.
    pub fn from_stream(stream: impl Stream<Item = Result<Bytes, Error>> + Send + 'static) -> Self {
        Self { whole: None, stream: Some(stream.boxed()) }
    }

    pub(super) async fn chunk(&mut self) -> Result<Option<Bytes>, Error> {
        match &mut self.stream {
            Some(stream) => stream.next().await.transpose(),
            None => Ok(self.whole.take().filter(|whole| !whole.is_empty())),
        }
    }
}

impl<T: Into<Bytes>> From<T> for AsyncBody {
    fn from(whole: T) -> Self {
        Self { whole: Some(whole.into()), stream: None }
    }
}
