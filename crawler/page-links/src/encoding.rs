//! A page's encoding: its byte-order mark, else the header, else a meta tag, else a guess.

use std::cell::OnceCell;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};

/// The `charset` in a media type.
pub(crate) fn charset(content_type: &[u8]) -> Option<&'static Encoding> {
    let value = (0..content_type.len()).find_map(|at| {
        let (word, rest) = content_type[at..].split_at_checked(7)?;
        word.eq_ignore_ascii_case(b"charset").then(|| rest.trim_ascii_start().strip_prefix(b"="))?
    })?;
    let mut labels = value.split(|byte| matches!(byte, b'"' | b'\'' | b';' | b',' | b' '));
    Encoding::for_label_no_replacement(labels.find(|label| !label.is_empty())?)
}

/// The encoding in `<?xml version="1.0" encoding="..."?>`.
pub(crate) fn xml_declaration(body: &[u8]) -> Option<&'static Encoding> {
    let rest = body.trim_ascii_start().strip_prefix(b"<?xml")?;
    let rest = &rest[..memchr::memchr(b'>', rest)?];
    let mut parts = rest[memchr::memmem::find(rest, b"encoding")?..].split(|b| b"\"'".contains(b));
    Encoding::for_label_no_replacement(parts.nth(1)?).map(Encoding::output_encoding)
}

/// Guesses only when some text needs it: most links and titles are ASCII.
pub(crate) struct Lazy<'a> {
    page: &'a [u8],
    encoding: OnceCell<&'static Encoding>,
    is_transcoded: bool,
}

impl<'a> Lazy<'a> {
    pub(crate) fn new(page: &'a [u8], declared: Option<&'static Encoding>) -> Self {
        let encoding = declared.map(OnceCell::from).unwrap_or_default();
        Self { page, encoding, is_transcoded: false }
    }

    /// For a page that is UTF-8 by now. Its queries still take the `original` encoding.
    pub(crate) fn transcoded(original: &'static Encoding) -> Self {
        Self { page: &[], encoding: original.into(), is_transcoded: true }
    }

    pub(crate) fn get(&self) -> &'static Encoding {
        self.encoding.get_or_init(|| {
            if str::from_utf8(self.page).is_ok() {
                return UTF_8;
            }
            let start = Encoding::ascii_valid_up_to(self.page).saturating_sub(16);
            let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
            detector.feed(&self.page[start..self.page.len().min(start + (64 << 10))], false);
            detector.guess(None, Utf8Detection::Allow)
        })
    }

    pub(crate) fn decode<'t>(&self, text: &'t [u8]) -> std::borrow::Cow<'t, str> {
        let encoding = if self.is_transcoded || text.is_ascii() { UTF_8 } else { self.get() };
        encoding.decode_without_bom_handling(text).0
    }
}
