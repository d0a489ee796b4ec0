//! From the references in a page, as written, to its links.

use std::borrow::Cow;

use encoding_rs::Encoding;
use foldhash::{HashMap, HashMapExt};
use url::Url;

use crate::encoding::Lazy;
use crate::resolve::{Base, join};
use crate::{Directives, Link, LinkKind, Page, css};

/// Each link repeats the base, so a longer one would make a small page a lot of work.
const MAX_BASE: usize = 4096;
const MAX_TITLE: usize = 2000;

/// Of all links together. Under a long base, 10 MiB of short links would come to gigabytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub(crate) bytes: usize,
    pub(crate) links: usize,
}

/// How a text holds its references.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    Url(LinkKind),
    Refresh,
    SourceSet,
    /// CSS in an attribute.
    Style,
    /// CSS in an element or a file, where there are no entities.
    StyleSheet,
}

/// What the scan finds, as written: the encoding and the base may come later in the page.
#[derive(Default)]
pub(crate) struct Found<'a> {
    references: Vec<(&'a [u8], Form)>,
    pub(crate) base: Option<&'a [u8]>,
    pub(crate) title: Option<&'a [u8]>,
    pub(crate) charset: Option<&'static Encoding>,
    pub(crate) directives: Directives,
}

impl<'a> Found<'a> {
    pub(crate) fn style_sheet(css: &'a [u8]) -> Self {
        let references = vec![(css, Form::StyleSheet)];
        Self { references, charset: css::charset(css), ..Self::default() }
    }

    pub(crate) fn refer(&mut self, written: Option<&'a [u8]>, form: Form) {
        if let Some(written) = written {
            self.references.push((written, form));
        }
    }

    pub(crate) fn resolve(&self, url: &Url, encoding: &Lazy<'_>, limits: Limits) -> Page {
        // Escaping can make it many times as long, so one that is far too long is not even parsed.
        let own_base = self
            .base
            .filter(|base| base.len() <= 16 * MAX_BASE)
            .and_then(|base| join(url, &text(base, encoding), || encoding.get()));
        let usable = |base: &&Url| base.as_str().len() <= MAX_BASE && !base.cannot_be_a_base();
        let base = Base::new(own_base.as_ref().filter(usable).unwrap_or(url));

        // Each URL, with its place in the order.
        let mut seen = HashMap::with_capacity(self.references.len().min(4096));
        let mut bytes = 0;
        let mut is_cut = false;
        let mut add = |reference: &str, kind| {
            is_cut |= bytes >= limits.bytes
                || seen.len() >= limits.links
                || reference.len() > limits.bytes;
            // An empty `href` is the page itself, but an empty `src` or `url()` loads nothing.
            if !is_cut
                && (kind == LinkKind::Anchor || !reference.trim_ascii().is_empty())
                && let Some(url) = base.resolve(reference, || encoding.get())
            {
                let place = seen.len();
                let length = url.len();
                seen.entry(url).or_insert_with(|| {
                    bytes += length;
                    (place, kind)
                });
            }
        };
        for &(written, form) in &self.references {
            let value = match form {
                Form::StyleSheet => encoding.decode(written),
                _ => text(written, encoding),
            };
            match form {
                Form::Url(kind) => add(&value, kind),
                Form::Refresh => {
                    refresh_target(&value).into_iter().for_each(|to| add(to, LinkKind::Refresh))
                }
                Form::SourceSet => source_set(&value).for_each(|image| add(image, LinkKind::Asset)),
                Form::Style | Form::StyleSheet => css::references(&value)
                    .filter(|file| !file.starts_with('#'))
                    .for_each(|file| add(&file, LinkKind::Asset)),
            }
        }
        let mut links = vec![Link { url: String::new(), kind: LinkKind::Anchor }; seen.len()];
        for (url, (place, kind)) in seen {
            links[place] = Link { url, kind };
        }
        let title = self.title.map(|written| title(written, encoding));
        Page { links, title, directives: self.directives, is_cut }
    }
}

fn title(written: &[u8], encoding: &Lazy<'_>) -> String {
    let text = encoding.decode(&written[..written.len().min(MAX_TITLE)]);
    // The cut may fall within a character.
    let text = if written.len() > MAX_TITLE { text.trim_end_matches('\u{FFFD}') } else { &text };
    let text = htmlize::unescape(text.replace('\0', "\u{FFFD}"));
    text.split_ascii_whitespace().collect::<Vec<&str>>().join(" ")
}

fn text<'a>(written: &'a [u8], encoding: &Lazy<'_>) -> Cow<'a, str> {
    let text = encoding.decode(written);
    match memchr::memchr2(b'&', 0, text.as_bytes()) {
        Some(_) => htmlize::unescape_attribute(text.replace('\0', "\u{FFFD}")),
        None => text,
    }
}

/// The URL in `5; url='next.html'` (WHATWG HTML, 4.2.5.3).
fn refresh_target(content: &str) -> Option<&str> {
    let content = content.trim_ascii_start();
    let rest = content.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    if rest.len() == content.len() || !rest.starts_with([';', ',', ' ', '\t', '\n', '\r', '\x0C']) {
        return None;
    }
    let rest = rest.trim_ascii_start();
    let rest = rest.strip_prefix([';', ',']).unwrap_or(rest).trim_ascii_start();
    let named = rest
        .split_at_checked(3)
        .filter(|(word, _)| word.eq_ignore_ascii_case("url"))
        .and_then(|(_, after)| after.trim_ascii_start().strip_prefix('='));
    let target = named.unwrap_or(rest).trim_ascii_start();
    match target.chars().next()? {
        quote @ ('"' | '\'') => target[1..].split(quote).next(),
        _ => Some(target),
    }
}

/// The URLs in `a.png 1x, b.png 2x`. A URL may hold commas, but does not end in one.
fn source_set(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|c: char| c == ',' || c.is_ascii_whitespace());
        let (url, after) = rest.split_once(|c: char| c.is_ascii_whitespace()).unwrap_or((rest, ""));
        rest = if url.ends_with(',') {
            after
        } else {
            after.split_once(',').map_or("", |(_, next)| next)
        };
        Some(url.trim_end_matches(',')).filter(|url| !url.is_empty())
    })
}
