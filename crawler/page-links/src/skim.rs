//! Passing over the tags that cannot matter, without reading them.
//!
//! A vectorised search finds the next text that looks like the start of a tag that matters. It is
//! one, unless it lies within another tag, and a look back from there mostly rules that out.

use memchr::{memrchr, memrchr2};
use wide::u8x16;

/// What follows the `<` of a comment, a CDATA section, and each tag that the extractor looks for.
#[rustfmt::skip]
const STARTS: [[u8; 2]; 24] = [
    *b"!-", *b"![", *b"a ", *b"a\t", *b"a\n", *b"a\r", *b"a\x0C", *b"a/", *b"a>", *b"ar", *b"ba",
    *b"fr", *b"if", *b"li", *b"ma", *b"me", *b"no", *b"pl", *b"sc", *b"st", *b"sv", *b"te", *b"ti",
    *b"xm",
];

const TABLE: Starts = Starts::new(&STARTS);

/// A set of pairs of bytes. They count modulo 32, which ignores case and lets few others pass.
pub(crate) struct Starts([u32; 32]);

impl Starts {
    pub(crate) const fn new(mut pairs: &[[u8; 2]]) -> Self {
        let mut table = [0; 32];
        while let [[first, second], rest @ ..] = pairs {
            table[*first as usize % 32] |= 1 << (*second % 32);
            pairs = rest;
        }
        Self(table)
    }

    #[inline(always)]
    pub(crate) fn has(&self, first: u8, second: u8) -> bool {
        self.0[usize::from(first % 32)] >> (second % 32) & 1 == 1
    }
}

pub(crate) enum Stretch {
    /// So many bytes hold nothing that matters, and end outside any tag.
    Dull(usize),
    /// So many bytes may end within a tag, and must be read.
    Doubtful(usize),
}

/// Judges the start of `text`, which must lie outside any tag.
pub(crate) fn skim(text: &[u8]) -> Stretch {
    let at = next_start(text);
    if may_end_in_tag(&text[..at]) { Stretch::Doubtful(at) } else { Stretch::Dull(at) }
}

/// Where one of `STARTS` may be, or else where too little is left for a block.
fn next_start(text: &[u8]) -> usize {
    let mut start = 0;
    while let Some(window) = text[start..].first_chunk::<{ 64 + 3 }>() {
        let mut opens = places(b'<', window) & !(places(b'/', window) >> 1);
        while opens != 0 {
            let at = opens.trailing_zeros() as usize;
            let first = window[at + 1] % 32;
            // Only `link` matters, and `li` is far more common.
            let is_item = (first == b'l' % 32) & (window[at + 3] % 32 != b'n' % 32);
            if TABLE.has(first, window[at + 2]) & !is_item {
                return start + at;
            }
            opens &= opens - 1;
        }
        start += 64;
    }
    start
}

/// The places of `<` and `>`, but for those in an incomplete last block.
#[inline(always)]
pub(crate) fn brackets(text: &[u8]) -> impl Iterator<Item = usize> {
    let mut blocks = text.as_chunks::<64>().0.iter().enumerate();
    let (mut start, mut bits) = (0, 0_u64);
    std::iter::from_fn(move || {
        while bits == 0 {
            let (index, block) = blocks.next()?;
            (start, bits) = (index * 64, places(b'<', block) | places(b'>', block));
        }
        let at = start + bits.trailing_zeros() as usize;
        bits &= bits - 1;
        Some(at)
    })
}

/// A bit for each of the first 64 bytes that is `byte`.
#[inline(always)]
fn places<const N: usize>(byte: u8, window: &[u8; N]) -> u64 {
    let equal =
        |lanes: &[u8; 16]| u8x16::from_array(*lanes).simd_eq(u8x16::splat(byte)).to_bitmask();
    window.as_chunks::<16>().0.iter().rfold(0, |bits, lanes| bits << 16 | u64::from(equal(lanes)))
}

/// Without comments and raw text, every `>` ends whatever is open, unless it is in a quoted value.
fn may_end_in_tag(text: &[u8]) -> bool {
    let Some(last) = memrchr2(b'<', b'>', text) else { return false };
    let is_open = |quote| {
        memrchr(quote, &text[..last]).is_some_and(|at| text[..at].trim_ascii_end().ends_with(b"="))
    };
    text[last] == b'<' || is_open(b'"') || is_open(b'\'')
}
