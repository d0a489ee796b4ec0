//! The tags of a page, found as the HTML tokenizer finds them (WHATWG HTML, 13.2.5).
//!
//! It looks at text only when asked, and decodes nothing.

use memchr::{memchr, memmem};

use crate::lines::offset;
use crate::skim::{Starts, Stretch, brackets, skim};

fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\n' | b'\t' | b'\r' | 0x0C)
}

fn ends_name(byte: u8) -> bool {
    byte <= b'>' && (is_space(byte) || matches!(byte, b'/' | b'>'))
}

/// Splits before the first byte that `stops`.
#[inline]
fn until(text: &[u8], stops: impl Fn(u8) -> bool) -> (&[u8], &[u8]) {
    text.split_at(text.iter().position(|&byte| stops(byte)).unwrap_or(text.len()))
}

/// `memchr` for a byte that is mostly near: testing a word or two costs less than the call.
#[inline]
fn find_near(byte: u8, text: &[u8]) -> Option<usize> {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    let mut at = 0;
    for word in text.as_chunks::<8>().0.iter().take(3) {
        let differences = u64::from_le_bytes(*word) ^ (ONES * u64::from(byte));
        // The lowest bit that this sets is in the first byte that is zero.
        let zeros = differences.wrapping_sub(ONES) & !differences & (ONES << 7);
        if zeros != 0 {
            return Some(at + zeros.trailing_zeros() as usize / 8);
        }
        at += 8;
    }
    memchr(byte, &text[at..]).map(|further| at + further)
}

/// A start or end tag.
pub(crate) struct Tag<'a> {
    /// As written.
    pub(crate) name: &'a [u8],
    pub(crate) is_end: bool,
    /// The attributes that are asked for most are noted in passing.
    pub(crate) href: Option<&'a [u8]>,
    pub(crate) rel: Option<&'a [u8]>,
    pub(crate) attributes: &'a [u8],
}

impl<'a> Tag<'a> {
    /// The name in lower case, to match on. One too long to be of interest comes back empty.
    #[inline]
    pub(crate) fn lower_name<'b>(&self, buffer: &'b mut [u8; 16]) -> &'b [u8] {
        let lower = buffer.get_mut(..self.name.len()).unwrap_or_default();
        lower.iter_mut().zip(self.name).for_each(|(to, from)| *to = from.to_ascii_lowercase());
        lower
    }

    /// False only if it has none.
    pub(crate) fn has_attributes(&self) -> bool {
        self.attributes != b">"
    }

    pub(crate) fn closes_itself(&self) -> bool {
        // In `<svg id=a/>` the slash is part of the value.
        let mut attributes = Attributes(self.attributes);
        let mut rest = self.attributes;
        while attributes.next().is_some() {
            rest = attributes.0;
        }
        rest.ends_with(b"/>")
    }

    /// The value as written. Of two attributes with one name, the first counts.
    pub(crate) fn get(&self, name: &str) -> Option<&'a [u8]> {
        let mut attributes = Attributes(self.attributes);
        attributes
            .find(|(found, _)| found.eq_ignore_ascii_case(name.as_bytes()))
            .map(|(_, value)| value)
    }

    /// An attribute as written, with its name and its quotes.
    pub(crate) fn whole(&self, name: &str) -> Option<&'a [u8]> {
        let mut attributes = Attributes(self.attributes);
        let (name, _) = attributes.find(|(it, _)| it.eq_ignore_ascii_case(name.as_bytes()))?;
        let end = self.attributes.len() - attributes.0.len();
        self.attributes.get(offset(self.attributes, name)..end)
    }
}

/// Stops at the `>` that ends the tag, or at the end of the page.
struct Attributes<'a>(&'a [u8]);

impl<'a> Iterator for Attributes<'a> {
    type Item = (&'a [u8], &'a [u8]);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        self.0 = until(self.0, |byte| !is_space(byte) && byte != b'/').1;
        let (_, after_first) = self.0.split_first().filter(|(first, _)| **first != b'>')?;
        let (tail, rest) = until(after_first, |byte| byte == b'=' || ends_name(byte));
        let name = &self.0[..=tail.len()];
        let [b'=', rest @ ..] = until(rest, |byte| !is_space(byte)).1 else {
            self.0 = rest;
            // Even an empty value has its place in the page.
            return Some((name, &rest[..0]));
        };
        let value;
        (value, self.0) = match until(rest, |byte| !is_space(byte)).1 {
            [quote @ (b'"' | b'\''), rest @ ..] => match find_near(*quote, rest) {
                Some(end) => (&rest[..end], &rest[end + 1..]),
                None => (rest, &[][..]),
            },
            bare => until(bare, |byte| is_space(byte) || byte == b'>'),
        };
        Some((name, value))
    }
}

pub(crate) struct Scanner<'a> {
    rest: &'a [u8],
    /// While at least this much is left, skimming would only raise the same doubt again.
    doubted: usize,
}

impl<'a> Scanner<'a> {
    pub(crate) fn new(page: &'a [u8]) -> Self {
        Self { rest: page, doubted: usize::MAX }
    }

    /// Passes over end tags, and start tags that give no link and change no state, where it can.
    pub(crate) fn skip_dull_tags(&mut self) {
        if self.rest.len() < self.doubted {
            match skim(self.rest) {
                Stretch::Dull(length) => self.rest = &self.rest[length..],
                Stretch::Doubtful(length) => self.doubted = self.rest.len() - length,
            }
        }
    }

