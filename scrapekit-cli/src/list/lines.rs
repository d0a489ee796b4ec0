//! The lines of a text file, in whichever encoding it was saved.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs::{UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::failure::Failure;

/// What is longer is cut here, and is then too long to be a URL.
const MAX_LINE: usize = 1 << 20;

/// Yields each line with its number.
pub(crate) struct Lines {
    reader: BufReader<Box<dyn Read + Send>>,
    number: u64,
    after_cr: bool,
}

impl Lines {
    /// `-` is standard input.
    pub(crate) fn open(path: &Path) -> Result<Self, Failure> {
        let open = || -> io::Result<Self> {
            if path == "-" { Self::new(io::stdin()) } else { Self::new(File::open(path)?) }
        };
        open().map_err(|cause| Failure::unreadable(path, cause))
    }

    pub(super) fn new(source: impl Read + Send + 'static) -> io::Result<Self> {
        let mut source = BufReader::with_capacity(64 << 10, source);
        let utf16 = match source.fill_buf()? {
            [0xFF, 0xFE, ..] | [1..=127, 0, 1..=127, 0, ..] => Some(UTF_16LE),
            [0xFE, 0xFF, ..] | [0, 1..=127, 0, 1..=127, ..] => Some(UTF_16BE),
            [b'P', b'K', 3, 4, ..] | [0xD0, 0xCF, 0x11, 0xE0, ..] | [0x1F, 0x8B, ..] => {
                let why = "it is a workbook or an archive; save it as CSV or plain text";
                return Err(io::Error::other(why));
            }
            _ => None,
        };
        let text: Box<dyn Read + Send> = match utf16 {
            Some(_) => Box::new(DecodeReaderBytesBuilder::new().encoding(utf16).build(source)),
            None => Box::new(source),
        };
        Ok(Self { reader: BufReader::with_capacity(64 << 10, text), number: 0, after_cr: false })
    }

    /// Whether the next line has at least begun to arrive.
    pub(super) fn has_more_at_hand(&self) -> bool {
        !matches!(self.reader.buffer(), [] | [b'\n'])
    }

    fn read(&mut self) -> io::Result<Option<Vec<u8>>> {
        let mut line = Vec::new();
        loop {
            let buffer = self.reader.fill_buf()?;
            if buffer.is_empty() {
                return Ok(Some(line).filter(|line| !line.is_empty()));
            }
            if std::mem::take(&mut self.after_cr) && buffer[0] == b'\n' {
                self.reader.consume(1);
                continue;
            }
            let end = buffer.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
            let length = end.unwrap_or(buffer.len());
            line.extend_from_slice(&buffer[..length.min(MAX_LINE - line.len())]);
            self.after_cr = buffer.get(length) == Some(&b'\r');
            self.reader.consume(length + usize::from(end.is_some()));
            if end.is_some() {
                return Ok(Some(line));
            }
        }
    }
}

impl Iterator for Lines {
    type Item = io::Result<(u64, String)>;

    fn next(&mut self) -> Option<Self::Item> {
        let line = self.read().transpose()?;
        self.number += 1;
        Some(line.map(|line| {
            let mut text = String::from_utf8(line)
                .unwrap_or_else(|error| WINDOWS_1252.decode(error.as_bytes()).0.into_owned());
            // Byte-order marks, also from files joined together, and what pasting leaves behind.
            text.retain(|c| {
                !matches!(c, '\u{FEFF}' | '\u{200B}' | '\u{200E}' | '\u{200F}' | '\u{1A}')
            });
            (self.number, text)
        }))
    }
}
