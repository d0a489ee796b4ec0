//! What the keywords of a `rel` make of a link (WHATWG HTML, 4.6.7).

use crate::LinkKind;

const SERIES: [&str; 3] = ["next", "prev", "previous"];
const ICONS: [&str; 6] = [
    "icon",
    "apple-touch-icon",
    "apple-touch-icon-precomposed",
    "apple-touch-startup-image",
    "mask-icon",
    "fluid-icon",
];

/// Whether `list`, with white space between its words, has one of the `keywords`.
pub(crate) fn has(list: &[u8], keywords: &[&str]) -> bool {
    list.split(u8::is_ascii_whitespace)
        .any(|word| keywords.iter().any(|keyword| word.eq_ignore_ascii_case(keyword.as_bytes())))
}

pub(crate) fn says_nofollow(rel: Option<&[u8]>) -> bool {
    rel.is_some_and(|rel| has(rel, &["nofollow"]))
}

pub(crate) fn is_series(rel: &[u8]) -> bool {
    has(rel, &SERIES)
}

/// The kind of asset that a link names, if any. `destination` is the value of its `as`.
pub(crate) fn asset(rel: &[u8], destination: Option<&[u8]>) -> Option<LinkKind> {
    let is_for = |names| destination.is_some_and(|name| has(name, names));
    Some(match () {
        _ if has(rel, &["manifest"]) => LinkKind::Manifest,
        _ if has(rel, &["stylesheet"]) => LinkKind::StyleSheet,
        _ if has(rel, &ICONS) => LinkKind::Image,
        _ if !has(rel, &["preload", "modulepreload"]) => return None,
        _ if is_for(&["audio", "video"]) => LinkKind::Media,
        _ if is_for(&["image"]) => LinkKind::Image,
        _ if is_for(&["style"]) => LinkKind::StyleSheet,
        _ => LinkKind::Asset,
    })
}

/// Whether a `link` names a document that is offered to a visitor, such as a feed or an index.
///
/// Other relations name an origin (`preconnect`), an endpoint that refuses GET (`pingback`), or an
/// address that need not be live yet (`canonical`), so a failed request there would prove nothing.
pub(crate) fn is_related(list: &[u8]) -> bool {
    #[rustfmt::skip]
    const RELATED: [&str; 22] = [
        "alternate", "appendix", "author", "chapter", "contents", "copyright", "first", "glossary",
        "help", "home", "index", "last", "license", "privacy-policy", "search", "section", "sitemap",
        "start", "terms-of-service", "toc", "top", "up",
    ];
    has(list, &RELATED)
}
