//! From the references in a page, as written, to its links.

use std::borrow::Cow;

use encoding_rs::Encoding;
use url::Url;

use crate::collect::Sink;
use crate::encoding::Lazy;
use crate::form::Form;
use crate::lines::{Lines, offset};
use crate::notes::Notes;
use crate::resolve::Base;
use crate::{Directives, LinkKind, css, rel};

/// Each link repeats the base, so a longer one would make a small page a lot of work.
const MAX_BASE: usize = 4096;
const MAX_TITLE: usize = 2000;

/// What the scan finds, as written: the encoding and the base may come later in the page.
#[derive(Default)]
pub(crate) struct Found<'a> {
    pub(crate) references: Vec<(&'a [u8], Form)>,
    /// What the references are slices of. `None` where they have no lines of their own.
    pub(crate) source: Option<&'a [u8]>,
    /// Only for HTML that is outlined or rewritten.
    pub(crate) notes: Option<Notes<'a>>,
    pub(crate) base: Option<&'a [u8]>,
    pub(crate) title: Option<&'a [u8]>,
    pub(crate) charset: Option<&'static Encoding>,
    pub(crate) directives: Directives,
}

impl<'a> Found<'a> {
    /// With room for the references of a usual page of this length.
    pub(crate) fn page(length: usize) -> Self {
        Self { references: Vec::with_capacity((length / 128).min(1024)), ..Self::default() }
    }

    pub(crate) fn style_sheet(css: &'a [u8]) -> Self {
        let references = vec![(css, Form::StyleSheet)];
        Self { references, charset: css::charset(css), ..Self::default() }
    }

    pub(crate) fn refer(&mut self, written: Option<&'a [u8]>, form: Form) {
        if let Some(written) = written {
            self.references.push((written, form));
        }
    }

    /// Takes a link to another page, with its `rel`.
    pub(crate) fn link(&mut self, written: Option<&'a [u8]>, kind: LinkKind, rel: Option<&[u8]>) {
        let form = if rel::says_nofollow(rel) { Form::Nofollow(kind) } else { Form::Url(kind) };
        self.refer(written, form);
    }

    pub(crate) fn title(&self, encoding: &Lazy<'_>) -> Option<String> {
        let written = self.title?;
        let text = encoding.decode(&written[..written.len().min(MAX_TITLE)]);
        // The cut may fall within a character.
        let text =
            if written.len() > MAX_TITLE { text.trim_end_matches('\u{FFFD}') } else { &text };
        let text = htmlize::unescape(text.replace('\0', "\u{FFFD}"));
        Some(text.split_ascii_whitespace().collect::<Vec<_>>().join(" "))
    }

    /// Notes where the references stand, and sorts them: those of one tag are found in any order.
    pub(crate) fn place_in(&mut self, source: &'a [u8]) {
        self.source = Some(source);
        self.references.sort_by_key(|(written, _)| offset(source, written));
    }

    pub(crate) fn anchors(&self, encoding: &Lazy<'_>) -> Option<Vec<String>> {
        let written = self.notes.as_ref()?.anchors.iter();
        Some(written.map(|anchor| text(anchor, encoding).into_owned()).collect())
    }

    /// Drops all but the assets.
    pub(crate) fn keep_assets(&mut self) {
        self.references.retain(|(_, form)| match form {
            Form::Url(kind) => kind.is_asset(),
            Form::Nofollow(_) | Form::Refresh | Form::Document => false,
            Form::SourceSet | Form::Style | Form::StyleText | Form::StyleSheet => true,
        });
    }

    /// Adds the references to `links`. `outer` is the base unless the page has its own. `inline`
    /// is given the HTML of each `srcdoc`, and its base.
    pub(crate) fn resolve<S: Sink>(
        &self,
        outer: &Base<'_>,
        links: &mut S,
        inline: &dyn Fn(&str, &Base<'_>, &mut S),
    ) {
        let encoding = outer.encoding;
        let own_url = self.own_base(outer);
        let own_base = own_url.as_ref().map(|url| Base::new(url, encoding));
        let base = own_base.as_ref().unwrap_or(outer);

        links.reserve(self.references.len());
        let mut lines = self.source.map(|source| Lines::new(source, 1));
        for &(written, form) in &self.references {
            let mut line = None;
            if S::OUTLINES {
                if self.is_in_template(written) {
                    continue;
                }
                links.set_text(self.notes.as_ref().and_then(|notes| notes.text(written, encoding)));
                line = lines.as_mut().map(|lines| lines.of(written));
                if line.is_some() {
                    links.set_line(line);
                }
            }
            let value = match form {
                Form::StyleSheet => encoding.decode(written),
                _ => text(written, encoding),
            };
            if form == Form::Document {
                inline(&value, base, links);
            }
            let first = line.filter(|_| matches!(form, Form::StyleText | Form::StyleSheet));
            let mut lines = first.map(|first| Lines::new(value.as_bytes(), first));
            form.each(&value, |place, reference, kind| {
                if let Some(lines) = &mut lines {
                    links.set_line(Some(lines.at(place.start)));
                }
                links.add(base, reference, kind, matches!(form, Form::Nofollow(_)));
            });
        }
    }

    /// What its `base` element makes of the `outer` base, if it has one that counts.
    pub(crate) fn own_base(&self, outer: &Base<'_>) -> Option<Url> {
        // Escaping can make it many times as long, so one that is far too long is not even parsed.
        self.base
            .filter(|base| base.len() <= 16 * MAX_BASE)
            .and_then(|base| outer.join(&text(base, outer.encoding)))
            .filter(|base| base.as_str().len() <= MAX_BASE && !base.cannot_be_a_base())
    }

    /// Only a scan with notes can tell.
    pub(crate) fn is_in_template(&self, written: &[u8]) -> bool {
        self.notes.as_ref().is_some_and(|notes| notes.templates.hold(written))
    }
}

fn text<'a>(written: &'a [u8], encoding: &Lazy<'_>) -> Cow<'a, str> {
    // Nearly every reference is ASCII without an entity, and one pass can tell.
    let is_plain =
        written.iter().fold(true, |all, byte| all & matches!(byte, 1..0x80) & (*byte != b'&'));
    if is_plain && let Ok(text) = str::from_utf8(written) {
        return text.into();
    }
    let text = encoding.decode(written);
    match memchr::memchr2(b'&', 0, text.as_bytes()) {
        Some(_) => htmlize::unescape_attribute(text.replace('\0', "\u{FFFD}")),
        None => text,
    }
}
