//! Content encodings, undone a bounded piece at a time.

use brotli_decompressor::reader::StandardAlloc;
use brotli_decompressor::{BrotliDecompressStream, BrotliResult, BrotliState};
use flate2::{Decompress, FlushDecompress, Status};
use http::{HeaderMap, header};

use crate::{Error, ErrorKind};

type Brotli = BrotliState<StandardAlloc, StandardAlloc, StandardAlloc>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Coding {
    Gzip,
    Deflate,
    Brotli,
}

enum Stream {
    Flate(Decompress),
    Brotli(Box<Brotli>),
}

pub(crate) struct Decoder {
    coding: Coding,
    stream: Option<Stream>,
    ended: bool,
}

impl Decoder {
    /// `None` if the body is not encoded.
    pub(crate) fn new(headers: &HeaderMap) -> Result<Option<Self>, Error> {
        let mut found = None;
        let values =
            headers.get_all(header::CONTENT_ENCODING).iter().filter_map(|v| v.to_str().ok());
        for name in values.flat_map(|value| value.split(',')) {
            let coding = match name.trim().to_ascii_lowercase().as_str() {
                "gzip" | "x-gzip" => Coding::Gzip,
                "deflate" => Coding::Deflate,
                "br" => Coding::Brotli,
                "zstd" | "compress" => {
                    return Err(undecodable(&format!("{name} was not asked for")));
                }
                // Servers write "none" or a charset here, and browsers take no notice.
                _ => continue,
            };
            if found.replace(coding).is_some() {
                return Err(undecodable("it is encoded twice"));
            }
        }
        Ok(found.map(|coding| Self { coding, stream: None, ended: false }))
    }

    /// Decodes from the front of `input` into `output`, and returns the length written.
    /// Call it until that is 0.
    pub(crate) fn decode(&mut self, input: &mut &[u8], output: &mut [u8]) -> Result<usize, Error> {
        loop {
            if self.ended {
                // Another gzip member may follow. Anything else after the end is padding.
                if self.coding != Coding::Gzip || input.first() != Some(&0x1F) {
                    *input = &[];
                    return Ok(0);
                }
                self.stream = None;
                self.ended = false;
            }
            let stream = match (&mut self.stream, input.first()) {
                (Some(stream), _) => stream,
                (none, Some(&first)) => none.insert(Stream::new(self.coding, first)),
                (None, None) => return Ok(0),
            };
            let (read, written, ended) = stream.step(input, output)?;
            *input = &input[read..];
            self.ended = ended;
            if written > 0 || read == 0 && !ended {
                return Ok(written);
            }
        }
    }

    /// An empty body is whole; one that stops within its encoding is not.
    pub(crate) fn finish(&self) -> Result<(), Error> {
        if self.ended || self.stream.is_none() {
            return Ok(());
        }
        Err(Error::new(ErrorKind::Connection, "the body is cut short"))
    }
}

impl Stream {
    fn new(coding: Coding, first: u8) -> Self {
        match coding {
            Coding::Gzip => Self::Flate(Decompress::new_gzip(15)),
            // "deflate" means zlib, but some servers leave its header out.
            Coding::Deflate => Self::Flate(Decompress::new(first & 0x0F == 8)),
            Coding::Brotli => {
                let heap = StandardAlloc::default();
                Self::Brotli(Box::new(Brotli::new_strict(heap, heap, heap)))
            }
        }
    }

    /// How much was read and written, and whether the stream has ended.
    fn step(&mut self, input: &[u8], output: &mut [u8]) -> Result<(usize, usize, bool), Error> {
        match self {
            Self::Flate(flate) => {
                let before = (flate.total_in(), flate.total_out());
                let status = flate
                    .decompress(input, output, FlushDecompress::None)
                    .map_err(|cause| undecodable(&cause.to_string()))?;
                let read = flate.total_in() - before.0;
                let written = flate.total_out() - before.1;
                Ok((read as usize, written as usize, status == Status::StreamEnd))
            }
            Self::Brotli(state) => {
                let mut left = input.len();
                let mut room = output.len();
                let mut read = 0;
                let mut written = 0;
                match BrotliDecompressStream(
                    &mut left,
                    &mut read,
                    input,
                    &mut room,
                    &mut written,
                    output,
                    &mut 0,
                    state,
                ) {
                    BrotliResult::ResultFailure => Err(undecodable("it is not valid Brotli")),
                    result => Ok((read, written, matches!(result, BrotliResult::ResultSuccess))),
                }
            }
        }
    }
}

fn undecodable(why: &str) -> Error {
    Error::new(ErrorKind::Protocol, format!("the body cannot be decoded: {why}"))
}

/// Undoes the `Content-Encoding` of a stored body, in constant memory.
///
/// # Errors
/// If the body cannot be decoded, or `output` fails.
pub fn decode_body(
    headers: &HeaderMap,
    mut raw: &[u8],
    mut output: impl std::io::Write,
) -> std::io::Result<()> {
    let invalid = |error| std::io::Error::new(std::io::ErrorKind::InvalidData, error);
    if raw.is_empty() {
        return Ok(());
    }
    let Some(mut decoder) = Decoder::new(headers).map_err(invalid)? else {
        return output.write_all(raw);
    };
    let mut piece = vec![0; 64 << 10];
    while let length @ 1.. = decoder.decode(&mut raw, &mut piece).map_err(invalid)? {
        output.write_all(&piece[..length])?;
    }
    decoder.finish().map_err(invalid)
}
