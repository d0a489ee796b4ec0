//! Finds the few rules that could match a path, without looking at the others.
//!
//! Each rule is filed in a hash table under one piece of text that every path it matches must
//! hold: its literal *prefix*, or a *gram* of four bytes from behind a star. A check looks up the
//! path's prefixes, at the lengths in use, and its grams. Building and checking are both linear in
//! the text.

use std::ops::ControlFlow;

use crate::pattern::Pattern;

const GRAM: usize = 4;
/// Prefixes are hashed a word of eight bytes at a time, up to this many words.
const WORDS: usize = 32;

/// The start of a chain of rules.
#[derive(Clone, Copy, Debug, Default)]
struct Bucket {
    /// The first rule, counted from 1; 0 if there is none.
    first: u32,
    /// The [`marks`] of its rules. Most lookups find theirs missing, and never touch the chain.
    marks: u16,
    length: u16,
}

/// A rule's place in the chain of its bucket.
#[derive(Clone, Copy, Debug)]
struct Link<T> {
    /// The next rule, counted from 1; 0 ends the chain.
    next: u32,
    /// More bits of the hash, to pass over rules filed under other text.
    tag: u32,
    /// Kept here, so that one read from memory brings both.
    rule: T,
}

/// A list of rules, each a `T`, numbered from 0.
#[derive(Clone, Debug, Default)]
pub(crate) struct Index<T> {
    /// The length is a power of two.
    buckets: Vec<Bucket>,
    links: Vec<Link<T>>,
    /// Bit `b` of entry `w` says that some prefix ends with byte `b` of word `w`.
    lengths: [u8; WORDS],
    has_grams: bool,
}

impl<T: Copy + Default> Index<T> {
    pub(crate) fn with_capacity(rules: usize) -> Self {
        let buckets = if rules == 0 { 0 } else { rules.next_power_of_two() };
        Self {
            buckets: vec![Bucket::default(); buckets],
            links: Vec::with_capacity(rules),
            ..Self::default()
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.links.len()
    }

    #[inline]
    pub(crate) fn get(&self, number: usize) -> T {
        self.links[number].rule
    }

    /// Files the next rule, whose pattern has no wildcards.
    #[inline]
    pub(crate) fn push_literal(&mut self, prefix: &[u8], rule: T) {
        let prefix = &prefix[..prefix.len().min(WORDS * 8)];
        let last = prefix.len().saturating_sub(1);
        self.lengths[last / 8] |= 1 << (last % 8);
        self.file(prefix_hash(prefix), rule);
    }

    /// Files the next rule where the fewest are, so that rules which share text spread out.
    pub(crate) fn push_wildcard(&mut self, pattern: Pattern<'_>, rule: T) {
        let mut pieces = pattern.pieces();
        let prefix = pieces.next().filter(|piece| !piece.is_empty()).unwrap_or(b"/");
        // Most paths start with a very short prefix, so that is the last resort.
        let mut least = match prefix.len() {
            ..GRAM => u32::MAX,
            length => self.depth(prefix_hash(&prefix[..length.min(WORDS * 8)])).into(),
        };
        let mut best = None;
        for hash in pieces.flat_map(gram_hashes) {
            if least == 0 {
                break;
            }
            let depth = self.depth(hash).into();
            if depth < least {
                least = depth;
                best = Some(hash);
            }
        }
        match best {
            Some(hash) => {
                self.has_grams = true;
                self.file(hash, rule);
            }
            None => self.push_literal(prefix, rule),
        }
    }

    /// Calls `visit` with the number of each rule that may match `path`, some more than once.
    #[inline]
    pub(crate) fn candidates(&self, path: &[u8], mut visit: impl FnMut(usize)) {
        // A path that repeats itself walks one chain again and again. Past this much work it is
        // cheaper to try every rule, which bounds the worst case.
        let mut budget = self.links.len() + 16;
        let walk = self.chains(path, |hash, mut next| {
            while let Some(rule) = (next as usize).checked_sub(1) {
                let Some(left) = budget.checked_sub(1) else { return ControlFlow::Break(()) };
                budget = left;
                if self.links[rule].tag == hash as u32 {
                    visit(rule);
                }
                next = self.links[rule].next;
            }
            ControlFlow::Continue(())
        });
        if walk.is_break() {
            (0..self.links.len()).for_each(visit);
        }
    }

    /// Looks up each hash under which a rule that matches `path` could be filed, and calls `walk`
    /// with those that may be in use, and the start of their chain.
    #[inline]
    fn chains(
        &self,
        path: &[u8],
        mut walk: impl FnMut(u64, u32) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let mut state = 0;
        for (chunk, lengths) in path.chunks(8).zip(&self.lengths) {
            let word = word(chunk);
            let mut ends = lengths & (u8::MAX >> (8 - chunk.len()));
            while ends != 0 {
                let hash = mix(state, word & (u64::MAX >> (56 - 8 * ends.trailing_zeros())));
                if let Some(bucket) = self.find(hash) {
                    walk(hash, bucket.first)?;
                }
                ends &= ends - 1;
            }
            state = mix(state, word);
        }
        if self.has_grams {
            for hash in gram_hashes(path) {
                if let Some(bucket) = self.find(hash) {
                    walk(hash, bucket.first)?;
                }
            }
        }
        ControlFlow::Continue(())
    }

    /// The bucket of `hash`, unless its marks show that nothing is filed under it.
    #[inline]
    fn find(&self, hash: u64) -> Option<&Bucket> {
        self.buckets.get(self.place(hash)).filter(|bucket| !bucket.marks & marks(hash) == 0)
    }

    #[inline]
    fn file(&mut self, hash: u64, rule: T) {
        let place = self.place(hash);
        let bucket = &mut self.buckets[place];
        self.links.push(Link { next: bucket.first, tag: hash as u32, rule });
        bucket.first = self.links.len() as u32;
        bucket.marks |= marks(hash);
        bucket.length = bucket.length.saturating_add(1);
    }

    /// How many rules a lookup of `hash` passes.
    #[inline]
    fn depth(&self, hash: u64) -> u16 {
        self.find(hash).map_or(0, |bucket| bucket.length)
    }

    #[inline]
    fn place(&self, hash: u64) -> usize {
        (hash >> 32) as usize & (self.buckets.len() - 1)
    }
}

/// Two bits of sixteen, as in a Bloom filter.
#[inline]
fn marks(hash: u64) -> u16 {
    1 << (hash >> 60) | 1 << (hash >> 56 & 15)
}

#[inline]
fn prefix_hash(prefix: &[u8]) -> u64 {
    prefix.chunks(8).map(word).fold(0, mix)
}

#[inline]
fn gram_hashes(text: &[u8]) -> impl Iterator<Item = u64> {
    text.array_windows::<GRAM>().map(|gram| mix(1 << 63, u32::from_le_bytes(*gram).into()))
}

/// Up to eight bytes, the first lowest, padded with zeros.
#[inline]
fn word(chunk: &[u8]) -> u64 {
    if let (Some(low), Some(high)) = (chunk.first_chunk::<4>(), chunk.last_chunk::<4>()) {
        let high = u64::from(u32::from_le_bytes(*high)) << (8 * (chunk.len() - 4));
        return u64::from(u32::from_le_bytes(*low)) | high;
    }
    chunk.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte))
}

#[inline]
fn mix(state: u64, word: u64) -> u64 {
    let product = u128::from(state ^ word) * 0x9E37_79B9_7F4A_7C15;
    product as u64 ^ (product >> 64) as u64
}
