//! From the bytes of a file to the text that is read.

use std::borrow::Cow;

/// How much of a file is read: 4 MiB. The line that is cut there is dropped.
///
/// A client that limits its download should take a few bytes more, so that the parser can tell a
/// cut file from one that ends there.
pub const MAX_SIZE: usize = 4 << 20;

const BOM: &[u8] = b"\xEF\xBB\xBF";

/// A file as UTF-8, which may be invalid, without its byte-order mark.
#[derive(Clone, Debug)]
pub(crate) struct Text<'a> {
    pub(crate) bytes: Cow<'a, [u8]>,
    pub(crate) was_utf16: bool,
}

impl<'a> Text<'a> {
    pub(crate) fn decode(file: &'a [u8]) -> Self {
        let cut = file.len() > MAX_SIZE;
        let head = &file[..file.len().min(MAX_SIZE)];
        if let Some(text) = utf16(head) {
            let mut bytes = text.into_bytes();
            if cut {
                bytes.truncate(whole_lines(&bytes).len());
            }
            return Self { bytes: Cow::Owned(bytes), was_utf16: true };
        }
        let text = if cut { whole_lines(&file[..=MAX_SIZE]) } else { head };
        let mark = text.iter().zip(BOM).take_while(|(a, b)| a == b).count();
        Self { bytes: Cow::Borrowed(&text[mark..]), was_utf16: false }
    }
}

fn whole_lines(text: &[u8]) -> &[u8] {
    &text[..memchr::memrchr2(b'\n', b'\r', text).unwrap_or(0)]
}

/// Without a mark, UTF-16 shows in the zero halves of its first two characters.
fn utf16(file: &[u8]) -> Option<String> {
    type Unit = fn([u8; 2]) -> u16;
    let (unit, text): (Unit, &[u8]) = match file {
        [0xFF, 0xFE, rest @ ..] => (u16::from_le_bytes, rest),
        [0xFE, 0xFF, rest @ ..] => (u16::from_be_bytes, rest),
        [1..=255, 0, 1..=255, 0, ..] => (u16::from_le_bytes, file),
        [0, 1..=255, 0, 1..=255, ..] => (u16::from_be_bytes, file),
        _ => return None,
    };
    let units = text.as_chunks::<2>().0.iter().copied().map(unit);
    Some(char::decode_utf16(units).map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER)).collect())
}
