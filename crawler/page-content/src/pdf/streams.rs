//! Measures what a PDF's streams unpack to, since hayro unpacks them without a limit.

use std::io::{self, Read};
use std::time::Instant;

use flate2::bufread::DeflateDecoder;
use hayro_interpret::hayro_syntax::object::{FromBytes, Name, Object, Stream};
use hayro_interpret::hayro_syntax::{Filter, Pdf};
use memchr::memmem;

use crate::error::Error;

/// For one stream that is no image, and for all those of one page.
const MAX_STREAM: u64 = 64 << 20;
/// For all streams of a file together.
const MAX_TOTAL: u64 = 1 << 30;

pub(super) struct Budget {
    left: u64,
    deadline: Instant,
}

impl Budget {
    pub(super) fn new(deadline: Instant) -> Self {
        Self { left: MAX_TOTAL, deadline }
    }

    /// The streams that hold the table of objects and the objects, which loading unpacks.
    pub(super) fn check_file(mut self, file: &[u8]) -> Result<(), Error> {
        for at in [b"/XRef".as_slice(), b"/ObjStm"]
            .into_iter()
            .flat_map(|name| memmem::find_iter(file, name))
        {
            let near = &file[at..file.len().min(at + 4096)];
            let Some(start) = memmem::find(near, b"stream") else { continue };
            let mut data = self.inflate(file[at + start + "stream".len()..].trim_ascii_start());
            while let Ok(inner) = &data
                && has_zlib_header(inner)
            {
                data = self.inflate(inner);
            }
            too_complex(data)?;
        }
        Ok(())
    }

    /// A stream that is only damaged may be one that no text needs.
    pub(super) fn check_objects(mut self, pdf: &Pdf) -> Result<(), Error> {
        for stream in pdf.objects().into_iter().filter_map(Object::into_stream) {
            let is_image = stream.dict().get::<Name<'_>>(b"Subtype").as_deref() == Some(b"Image");
            if is_image && stream.filters()[..] == [Filter::FlateDecode] {
                too_complex(self.inflate_into(&stream.raw_data(), MAX_TOTAL, &mut io::sink()))?;
            } else if !is_image {
                too_complex(self.unpacked_size(&stream))?;
            }
        }
        Ok(())
    }

    pub(super) fn check_page(&mut self, contents: &[Stream<'_>]) -> Result<(), Error> {
        let add = |sum, stream| {
            Some(sum + self.unpacked_size(stream)?)
                .filter(|sum| *sum <= MAX_STREAM)
                .ok_or(Error::TooComplex)
        };
        contents.iter().try_fold(0, add).map(drop)
    }

    fn unpacked_size(&mut self, stream: &Stream<'_>) -> Result<u64, Error> {
        let mut data = stream.raw_data();
        for filter in stream.filters() {
            // The name of a filter, and how many bytes it can make of one.
            let (name, growth) = match filter {
                Filter::FlateDecode => {
                    data = self.inflate(&data)?.into();
                    continue;
                }
                Filter::AsciiHexDecode => ("ASCIIHexDecode", 1),
                Filter::Ascii85Decode => ("ASCII85Decode", 4),
                Filter::RunLengthDecode => ("RunLengthDecode", 64),
                Filter::LzwDecode => ("LZWDecode", 2048),
                _ => break,
            };
            if data.len() as u64 * growth > self.left {
                return Err(Error::TooComplex);
            }
            let head = format!("<</Filter/{name}/Length {}>>stream\n", data.len());
            let alone = [head.as_bytes(), &data, b"\nendstream"].concat();
            let decoded = Stream::from_bytes(&alone).and_then(|stream| stream.decoded().ok());
            data = decoded.ok_or(Error::Damaged)?.into_owned().into();
            self.spend(data.len() as u64, MAX_STREAM)?;
        }
        self.spend(0, 0).map(|()| data.len() as u64)
    }

    fn inflate(&mut self, data: &[u8]) -> Result<Vec<u8>, Error> {
        let mut inflated = Vec::new();
        self.inflate_into(data, MAX_STREAM, &mut inflated).map(|()| inflated)
    }

    /// As readers of PDFs do, it needs neither zlib's header nor its checksum.
    fn inflate_into(
        &mut self,
        data: &[u8],
        most: u64,
        out: &mut impl io::Write,
    ) -> Result<(), Error> {
        let mut decoder =
            DeflateDecoder::new(if has_zlib_header(data) { &data[2..] } else { data });
        let copied = io::copy(&mut decoder.by_ref().take(most.min(self.left) + 1), out);
        self.spend(decoder.total_out(), most)?;
        if copied.is_ok() || data.trim_ascii().is_empty() { Ok(()) } else { Err(Error::Damaged) }
    }

    fn spend(&mut self, bytes: u64, most: u64) -> Result<(), Error> {
        let is_allowed = bytes <= most && Instant::now() < self.deadline;
        self.left = self.left.checked_sub(bytes).filter(|_| is_allowed).ok_or(Error::TooComplex)?;
        Ok(())
    }
}

/// RFC 1950, 2.2.
fn has_zlib_header(data: &[u8]) -> bool {
    matches!(data, [a, b, ..] if a & 15 == 8 && b & 32 == 0 && u16::from_be_bytes([*a, *b]) % 31 == 0)
}

/// Passes on no other error.
fn too_complex<T>(result: Result<T, Error>) -> Result<(), Error> {
    result.err().filter(|error| *error == Error::TooComplex).map_or(Ok(()), Err)
}
