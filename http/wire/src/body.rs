//! The body of an answer, for a caller that blocks.

use std::io::{self, Read};

use bytes::{Buf, Bytes};

/// A body as it was sent: without its chunking, but still in its content encoding.
#[derive(Default, derive_more::Debug)]
#[debug("Body")]
pub struct Body {
    whole: Bytes,
    reader: Option<(Box<dyn Read>, Vec<u8>)>,
}

impl Body {
    /// A body that is read as it arrives. The reader must fail if the body is cut short.
    pub fn from_reader(reader: impl Read + 'static) -> Self {
        Self { whole: Bytes::new(), reader: Some((Box::new(reader), vec![0; 32 << 10])) }
    }

    /// The next piece, or `None` at the end.
    ///
    /// # Errors
    /// Those of its reader.
    pub fn chunk(&mut self) -> io::Result<Option<Bytes>> {
        let chunk = match &mut self.reader {
            None => std::mem::take(&mut self.whole),
            Some((reader, buffer)) => loop {
                match reader.read(buffer) {
                    Ok(length) => {
                        break Bytes::copy_from_slice(&buffer[..length.min(buffer.len())]);
                    }
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                    Err(error) => return Err(error),
                }
            },
        };
        Ok(Some(chunk).filter(|chunk| !chunk.is_empty()))
    }
}

/// For a transport that wraps another, and looks at its bodies.
impl Read for Body {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match &mut self.reader {
            Some((reader, _)) => reader.read(buffer),
            None => (&mut self.whole).reader().read(buffer),
        }
    }
}

impl<T: Into<Bytes>> From<T> for Body {
    fn from(whole: T) -> Self {
        Self { whole: whole.into(), reader: None }
    }
}
