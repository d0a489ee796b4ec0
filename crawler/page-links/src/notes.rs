//! What a scan notes beside the references, for an outline or a rewrite.

use std::ops::Range;

use foldhash::HashMap;

use crate::encoding::Lazy;
use crate::scan::{Scanner, Tag};
use crate::templates::Templates;

/// In characters.
const MAX_TEXT: usize = 200;

#[derive(Default)]
struct Label<'a> {
    /// Its share of [`Notes::pieces`].
    pieces: Range<usize>,
    alt: Option<&'a [u8]>,
}

/// All as written: the encoding may come later in the page.
#[derive(Default)]
pub(crate) struct Notes<'a> {
    pub(crate) anchors: Vec<&'a [u8]>,
    pub(crate) templates: Templates,
    /// Each `href` attribute of a `base`, whole.
    pub(crate) bases: Vec<&'a [u8]>,
    /// Each whole attribute that keeps a browser from loading a local file, after all those of its tag.
    pub(crate) guards: Vec<(&'a [u8], &'a [u8])>,
    /// The text within links. A piece belongs to one link only, which keeps the time linear.
    pieces: Vec<&'a [u8]>,
    /// By the address of the attribute value that holds the reference.
    labels: HashMap<usize, Label<'a>>,
    /// The link whose text is being read.
    open: Option<usize>,
    /// Whether the last tag opened a script or a style. In SVG the scanner does not skip those.
    in_code: bool,
}

impl<'a> Notes<'a> {
    /// Takes the text before the next tag, if it is a link's.
    #[inline(never)]
    pub(crate) fn take_text(&mut self, scanner: &mut Scanner<'a>, foreign: bool) {
        let Some(label) = self.open.and_then(|open| self.labels.get_mut(&open)) else { return };
        if !self.in_code {
            self.pieces.extend(std::iter::from_fn(|| scanner.next_text(foreign)));
        }
        label.pieces.end = self.pieces.len();
    }

    /// `foreign` is true within SVG, MathML and XHTML, where a tag may close itself.
    #[inline(never)]
    pub(crate) fn take_tag(&mut self, tag: &Tag<'a>, foreign: bool) {
        let mut buffer = [0; 16];
        let name = tag.lower_name(&mut buffer);
        self.in_code = matches!(name, b"script" | b"style") && !tag.is_end && !tag.closes_itself();
        if name == b"a" {
            self.open = None;
        }
        if name == b"template" && !(foreign && tag.closes_itself()) {
            self.templates.take_tag(tag);
        }
        if tag.is_end {
            return;
        }
        if let b"link" | b"script" | b"img" | b"audio" | b"video" = name {
            let guards = ["crossorigin", "integrity"].into_iter().filter_map(|it| tag.whole(it));
            self.guards.extend(guards.map(|guard| (tag.attributes, guard)));
        }
        self.anchors.extend(tag.get("id").filter(|id| !id.is_empty()));
        match name {
            b"a" => {
                self.anchors.extend(tag.get("name").filter(|name| !name.is_empty()));
                let target = tag.href.or_else(|| tag.get("xlink:href"));
                if let Some(target) = target.filter(|_| !(foreign && tag.closes_itself())) {
                    let pieces = self.pieces.len()..self.pieces.len();
                    self.labels.insert(address(target), Label { pieces, alt: None });
                    self.open = Some(address(target));
                }
            }
            b"base" => self.bases.extend(tag.whole("href")),
            b"br" if self.open.is_some() => self.pieces.push(b" "),
            b"img" | b"image" | b"area" | b"input" => self.take_image(tag),
            _ => {}
        }
    }

    fn take_image(&mut self, tag: &Tag<'a>) {
        let Some(alt) = tag.get("alt").filter(|alt| !alt.trim_ascii().is_empty()) else { return };
        if let Some(link) = self.open.and_then(|open| self.labels.get_mut(&open)) {
            link.alt.get_or_insert(alt);
        }
        let names = ["href", "src", "srcset", "data-src", "data-srcset"];
        for value in names.into_iter().filter_map(|name| tag.get(name)) {
            self.labels.insert(address(value), Label { alt: Some(alt), ..Label::default() });
        }
    }

    /// The text of the link or image whose attribute has this `value`.
    pub(crate) fn text(&self, value: &[u8], encoding: &Lazy<'_>) -> Option<String> {
        let label = self.labels.get(&address(value))?;
        let pieces = self.pieces.get(label.pieces.clone())?.iter();
        collapse(pieces.map(|piece| htmlize::unescape(encoding.decode(piece)))).or_else(|| {
            collapse(label.alt.map(|alt| htmlize::unescape_attribute(encoding.decode(alt))))
        })
    }
}

fn address(value: &[u8]) -> usize {
    value.as_ptr().addr()
}

/// Joins the pieces, with one space for each run of white space, up to [`MAX_TEXT`].
fn collapse(pieces: impl IntoIterator<Item = impl AsRef<str>>) -> Option<String> {
    let mut text = String::new();
    let mut length = 0;
    let mut needs_space = false;
    for piece in pieces {
        for c in piece.as_ref().chars().filter(|&c| c != '\0') {
            if c.is_whitespace() {
                needs_space = length > 0;
                continue;
            }
            length += 1 + usize::from(needs_space);
            if length > MAX_TEXT {
                return Some(text);
            }
            if std::mem::take(&mut needs_space) {
                text.push(' ');
            }
            text.push(c);
        }
    }
    (length > 0).then_some(text)
}