    /// Passes over the tags that come next without reading them, and gives the text after each to
    /// `take`, with the start of that tag's name, while that returns true. It stops before a tag with one of the `starts`, and where `<`
    /// and `>` do not take turns. So it errs only in a quoted value that has a `>` and then a `<`.
    #[inline]
    pub(crate) fn skim_text(
        &mut self,
        starts: &Starts,
        mut take: impl FnMut([u8; 2], &[u8]) -> bool,
    ) {
        let page = self.rest;
        let mut places = brackets(page).skip(1);
        while let [b'<', first, second, third, ..] = *self.rest
            && (first.is_ascii_alphabetic() | (first == b'/')) & !starts.has(first, second)
            && let (Some(close), Some(open)) = (places.next(), places.next())
            && let ([b'>', text @ ..], rest @ [b'<', ..]) = (&page[close..open], &page[open..])
        {
            self.rest = rest;
            if !take(if first == b'/' { [second, third] } else { [first, second] }, text) {
                break;
            }
        }
    }

    /// Takes the text of an element in which `<` opens no tag, up to its end tag.
    pub(crate) fn raw_text(&mut self, name: &[u8]) -> &'a [u8] {
        let text = self.rest;
        let names = |at| {
            let after = text.get(at + name.len());
            after.is_some_and(|&byte| ends_name(byte))
                && text[at..at + name.len()].eq_ignore_ascii_case(name)
        };
        // In a script, `<!--` and then `<script` hide the next end tag, until `-->`.
        let mut commented = false;
        let mut nested = false;
        let end = memchr::memchr2_iter(b'<', b'>', text).find(|&at| {
            match &text[at..] {
                [b'<', b'/', ..] if names(at + 2) => return !std::mem::take(&mut nested),
                [b'<', b'!', b'-', b'-', ..] => commented = name == b"script",
                [b'<', ..] => nested |= commented && names(at + 1),
                _ if text[..at].ends_with(b"--") => (commented, nested) = (false, false),
                _ => {}
            }
            false
        });
        let inner;
        (inner, self.rest) = text.split_at(end.unwrap_or(text.len()));
        inner
    }

    /// The CDATA section or else the text that comes next, without taking it. The flag is true for
    /// a section, which has no entities.
    pub(crate) fn text_ahead(&self) -> (&'a [u8], bool) {
        let (text, rest) = until(self.rest, |byte| byte == b'<');
        match rest.strip_prefix(b"<![CDATA[") {
            Some(data) => (&data[..memmem::find(data, b"]]>").unwrap_or(data.len())], true),
            None => (text, false),
        }
    }

    fn skip_past(&mut self, end: &[u8]) {
        self.rest = memmem::find(self.rest, end).map_or(&[], |at| &self.rest[at + end.len()..]);
    }

    /// `rest` starts at the two dashes, which may also be those that close it, as in `<!-->`.
    fn skip_comment(&mut self) {
        let text = self.rest;
        let closes = |&at: &usize| text[..at].ends_with(b"--") || text[2..at].ends_with(b"--!");
        self.rest = memchr::memchr_iter(b'>', text).find(closes).map_or(&[], |at| &text[at + 1..]);
    }

    #[inline(always)]
    fn tag(&mut self, is_end: bool) -> Option<Tag<'a>> {
        let (name, rest) = until(&self.rest[usize::from(is_end)..], ends_name);
        let mut attributes = Attributes(rest);
        let mut href = None;
        let mut rel = None;
        while !attributes.0.starts_with(b">")
            && let Some((name, value)) = attributes.next()
        {
            href = href.or(name.eq_ignore_ascii_case(b"href").then_some(value));
            rel = rel.or(name.eq_ignore_ascii_case(b"rel").then_some(value));
        }
        // A tag that the page does not finish is no tag.
        let [b'>', after @ ..] = attributes.0 else {
            self.rest = &[];
            return None;
        };
        self.rest = after;
        Some(Tag { name, is_end, href, rel, attributes: &rest[..rest.len() - after.len()] })
    }

    /// `foreign` is true within SVG, MathML and XHTML, which have CDATA sections.
    #[inline]
    pub(crate) fn next_tag(&mut self, foreign: bool) -> Option<Tag<'a>> {
        loop {
            let at = find_near(b'<', self.rest)?;
            self.rest = &self.rest[at + 1..];
            match self.rest {
                [b'a'..=b'z' | b'A'..=b'Z', ..] => return self.tag(false),
                [b'/', b'a'..=b'z' | b'A'..=b'Z', ..] => return self.tag(true),
                _ => self.skip_non_tag(foreign),
            }
        }
    }

    /// Takes a piece of the text that stands before the next tag.
    pub(crate) fn next_text(&mut self, foreign: bool) -> Option<&'a [u8]> {
        loop {
            match self.rest {
                [] => return None,
                [b'<', b'/', first, ..] | [b'<', first, ..] if first.is_ascii_alphabetic() => {
                    return None;
                }
                [b'<', b'!' | b'?' | b'/', ..] => {
                    self.rest = &self.rest[1..];
                    self.skip_non_tag(foreign);
                }
                [_, after @ ..] => {
                    let text;
                    let length = 1 + memchr(b'<', after).unwrap_or(after.len());
                    (text, self.rest) = self.rest.split_at(length);
                    return Some(text);
                }
            }
        }
    }

    /// After a `<` that opens no tag, passes over the comment or the like that it may open.
    #[inline(always)]
    fn skip_non_tag(&mut self, foreign: bool) {
        match self.rest {
            [b'!', b'-', b'-', ..] => {
                self.rest = &self.rest[1..];
                self.skip_comment();
            }
            cdata if foreign && cdata.starts_with(b"![CDATA[") => self.skip_past(b"]]>"),
            [b'!' | b'?' | b'/', ..] => self.skip_past(b">"),
            _ => {}
        }
    }
}
