//! SVG and MathML within a page (WHATWG HTML, 13.2.6.5).
//!
//! There `title`, `style` and `script` are ordinary elements, so a scan must know where they end.

use crate::scan::Tag;

/// How far up an end tag looks for its element. A bound keeps the time linear.
const REACH: usize = 32;

/// The open SVG and MathML elements, and whether each holds HTML.
#[derive(Default)]
pub(crate) struct Foreign<'a>(Vec<(&'a [u8], bool)>);

impl<'a> Foreign<'a> {
    pub(crate) fn is_open(&self) -> bool {
        !self.0.is_empty()
    }

    fn in_html(&self) -> bool {
        self.0.last().is_none_or(|&(_, holds_html)| holds_html)
    }

    fn leave(&mut self) {
        while !self.in_html() {
            self.0.pop();
        }
    }

    /// Takes a start tag with its `name` in lower case, and says whether it is a foreign element's.
    #[inline]
    pub(crate) fn start(&mut self, name: &[u8], tag: &Tag<'a>) -> bool {
        if self.in_html() && !matches!(name, b"svg" | b"math") {
            return false;
        }
        if is_only_html(name, tag) {
            self.leave();
            return false;
        }
        if !tag.closes_itself() {
            let holds_html = matches!(
                name,
                b"foreignobject" | b"desc" | b"title" | b"mi" | b"mo" | b"mn" | b"ms" | b"mtext"
            );
            self.0.push((tag.name, holds_html));
        }
        true
    }

    /// An end tag of no foreign element is taken to close HTML that stands around them.
    #[inline]
    pub(crate) fn end(&mut self, tag: &Tag<'a>) {
        let mut open = self.0.iter().rev().take(REACH);
        match open.position(|(name, _)| name.eq_ignore_ascii_case(tag.name)) {
            Some(above) => self.0.truncate(self.0.len() - above - 1),
            None => self.leave(),
        }
    }
}

#[rustfmt::skip]
fn is_only_html(name: &[u8], tag: &Tag<'_>) -> bool {
    matches!(
        name,
        b"b" | b"big" | b"blockquote" | b"body" | b"br" | b"center" | b"code" | b"dd" | b"div"
        | b"dl" | b"dt" | b"em" | b"embed" | [b'h', b'1'..=b'6'] | b"head" | b"hr" | b"i" | b"img"
        | b"li" | b"listing" | b"menu" | b"meta" | b"nobr" | b"ol" | b"p" | b"pre" | b"ruby" | b"s"
        | b"small" | b"span" | b"strike" | b"strong" | b"sub" | b"sup" | b"table" | b"tt" | b"u"
        | b"ul" | b"var"
    ) || name == b"font" && ["color", "face", "size"].iter().any(|name| tag.get(name).is_some())
}
