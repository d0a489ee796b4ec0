//! From a reference to a whole URL.

use std::borrow::Cow;

use encoding_rs::{EncoderResult, Encoding, UTF_8};
use url::{Position, Url};

use crate::encoding::Lazy;

pub(crate) struct Base<'a> {
    pub(crate) url: &'a Url,
    /// The page's encoding. Resolving asks for it only for a query that is not ASCII.
    pub(crate) encoding: &'a Lazy<'a>,
    /// The URL without fragment and credentials, if it is http or https.
    clean: Option<Cow<'a, Url>>,
    /// Where in `clean` the path starts, and where its last segment does.
    path: (usize, usize),
}

impl<'a> Base<'a> {
    pub(crate) fn new(url: &'a Url, encoding: &'a Lazy<'a>) -> Self {
        let is_clean = matches!(url.scheme(), "http" | "https")
            && url.fragment().is_none()
            && !url.authority().contains('@');
        let clean =
            if is_clean { Some(Cow::Borrowed(url)) } else { cleaned(url.clone()).map(Cow::Owned) };
        let path = clean.as_ref().map(|url| {
            let start = url[..Position::BeforePath].len();
            (start, start + url.path().rfind('/').map_or(0, |at| at + 1))
        });
        Self { url, encoding, clean, path: path.unwrap_or_default() }
    }

    pub(crate) fn resolve(&self, reference: &str) -> Option<String> {
        let mut url = String::new();
        self.resolve_into(&mut url, reference).map(|()| url)
    }

    /// Replaces `url`, whose memory serves again.
    pub(crate) fn resolve_into(&self, url: &mut String, reference: &str) -> Option<()> {
        match self.join_plain(reference) {
            Some(parts) => {
                url.clear();
                url.reserve(parts[0].len() + parts[1].len());
                url.extend(parts);
            }
            None => *url = cleaned(self.join(reference)?)?.into(),
        }
        Some(())
    }

    /// `Url::join`, with the query in the page's encoding.
    pub(crate) fn join(&self, reference: &str) -> Option<Url> {
        let legacy = (!reference.is_ascii() && reference.contains('?'))
            .then(|| self.encoding.get().output_encoding())
            .filter(|encoding| *encoding != UTF_8);
        let options = Url::options().base_url(Some(self.url));
        let Some(legacy) = legacy else { return options.parse(reference).ok() };
        options.encoding_override(Some(&|query| encode(query, legacy).into())).parse(reference).ok()
    }

    /// Most references are paths that need no escaping and have dot segments only at the start.
    /// Those are joined as text, which is several times as fast as parsing them.
    fn join_plain<'r>(&'r self, reference: &'r str) -> Option<[&'r str; 2]> {
        let base = self.clean.as_ref()?.as_str();
        let (root, mut folder) = self.path;
        let mut rest = reference;
        while let Some(after) = rest.strip_prefix("../") {
            if folder > root + 1 {
                let parent = base[..folder - 1].rfind('/')? + 1;
                // The parser has rules of its own for empty segments and those like `C:`.
                if folder - parent <= 3 {
                    return None;
                }
                folder = parent;
            }
            rest = after;
        }
        let mut previous = b'/';
        let stop = rest.bytes().position(|byte| {
            let starts_segment = std::mem::replace(&mut previous, byte) == b'/';
            !PLAIN[usize::from(byte)] || byte == b'.' && starts_segment
        });
        let (path, after) = rest.split_at(stop.unwrap_or(rest.len()));
        if !(after.is_empty() || after.starts_with('#')) {
            return None;
        }
        let start = match (path.as_bytes(), rest.len() < reference.len()) {
            ([b'/', b'/', ..], _) | ([b'/', ..], true) => return None,
            ([b'/', ..], false) => &base[..root],
            ([], false) => base,
            _ => &base[..folder],
        };
        Some([start, path])
    }
}

/// The bytes that stand for themselves in any path.
const PLAIN: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte: u8 = 0;
    while byte < 128 {
        table[byte as usize] =
            byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'.' | b'/' | b'~');
        byte += 1;
    }
    table
};

fn cleaned(mut url: Url) -> Option<Url> {
    if !matches!(url.scheme(), "http" | "https") {
        return None;
    }
    url.set_fragment(None);
    if !url.username().is_empty() || url.password().is_some() {
        url.set_password(None).and_then(|()| url.set_username("")).ok()?;
    }
    Some(url)
}

/// A character that the encoding lacks becomes an escaped numeric reference (WHATWG URL, 1.3).
fn encode(mut query: &str, encoding: &'static Encoding) -> Vec<u8> {
    let mut encoder = encoding.new_encoder();
    let mut bytes = Vec::<u8>::new();
    let mut buffer = [0_u8; 256];
    loop {
        let (result, read, written) =
            encoder.encode_from_utf8_without_replacement(query, &mut buffer, true);
        bytes.extend_from_slice(&buffer[..written]);
        query = &query[read..];
        match result {
            EncoderResult::InputEmpty => return bytes,
            EncoderResult::OutputFull => {}
            EncoderResult::Unmappable(c) => {
                bytes.extend(format!("%26%23{}%3B", u32::from(c)).bytes())
            }
        }
    }
}
