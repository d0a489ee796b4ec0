//! Reading one answer: its headers, its links, and what it reserves.

use std::borrow::Cow;

use page_links::{Directives, Document, Extractor};
use polite_fetch::http::{HeaderValue, header};
use polite_fetch::{Blocked, Purposes, Reservations, Response, Url};

use crate::tag::{Kind, Tag};

/// Longer values of a header are not worth keeping.
const MAX_HEADER: usize = 1000;
/// A page is cut at so many bytes of URLs, or so many links.
pub(super) const MAX_LINK_BYTES: usize = 32 << 20;
pub(crate) const MAX_LINKS: usize = 1_000_000;

/// An extractor with the crawler's limits.
pub(crate) fn extractor(product_token: &str) -> Extractor {
    Extractor::new(product_token).max_link_bytes(MAX_LINK_BYTES).max_links(MAX_LINKS)
}

pub(super) fn text(response: &Response, name: header::HeaderName) -> Option<String> {
    let value = response.headers().get(name)?.as_bytes();
    (value.len() <= MAX_HEADER).then(|| String::from_utf8_lossy(value).into_owned())
}

/// A single header as the site wrote it. Of several, the type that counts.
pub(super) fn written_type(response: &Response) -> Option<String> {
    let is_repeated = response.headers().get_all(header::CONTENT_TYPE).iter().nth(1).is_some();
    let counted = is_repeated.then(|| response.content_type()).flatten();
    match counted {
        Some(counted) => Some(counted.to_string()).filter(|text| text.len() <= MAX_HEADER),
        None => text(response, header::CONTENT_TYPE),
    }
}

/// The type that counts. Nearly every page has one header that needs no parsing.
pub(super) fn media_type(response: &Response) -> Option<Cow<'_, str>> {
    const USUAL: [&str; 3] = ["text/html", "text/html; charset=utf-8", "text/html;charset=utf-8"];
    let mut values = response.headers().get_all(header::CONTENT_TYPE).iter();
    let only = values.next().filter(|_| values.next().is_none());
    let usual = USUAL.into_iter().find(|usual| {
        only.is_some_and(|only| only.as_bytes().eq_ignore_ascii_case(usual.as_bytes()))
    });
    usual.map(Cow::from).or_else(|| Some(response.content_type()?.to_string().into()))
}

/// The links in an answer's body and in its headers.
pub(super) fn find_links(
    extractor: &Extractor,
    url: &Url,
    tag: Tag,
    response: &Response,
) -> page_links::Page {
    with_document(url, tag, response, |document| extractor.read(document))
}

pub(super) fn with_document<T>(
    url: &Url,
    tag: Tag,
    response: &Response,
    read: impl FnOnce(&Document<'_>) -> T,
) -> T {
    let content_type = media_type(response);
    let document = Document::new(url, response.body())
        .content_type(content_type.as_deref())
        .manifest(tag.kind == Kind::Manifest);
    let values = |name| response.headers().get_all(name).into_iter().map(HeaderValue::as_bytes);
    let document = values(header::REFRESH).fold(document, Document::refresh_header);
    read(&values(header::LINK).fold(document, Document::link_header))
}

/// What the answer itself reserves, in its headers and its meta tags, unless the page is refused
/// for one of the `stated` purposes.
pub(super) fn reserved_in(
    response: &Response,
    directives: Directives,
    product_token: &str,
    stated: Purposes,
) -> Result<Purposes, Blocked> {
    let all = response.reservations().clone().with_meta_tags(directives.reservations());
    match all.refusal(stated).filter(|_| response.status().is_success()) {
        Some(refusal) => Err(refusal),
        // Nearly every page reserves nothing, and then its headers need no second look.
        None if all.purposes().is_empty() => Ok(Purposes::default()),
        None => {
            let in_head = Reservations::default().with_headers(response.headers(), product_token);
            Ok(in_head.with_meta_tags(directives.reservations()).purposes())
        }
    }
}
