//! What a body is, by its media type or else by its look.

use std::borrow::Cow;
use std::io::Read;

use encoding_rs::UTF_8;
use flate2::read::MultiGzDecoder;

/// How far to look for a sitemap's first element. The first step settles almost every body.
const STEPS: [usize; 3] = [512, 16 << 10, 1 << 20];

/// The type and subtype, unless they are missing or mean "unknown" (WHATWG MIME Sniffing, 7).
pub(crate) fn essence(content_type: &str) -> Option<&str> {
    let essence = content_type.split([';', ',']).next()?.trim();
    let is_token = |part: &str| {
        let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte);
        !part.is_empty() && part.bytes().all(allowed)
    };
    let (kind, subtype) = essence.split_once('/')?;
    let is_unknown = ["unknown/unknown", "application/unknown", "*/*"]
        .iter()
        .any(|name| essence.eq_ignore_ascii_case(name));
    (is_token(kind) && is_token(subtype) && !is_unknown).then_some(essence)
}

/// Which of the forms that a [`Sitemap`](crate::Sitemap) reads a body has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SitemapFormat {
    /// An XML sitemap, or an index of them.
    Xml,
    /// An RSS or Atom feed.
    Feed,
    /// Text whose first line is a URL.
    List,
}

impl SitemapFormat {
    /// Judges a body, gzipped or not, by its start. It looks past up to 1 MiB of comments.
    pub fn of(body: &[u8]) -> Option<Self> {
        for length in STEPS {
            let start = unpacked_start(body, length);
            let text = UTF_8.decode(&start).0;
            let rest = after_prolog(&text);
            let is_whole = start.len() < length;
            let ends_word = |c: char| c.is_whitespace() || c == '>';
            match rest.split_once(ends_word).map(|(word, _)| word) {
                Some(word) => return Self::by_first_word(word, rest),
                None if is_whole => return Self::by_first_word(rest, rest),
                None => {}
            }
        }
        None
    }

    fn by_first_word(word: &str, text: &str) -> Option<Self> {
        let tag = word.strip_prefix('<').map(|tag| tag.trim_end_matches('/'));
        let is_url = |scheme: &str| {
            word.get(..scheme.len()).is_some_and(|start| start.eq_ignore_ascii_case(scheme))
        };
        match tag.and_then(|tag| tag.rsplit(':').next()) {
            Some("urlset" | "sitemapindex") => Some(Self::Xml),
            Some("rss" | "feed" | "RDF") => Some(Self::Feed),
            Some("html" | "HTML") => None,
            None if is_url("http://") || is_url("https://") => Some(Self::List),
            // The script that makes a sitemap may have printed a warning before it.
            _ => {
                let start = &text.as_bytes()[..text.len().min(STEPS[0])];
                let has = |name: &str| memchr::memmem::find(start, name.as_bytes()).is_some();
                (has("<urlset") || has("<sitemapindex")).then_some(Self::Xml)
            }
        }
    }
}

/// Up to `length` bytes of a body that is gzipped once, twice or not at all.
fn unpacked_start(body: &[u8], length: usize) -> Cow<'_, [u8]> {
    const GZIP: &[u8] = &[0x1F, 0x8B];
    if !body.starts_with(GZIP) {
        return body[..body.len().min(length)].into();
    }
    let read = |reader: &mut dyn Read| {
        let mut start = Vec::new();
        // What stands before an error is enough to judge by.
        reader.take(length as u64).read_to_end(&mut start).ok();
        start
    };
    let once = read(&mut MultiGzDecoder::new(body));
    if !once.starts_with(GZIP) {
        return once.into();
    }
    // The inner stream may go on without end and yield nothing.
    let inner = MultiGzDecoder::new(body).take(2 * length as u64 + 1024);
    read(&mut MultiGzDecoder::new(inner)).into()
}

/// Passes over white space, comments, declarations and processing instructions.
fn after_prolog(mut text: &str) -> &str {
    loop {
        text = text.trim_start_matches(is_blank);
        let end = match text.as_bytes() {
            [b'<', b'!', b'-', b'-', ..] => "-->",
            [b'<', b'!' | b'?', ..] => ">",
            _ => return text,
        };
        text = text.split_once(end).map_or("", |(_, rest)| rest);
    }
}

/// Unicode's white space, and the characters of no width that come along when a URL is pasted.
pub(crate) fn is_blank(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{180E}' | '\u{200B}'..='\u{200F}' | '\u{2060}' | '\u{FEFF}')
}
