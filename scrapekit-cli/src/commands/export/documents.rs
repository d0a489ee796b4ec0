//! The documents of a crawl, read on every core.

use page_content::{Error, Format, MAX_SIZE, START};
use polite_crawl::{Body, PageRecord};
use url::Url;

use super::bodies::{self, size};
use crate::failure::Failure;

/// Whether a body is of a wanted format. Only one that has no telling type is read for that.
pub(super) fn has_format(body: &Body, is_wanted: fn(Format) -> bool) -> bool {
    let content_type = body.page().content_type.as_deref();
    let mut start = [0; START];
    let mut room = &mut start[..];
    let is_read = !Format::needs_body(content_type) || body.write_to(&mut room).is_ok();
    let length = START - room.len();
    // A full buffer is an error too. A body that cannot be read goes on, to fail under its URL.
    (!is_read && length < START)
        || Format::of(&start[..length], content_type).is_some_and(is_wanted)
}

/// Calls `deliver` with what `extract` makes of each body, its type and its URL, as [`bodies::map`]
/// does.
pub(super) fn extract<T: Send>(
    bodies: impl Iterator<Item = Result<Body, Failure>>,
    extract: impl Fn(&[u8], Option<&str>, &Url) -> Result<T, Error> + Sync,
    deliver: impl FnMut(&PageRecord, T) -> Result<(), Failure>,
) -> Result<bool, Failure> {
    let work = |body: &Body| {
        if size(body) > MAX_SIZE as u64 {
            return Err(Error::TooLarge.to_string());
        }
        let page = body.page();
        let url = Url::parse(&page.url).map_err(|cause| cause.to_string())?;
        let mut bytes = Vec::with_capacity(size(body) as usize);
        body.write_to(&mut bytes).map_err(|cause| cause.to_string())?;
        extract(&bytes, page.content_type.as_deref(), &url).map_err(|cause| cause.to_string())
    };
    bodies::map(bodies, work, deliver)
}
