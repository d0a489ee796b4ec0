//! What the blocking fetcher asks of an HTTP client.

use std::fmt;
use std::io::{self, Read};

use bytes::Bytes;

use crate::{Error, Request};

/// Sends one [`Request`] and returns when the head of the answer is there.
///
/// It keeps the request's [time-out](Request::timeout), and
/// [checks](Request::check_address) each address before it connects. A closure is a transport:
///
/// ```
/// use polite_fetch::{Body, Fetcher, Request, http};
///
/// let fetcher = Fetcher::builder("mybot/1.0")
///     .transport(|request: &Request| Ok(http::Response::new(Body::from(request.url().to_string()))))
///     .build()?;
/// assert_eq!(fetcher.get("http://a.test/x").response().unwrap().body(), "http://a.test/x");
/// # Ok::<(), polite_fetch::BuildError>(())
/// ```
pub trait Transport: Send + Sync {
    /// Sends the request.
    ///
    /// # Errors
    /// If no head arrives. The error's kind decides whether the request is retried.
    fn send(&self, request: &Request) -> Result<http::Response<Body>, Error>;
}

impl<F: Fn(&Request) -> Result<http::Response<Body>, Error> + Send + Sync> Transport for F {
    fn send(&self, request: &Request) -> Result<http::Response<Body>, Error> {
        self(request)
    }
}

/// A body as it was sent: without its chunking, but still in its content encoding.
#[derive(Default)]
pub struct Body {
    whole: Bytes,
    reader: Option<(Box<dyn Read>, Vec<u8>)>,
}

impl Body {
    /// A body that is read as it arrives. The reader must fail if the body is cut short.
    pub fn from_reader(reader: impl Read + 'static) -> Self {
        Self { whole: Bytes::new(), reader: Some((Box::new(reader), vec![0; 32 << 10])) }
    }

    pub(super) fn chunk(&mut self) -> Result<Option<Bytes>, Error> {
        let chunk = match &mut self.reader {
            None => std::mem::take(&mut self.whole),
            Some((reader, buffer)) => loop {
                match reader.read(buffer) {
                    Ok(length) => {
                        break Bytes::copy_from_slice(&buffer[..length.min(buffer.len())]);
                    }
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                    Err(error) => return Err(error.into()),
                }
            },
        };
        Ok(Some(chunk).filter(|chunk| !chunk.is_empty()))
    }
}

/// For a transport that wraps another, and looks at its bodies.
impl Read for Body {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Some((reader, _)) = &mut self.reader {
            return reader.read(buffer);
        }
        let length = buffer.len().min(self.whole.len());
        buffer[..length].copy_from_slice(&self.whole.split_to(length));
        Ok(length)
    }
}

impl<T: Into<Bytes>> From<T> for Body {
    fn from(whole: T) -> Self {
        Self { whole: whole.into(), reader: None }
    }
}

impl fmt::Debug for Body {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Body").finish_non_exhaustive()
    }
}
