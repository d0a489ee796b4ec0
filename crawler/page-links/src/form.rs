//! The references in one attribute, or in one piece of CSS.

use std::ops::Range;

use crate::lines::range;
use crate::{LinkKind, css};

/// How a text holds its references.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    Url(LinkKind),
    /// A URL with `rel=nofollow`.
    Nofollow(LinkKind),
    /// The HTML in `srcdoc`.
    Document,
    Refresh,
    SourceSet,
    /// CSS in an attribute.
    Style,
    /// CSS in an SVG element, which has entities too.
    StyleText,
    /// CSS in an element or a file, where there are no entities.
    StyleSheet,
}

impl Form {
    pub(crate) fn is_css(self) -> bool {
        matches!(self, Self::Style | Self::StyleText | Self::StyleSheet)
    }

    /// Calls `take` with each reference in a decoded `value`, and its place there. A document's
    /// references need a scan of their own.
    #[inline]
    pub(crate) fn each(self, value: &str, mut take: impl FnMut(Range<usize>, &str, LinkKind)) {
        let mut part =
            |part: &str, kind| take(range(value.as_bytes(), part.as_bytes()), part, kind);
        match self {
            Self::Url(kind) | Self::Nofollow(kind) => part(value, kind),
            Self::Refresh => {
                refresh_target(value).into_iter().for_each(|to| part(to, LinkKind::Refresh));
            }
            Self::SourceSet => source_set(value).for_each(|image| part(image, LinkKind::Image)),
            Self::Style | Self::StyleText | Self::StyleSheet => {
                css::references(value).for_each(|(place, file, kind)| take(place, &file, kind));
            }
            Self::Document => {}
        }
    }
}

/// The URL in `5; url='next.html'` (WHATWG HTML, 4.2.5.3).
pub(crate) fn refresh_target(content: &str) -> Option<&str> {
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
pub(crate) fn source_set(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|c: char| c == ',' || c.is_ascii_whitespace());
        let (url, after) = rest.split_once(|c: char| c.is_ascii_whitespace()).unwrap_or((rest, ""));
        let after_descriptors = || after.split_once(',').map_or("", |(_, next)| next);
        rest = if url.ends_with(',') { after } else { after_descriptors() };
        Some(url.trim_end_matches(',')).filter(|url| !url.is_empty())
    })
}
