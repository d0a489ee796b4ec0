//! Places in a text, and their line numbers.

use std::ops::Range;

/// Where `part`, a slice of `whole`, starts.
pub(crate) fn offset(whole: &[u8], part: &[u8]) -> usize {
    part.as_ptr().addr().saturating_sub(whole.as_ptr().addr())
}

/// Where `part`, a slice of `whole`, lies.
pub(crate) fn range(whole: &[u8], part: &[u8]) -> Range<usize> {
    let start = offset(whole, part);
    start..start + part.len()
}

/// Counts on from the place that was last asked for, so places must come in order.
pub(crate) struct Lines<'a> {
    text: &'a [u8],
    counted: usize,
    line: u32,
}

impl<'a> Lines<'a> {
    pub(crate) fn new(text: &'a [u8], first: u32) -> Self {
        Self { text, counted: 0, line: first }
    }

    /// The line on which a slice of the text starts.
    pub(crate) fn of(&mut self, part: &[u8]) -> u32 {
        self.at(offset(self.text, part))
    }

    /// LF, CRLF and CR each end a line.
    pub(crate) fn at(&mut self, offset: usize) -> u32 {
        let Some(stretch) = self.text.get(self.counted..offset) else { return self.line };
        let lone_returns = memchr::memchr_iter(b'\r', stretch)
            .filter(|at| self.text.get(self.counted + at + 1) != Some(&b'\n'));
        let ends = memchr::memchr_iter(b'\n', stretch).count() + lone_returns.count();
        self.line = self.line.saturating_add(ends.try_into().unwrap_or(u32::MAX));
        self.counted = offset;
        self.line
    }
}
