//! The HTML pages of a crawl, parsed on every core.

use page_content::{Document, is_html};
use polite_crawl::{Body, PageRecord};
use url::Url;

use super::bodies::{self, size};
use crate::failure::Failure;
use crate::html;

/// Leaves out what is not HTML. Only a body that has no telling type is read for that.
pub(super) fn only_html(
    bodies: impl Iterator<Item = Result<Body, Failure>>,
) -> impl Iterator<Item = Result<Body, Failure>> {
    bodies.filter(|body| match body {
        Ok(body) => html::by_type(body.page().content_type.as_deref())
            .unwrap_or_else(|| looks_like_html(body)),
        Err(_) => true,
    })
}

fn looks_like_html(body: &Body) -> bool {
    let mut start = [0; html::START];
    let mut room = &mut start[..];
    let result = body.write_to(&mut room);
    let length = html::START - room.len();
    // A full buffer is an error too. A body that cannot be read goes on, to fail under its URL.
    (result.is_err() && length < html::START)
        || is_html(&start[..length], body.page().content_type.as_deref())
}

/// Calls `deliver` with what `extract` makes of each page, as [`bodies::map`] does.
pub(super) fn extract<T: Send>(
    bodies: impl Iterator<Item = Result<Body, Failure>>,
    extract: impl Fn(&Document) -> T + Sync,
    deliver: impl FnMut(&PageRecord, T) -> Result<(), Failure>,
) -> Result<bool, Failure> {
    bodies::map(bodies, |body| parse(body).map(|document| extract(&document)), deliver)
}

fn parse(body: &Body) -> Result<Document, String> {
    html::check_size(size(body))?;
    let page = body.page();
    let url = Url::parse(&page.url).map_err(|cause| cause.to_string())?;
    let mut bytes = Vec::with_capacity(size(body) as usize);
    body.write_to(&mut bytes).map_err(|cause| cause.to_string())?;
    Document::parse(&bytes, page.content_type.as_deref(), &url).map_err(|cause| cause.to_string())
}
