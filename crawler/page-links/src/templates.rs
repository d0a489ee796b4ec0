//! The `template` elements of a page. What they hold is shown only once a script has filled it in.

use std::ops::Range;

use crate::scan::Tag;

#[derive(Default)]
pub(crate) struct Templates {
    /// The addresses that the outermost ones cover, in order.
    covered: Vec<Range<usize>>,
    depth: usize,
}

impl Templates {
    /// Takes a start or end tag of one. A declarative shadow root is shown without a script.
    pub(crate) fn take_tag(&mut self, tag: &Tag<'_>) {
        let here = tag.name.as_ptr().addr();
        match (tag.is_end, self.depth) {
            (true, 0) => {}
            (true, _) => {
                self.depth -= 1;
                if let Some(last) = self.covered.last_mut().filter(|_| self.depth == 0) {
                    last.end = here;
                }
            }
            (false, 0) if tag.get("shadowrootmode").is_some() => {}
            (false, depth) => {
                self.covered.extend((depth == 0).then_some(here..usize::MAX));
                self.depth += 1;
            }
        }
    }

    /// Whether a slice of the page lies in one.
    pub(crate) fn hold(&self, part: &[u8]) -> bool {
        let here = part.as_ptr().addr();
        let next = self.covered.partition_point(|range| range.end <= here);
        self.covered.get(next).is_some_and(|range| range.contains(&here))
    }
}
