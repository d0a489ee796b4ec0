//! What can be known of a body before all of it is read.

use page_content::{Error, MAX_SIZE, is_html};

/// So much of a body shows whether it is HTML.
pub(crate) const START: usize = 4096;

/// Whether a body is HTML, if its type alone settles that.
pub(crate) fn by_type(content_type: Option<&str>) -> Option<bool> {
    let with_markup = is_html(b"<!doctype html><html>", content_type);
    (with_markup == is_html(b"\0", content_type)).then_some(with_markup)
}

/// Refuses a page that the extractor would refuse, so that it need not be read.
pub(crate) fn check_size(bytes: u64) -> Result<(), String> {
    if bytes > MAX_SIZE as u64 {
        return Err(Error::TooLarge.to_string());
    }
    Ok(())
}
