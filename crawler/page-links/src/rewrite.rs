//! Pointing the links of a page or a style sheet elsewhere, and leaving every other byte as it is.

use std::borrow::Cow;
use std::ops::Range;

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use url::Url;

use crate::collect::loads_nothing;
use crate::document::Format;
use crate::encoding::{Lazy, xml_declaration};
use crate::extract::MAX_NESTING;
use crate::form::Form;
use crate::lines::range;
use crate::resolve::Base;
use crate::{Document, Extractor, source};

/// The new links of a page are over the [limit](Extractor::max_link_bytes).
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("its converted links would take more than {} MiB", .0 >> 20)]
pub struct LinksTooLong(usize);

struct Edit {
    place: Range<usize>,
    text: String,
}

struct Rewriter<'a> {
    extractor: &'a Extractor,
    locate: &'a mut dyn FnMut(&str) -> Option<String>,
    /// The bytes of all new links so far.
    size: usize,
}

impl Extractor {
    /// The body of a page or a style sheet for another place, such as a disk. `locate` is given the
    /// URL of each link that an [outline](Self::outline) has, and may return a reference to put in
    /// its place. The link keeps its fragment, unless that reference has one. Any other relative link
    /// becomes absolute, except in a `template`.
    ///
    /// A `base` loses its `href`, and a tag with a located link its `crossorigin` and `integrity`,
    /// with which no browser loads a local file. All other bytes stay, in any encoding.
    ///
    /// # Errors
    /// If the new links take more bytes than a page's links may.
    pub fn rewrite(
        &self,
        document: &Document<'_>,
        mut locate: impl FnMut(&str) -> Option<String>,
    ) -> Result<Vec<u8>, LinksTooLong> {
        let Some(format) = document.format() else { return Ok(document.body.into()) };
        let (declared, body) = document.declared_encoding();
        let declared = declared.or_else(|| self.find(body, format, false).charset);
        let encoding = Lazy::new(body, declared.or_else(|| xml_declaration(body))).get();
        let text = encoding.decode_without_bom_handling(body).0;
        let mut rewriter = Rewriter { extractor: self, locate: &mut locate, size: 0 };
        let transcoded = Lazy::transcoded(encoding);
        let mut edits = rewriter.edits(&text, format, &Base::new(document.url, &transcoded), 0);
        if rewriter.is_full() {
            return Err(LinksTooLong(self.limits.bytes));
        }
        if let Cow::Owned(_) = text {
            relocate(&mut edits, source::before_decoding(body, encoding));
        }
        let mut output = document.body[..document.body.len() - body.len()].to_vec();
        let mut copied = 0;
        for Edit { place, text } in edits {
            output.extend(body.get(copied..place.start).unwrap_or_default());
            output.extend(encode(&text, encoding));
            copied = place.end.max(copied);
        }
        output.extend(body.get(copied..).unwrap_or_default());
        Ok(output)
    }
}

impl Rewriter<'_> {
    fn is_full(&self) -> bool {
        self.size > self.extractor.limits.bytes
    }

    /// The edits to a decoded `text`, in order. `nesting` is how many `srcdoc`s stand around it.
    fn edits(&mut self, text: &str, format: Format, outer: &Base<'_>, nesting: usize) -> Vec<Edit> {
        let found = self.extractor.find(text.as_bytes(), format, true);
        let own_url = found.own_base(outer);
        let own_base = own_url.as_ref().map(|url| Base::new(url, outer.encoding));
        let base = own_base.as_ref().unwrap_or(outer);
        let place_of = |part| range(text.as_bytes(), part);
        let (mut edits, mut located) = (Vec::new(), Vec::new());
        for &(bytes, form) in &found.references {
            let (start, written) = (place_of(bytes).start, &text[place_of(bytes)]);
            let value = match form {
                Form::StyleSheet => written.into(),
                _ => htmlize::unescape_attribute(written),
            };
            let mut own = Vec::new();
            if form == Form::Document && nesting < MAX_NESTING {
                own = self.edits(&value, Format::Html, base, nesting + 1);
            }
            form.each(&value, |place, reference, kind| {
                let is_here = own_base.is_none() && reference.trim_ascii().starts_with('#');
                let is_idle = is_here || reference.is_empty() || loads_nothing(reference, kind);
                if is_idle || self.is_full() {
                    return;
                }
                let Some(url) = base.resolve(reference) else { return };
                let target = match (self.locate)(&url) {
                    Some(target) => {
                        located.push(start);
                        target
                    }
                    None if is_absolute(reference) || found.is_in_template(bytes) => return,
                    None => url,
                };
                self.size += target.len();
                own.push(Edit::of_reference(&value, place, &target, form));
            });
            if form != Form::StyleSheet {
                relocate(&mut own, source::before_unescaping(written));
                own.iter_mut().for_each(|edit| edit.text = escape_entities(&edit.text));
            }
            relocate(&mut own, |place| start + place);
            edits.append(&mut own);
        }
        if let Some(notes) = &found.notes {
            let has_located = |tag: Range<usize>| {
                let next = located.partition_point(|start| *start < tag.start);
                located.get(next).is_some_and(|start| tag.contains(start))
            };
            let guards = notes.guards.iter().filter(|(tag, _)| has_located(place_of(tag)));
            let removed = guards.map(|(_, guard)| guard).chain(&notes.bases);
            edits.extend(removed.map(|it| Edit { place: place_of(it), text: String::new() }));
        }
        edits.sort_by_key(|edit| edit.place.start);
        edits
    }
}

impl Edit {
    /// For the reference at `place` in `value`. The space around it stays as it is written, and so does
    /// its fragment, unless `target` has one.
    fn of_reference(value: &str, place: Range<usize>, target: &str, form: Form) -> Self {
        let mut old = value[place].trim_ascii();
        if let Some((before, _)) = old.split_once('#').filter(|_| !target.contains('#')) {
            old = before;
        }
        let mut text = String::new();
        for c in target.chars() {
            match c {
                '(' | ')' | '\'' | '"' | '\\' if form.is_css() => text.extend(['\\', c]),
                '\'' if form == Form::Refresh => text.push_str("%27"),
                _ => text.push(c),
            }
        }
        Self { place: range(value.as_bytes(), old.as_bytes()), text }
    }
}

fn relocate(edits: &mut [Edit], mut to_source: impl FnMut(usize) -> usize) {
    for Edit { place, .. } in edits {
        *place = to_source(place.start)..to_source(place.end);
    }
}

/// `http:page` is relative on the web, but not on a disk.
fn is_absolute(reference: &str) -> bool {
    reference.split_once("://").is_some_and(|(scheme, _)| !scheme.contains(':'))
        && Url::parse(reference).is_ok()
}

/// For an attribute with either kind of quotes.
fn escape_entities(text: &str) -> String {
    text.replace('&', "&amp;").replace('"', "&quot;").replace('\'', "&#39;")
}

fn encode(text: &str, encoding: &'static Encoding) -> Vec<u8> {
    match encoding {
        _ if encoding == UTF_16LE => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        _ if encoding == UTF_16BE => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        _ => encoding.encode(text).0.into(),
    }
}
