//! A choice of error statuses.

use std::ops::Range;

const ERRORS: Range<u16> = 400..600;

/// It has a bit for each status, so that a policy can be copied.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Statuses {
    bits: [u64; 4],
    /// One was given that is no error.
    pub(crate) has_stray: bool,
}

fn place(status: u16) -> Option<(usize, u64)> {
    let index = ERRORS.contains(&status).then(|| usize::from(status - ERRORS.start))?;
    Some((index / 64, 1 << (index % 64)))
}

impl Statuses {
    pub(crate) fn has(self, status: u16) -> bool {
        place(status).is_some_and(|(word, bit)| self.bits[word] & bit != 0)
    }
}

impl FromIterator<u16> for Statuses {
    fn from_iter<I: IntoIterator<Item = u16>>(statuses: I) -> Self {
        let mut all = Self::default();
        for status in statuses {
            match place(status) {
                Some((word, bit)) => all.bits[word] |= bit,
                None => all.has_stray = true,
            }
        }
        all
    }
}
