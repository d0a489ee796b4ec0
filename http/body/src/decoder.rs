//! All the codings of one body.

use std::io;
use std::ops::Range;

use http::HeaderMap;

use super::coding::{Coding, codings, is_whole};
use super::stream::Stream;
use crate::Error;

const PIECE: usize = 32 << 10;

/// Undoes the content and transfer codings of a body, a bounded piece at a time.
#[derive(derive_more::Debug)]
#[debug("Decoder")]
pub struct Decoder {
    /// The coding that was applied first, and so is undone last.
    stream: Stream,
    outer: Option<Box<Outer>>,
}

/// The codings around a stream, with what they have decoded for it.
struct Outer {
    decoder: Decoder,
    piece: Vec<u8>,
    unread: Range<usize>,
    /// How much more they may decode. The stream might swallow it all, and yield nothing.
    allowance: u64,
}

impl Decoder {
    /// `None` if the body is not encoded. Between two codings it may have up to `limit` bytes.
    ///
    /// # Errors
    /// If it has over five codings, or one that is not supported.
    pub fn new(headers: &HeaderMap, limit: u64) -> Result<Option<Self>, Error> {
        Ok(Self::of(&codings(headers)?, limit))
    }

    fn of(codings: &[Coding], limit: u64) -> Option<Self> {
        let (first, rest) = codings.split_first()?;
        let outer =
            |decoder| Outer { decoder, piece: vec![0; PIECE], unread: 0..0, allowance: limit };
        let outer = Self::of(rest, limit).map(outer).map(Box::new);
        Some(Self { stream: Stream::new(*first), outer })
    }

    /// Decodes from the front of `input` into `output`, and returns the length written.
    /// Call it until that is 0.
    ///
    /// # Errors
    /// If the body is not valid, or is over the limit.
    pub fn decode(&mut self, input: &mut &[u8], output: &mut [u8]) -> Result<usize, Error> {
        let Some(outer) = &mut self.outer else { return self.stream.decode(input, output) };
        loop {
            let mut unread = &outer.piece[outer.unread.clone()];
            let written = self.stream.decode(&mut unread, output)?;
            outer.unread.start = outer.unread.end - unread.len();
            if written > 0 {
                return Ok(written);
            }
            outer.unread = 0..outer.decoder.decode(input, &mut outer.piece)?;
            if outer.unread.is_empty() {
                return Ok(0);
            }
            outer.allowance =
                outer.allowance.checked_sub(outer.unread.end as u64).ok_or(Error::TooLarge)?;
        }
    }

    /// Ends the body.
    ///
    /// # Errors
    /// If it stopped within a coding, unless that is gzip or deflate and the body [`is_whole`].
    pub fn finish(&self, is_whole: bool) -> Result<(), Error> {
        if !self.stream.may_end(is_whole) {
            return Err(Error::CutShort);
        }
        self.outer.as_ref().map_or(Ok(()), |outer| outer.decoder.finish(is_whole))
    }
}

/// Undoes the `Content-Encoding` of a stored body, in constant memory.
///
/// # Errors
/// If the body cannot be decoded, or `output` fails.
pub fn decode(headers: &HeaderMap, mut raw: &[u8], mut output: impl io::Write) -> io::Result<()> {
    let invalid = |error| io::Error::new(io::ErrorKind::InvalidData, error);
    if raw.is_empty() {
        return Ok(());
    }
    let Some(mut decoder) = Decoder::new(headers, u64::MAX).map_err(invalid)? else {
        return output.write_all(raw);
    };
    let is_whole = is_whole(headers, raw.len() as u64);
    let mut piece = vec![0; 2 * PIECE];
    while let length @ 1.. = decoder.decode(&mut raw, &mut piece).map_err(invalid)? {
        output.write_all(&piece[..length])?;
    }
    decoder.finish(is_whole).map_err(invalid)
}
