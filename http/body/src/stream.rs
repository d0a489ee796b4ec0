//! One coding, on its library.

use brotli_decompressor::reader::StandardAlloc;
use brotli_decompressor::{BrotliDecompressStream, BrotliResult, BrotliState};
use flate2::{Decompress, FlushDecompress, Status};
use zstd::stream::raw::{self as zstd_raw, DParameter, Operation};

use super::coding::{Coding, undecodable};
use crate::Error;

const GZIP_START: u8 = 0x1F;
/// HTTP allows zstd a window of 8 MiB (RFC 9659).
const ZSTD_WINDOW_LOG: u32 = 23;

type Brotli = BrotliState<StandardAlloc, StandardAlloc, StandardAlloc>;

enum Library {
    Flate(Decompress),
    Brotli(Box<Brotli>),
    Zstd(zstd_raw::Decoder<'static>),
}

pub(super) struct Stream {
    coding: Coding,
    /// Set by the first byte.
    library: Option<Library>,
    ended: bool,
}

impl Stream {
    pub(super) fn new(coding: Coding) -> Self {
        Self { coding, library: None, ended: false }
    }

    /// Decodes from the front of `input` into `output`, and returns the length written.
    /// Call it until that is 0.
    pub(super) fn decode(&mut self, input: &mut &[u8], output: &mut [u8]) -> Result<usize, Error> {
        loop {
            if self.ended {
                match (self.coding, input.first()) {
                    // Another member or frame follows.
                    (Coding::Gzip, Some(&GZIP_START)) => self.library = None,
                    (Coding::Zstd, Some(0x28 | 0x50..=0x5F)) => {}
                    // Anything else after the end is padding.
                    _ => {
                        *input = &[];
                        return Ok(0);
                    }
                }
            }
            let library = match (&mut self.library, input.first()) {
                (Some(library), _) => library,
                (none, Some(&first)) => none.insert(Library::new(self.coding, first)?),
                (None, None) => return Ok(0),
            };
            let (read, written, ended) = library.step(input, output)?;
            *input = &input[read..];
            self.ended = ended;
            if written > 0 || read == 0 && !ended {
                return Ok(written);
            }
        }
    }

    /// Whether it may end here. Many servers never finish a gzip stream, so browsers take what
    /// there is, and so do we if the body `is_whole`.
    pub(super) fn may_end(&self, is_whole: bool) -> bool {
        match &self.library {
            Some(Library::Flate(flate)) => self.ended || is_whole && flate.total_out() > 0,
            Some(_) => self.ended,
            None => true,
        }
    }
}

impl Library {
    fn new(coding: Coding, first: u8) -> Result<Self, Error> {
        Ok(match (coding, first) {
            // Servers mix up gzip and zlib, and leave zlib's header out. The first byte tells.
            (Coding::Gzip | Coding::Deflate, _) if first & 0x0F == 8 => {
                Self::Flate(Decompress::new(true))
            }
            (Coding::Gzip, _) | (Coding::Deflate, GZIP_START) => {
                Self::Flate(Decompress::new_gzip(15))
            }
            (Coding::Deflate, _) => Self::Flate(Decompress::new(false)),
            (Coding::Brotli, _) => {
                let heap = StandardAlloc::default();
                Self::Brotli(Box::new(Brotli::new_strict(heap, heap, heap)))
            }
            (Coding::Zstd, _) => {
                let mut zstd = zstd_raw::Decoder::new().map_err(bad_zstd)?;
                zstd.set_parameter(DParameter::WindowLogMax(ZSTD_WINDOW_LOG)).map_err(bad_zstd)?;
                Self::Zstd(zstd)
            }
        })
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
            Self::Zstd(zstd) => {
                let status = zstd.run_on_buffers(input, output).map_err(bad_zstd)?;
                Ok((status.bytes_read, status.bytes_written, status.remaining == 0))
            }
        }
    }
}

fn bad_zstd(cause: std::io::Error) -> Error {
    undecodable(&format!("zstd: {cause}"))
}
