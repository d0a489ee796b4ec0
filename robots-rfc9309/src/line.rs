//! Lines, and the key and value in each.

use crate::stops::Stops;

/// The keys that this crate understands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Key {
    UserAgent,
    Allow,
    Disallow,
    CrawlDelay,
    RequestRate,
    VisitTime,
    Sitemap,
    CleanParam,
    Host,
    ContentSignal,
    ContentUsage,
    License,
    Other,
}

/// Each key's proper spelling comes before its misspellings.
pub(crate) const SPELLINGS: &[(&str, Key)] = &[
    ("Disallow", Key::Disallow),
    ("User-agent", Key::UserAgent),
    ("Allow", Key::Allow),
    ("Sitemap", Key::Sitemap),
    ("Crawl-delay", Key::CrawlDelay),
    ("Request-rate", Key::RequestRate),
    ("Visit-time", Key::VisitTime),
    ("Clean-param", Key::CleanParam),
    ("Host", Key::Host),
    ("Content-Signal", Key::ContentSignal),
    ("Content-Usage", Key::ContentUsage),
    ("License", Key::License),
    ("useragent", Key::UserAgent),
    ("user agent", Key::UserAgent),
    ("user_agent", Key::UserAgent),
    ("dissallow", Key::Disallow),
    ("dissalow", Key::Disallow),
    ("disalow", Key::Disallow),
    ("diasllow", Key::Disallow),
    ("disallaw", Key::Disallow),
    ("site-map", Key::Sitemap),
    ("crawldelay", Key::CrawlDelay),
    ("crawl delay", Key::CrawlDelay),
    ("crawl_delay", Key::CrawlDelay),
];

impl Key {
    pub(crate) fn proper(self) -> Option<&'static str> {
        SPELLINGS.iter().find(|(_, key)| *key == self).map(|(name, _)| *name)
    }

    pub(crate) fn is_rule(self) -> bool {
        matches!(self, Self::Allow | Self::Disallow)
    }
}

/// A line that holds more than a comment.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Line<'a> {
    pub(crate) number: u32,
    /// Without the comment and the surrounding space.
    pub(crate) text: &'a [u8],
    pub(crate) key: Key,
    /// The key as written; empty if the line is no record.
    pub(crate) name: &'a [u8],
    pub(crate) value: &'a [u8],
}

impl<'a> Line<'a> {
    #[inline(always)]
    fn read(number: u32, text: &'a [u8]) -> Self {
        // Nine lines in ten are written just so.
        let usual = |key, start: &[u8]| {
            text.strip_prefix(start).map(|value| (key, &text[..start.len() - 2], value))
        };
        let (key, name, value) = usual(Key::Disallow, b"Disallow: ")
            .or_else(|| usual(Key::UserAgent, b"User-agent: "))
            .or_else(|| usual(Key::Allow, b"Allow: "))
            .or_else(|| usual(Key::Sitemap, b"Sitemap: "))
            .unwrap_or_else(|| split(text));
        Self { number, text, key, name, value: trim_start(value) }
    }

    pub(crate) fn has_colon(&self) -> bool {
        trim_start(&self.text[self.name.len()..]).starts_with(b":")
    }
}

fn split(text: &[u8]) -> (Key, &[u8], &[u8]) {
    let in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_');
    let Some(first) = text.first().filter(in_name).map(u8::to_ascii_lowercase) else {
        return (Key::Other, &[], &[]);
    };
    let known = SPELLINGS.iter().find(|(name, _)| {
        name.as_bytes()[0].to_ascii_lowercase() == first
            && text.get(..name.len()).is_some_and(|head| head.eq_ignore_ascii_case(name.as_bytes()))
    });
    let (key, stem) = known.map_or((Key::Other, 0), |(name, key)| (*key, name.len()));
    let ending = text[stem..].iter().take_while(in_name).count();
    let (name, rest) = text.split_at(stem + ending);
    // "Disallowed" and "Sitemaps" are meant well, but "Hostname" is another word.
    let forgiving = key.is_rule() || matches!(key, Key::UserAgent | Key::Sitemap);
    let key = if ending == 0 || forgiving { key } else { Key::Other };
    match trim_start(rest) {
        [b':', value @ ..] => (key, name, value),
        // Without its colon, a record is a known key and one word. Anything longer is prose.
        word if key != Key::Other
            && (1..rest.len()).contains(&word.len())
            && !word.iter().any(u8::is_ascii_whitespace) =>
        {
            (key, name, word)
        }
        _ => (Key::Other, &[], &[]),
    }
}

#[inline(always)]
fn trim(mut text: &[u8]) -> &[u8] {
    if let [b'!'..=b'~', .., b'!'..=b'~'] = text {
        return text;
    }
    // Web pages served as robots.txt are deeply indented.
    while let Some(rest) = text.strip_prefix(&[b' '; 8]) {
        text = rest;
    }
    trim_end(trim_start(text))
}

#[inline]
fn trim_start(mut text: &[u8]) -> &[u8] {
    while let [b' ' | b'\t' | 0x0B | 0x0C | 0xA0, rest @ ..] | [0xC2, 0xA0, rest @ ..] = text {
        text = rest;
    }
    text
}

/// Latin-1's no-break space is not trimmed here: that byte also ends characters in other encodings.
#[inline]
fn trim_end(mut text: &[u8]) -> &[u8] {
    while let [rest @ .., b' ' | b'\t' | 0x0B | 0x0C] | [rest @ .., 0xC2, 0xA0] = text {
        text = rest;
    }
    text
}

/// Every line as written, without its end: LF, CRLF or CR.
pub(crate) fn raw_lines(mut rest: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        if rest.is_empty() {
            return None;
        }
        let (line, end) = rest.split_at(memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len()));
        rest = after_line_end(end);
        Some(line)
    })
}

#[inline]
fn after_line_end(text: &[u8]) -> &[u8] {
    match text {
        [b'\r', b'\n', rest @ ..] | [_, rest @ ..] => rest,
        [] => text,
    }
}

/// The lines that hold more than a comment.
#[derive(Clone, Debug)]
pub(crate) struct Lines<'a> {
    text: &'a [u8],
    stops: Stops<'a>,
    /// Where the next line starts.
    start: usize,
    number: u32,
}

impl<'a> Lines<'a> {
    pub(crate) fn new(text: &'a [u8]) -> Self {
        Self { text, stops: Stops::new(text), start: 0, number: 0 }
    }

    /// Passes a line, and returns what stands before its comment.
    #[inline(always)]
    fn advance(&mut self) -> &'a [u8] {
        let stop = self.stops.next().unwrap_or(self.text.len());
        let mut end = stop;
        while self.text.get(end) == Some(&b'#') {
            end = self.stops.next().unwrap_or(self.text.len());
        }
        if self.text[end..].starts_with(b"\r\n") {
            self.stops.next();
            end += 1;
        }
        self.number += 1;
        &self.text[std::mem::replace(&mut self.start, end + 1)..stop]
    }
}

impl<'a> Iterator for Lines<'a> {
    type Item = Line<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Line<'a>> {
        while self.start < self.text.len() {
            let text = trim(self.advance());
            if !text.is_empty() {
                return Some(Line::read(self.number, text));
            }
        }
        None
    }
}
