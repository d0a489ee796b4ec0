//! The Markdown of a fetched page.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use page_content::{Document, Part, is_html};
use polite_fetch::Fetched;
use url::Url;

use crate::html;

/// `None` for all but a 2xx in HTML. The body is in `file` if it was saved, and else in memory.
pub(crate) fn of(fetched: &Fetched, file: Option<&Path>) -> Result<Option<String>, String> {
    let Some(response) = fetched.response().filter(|response| response.status().is_success())
    else {
        return Ok(None);
    };
    let content_type = response.content_type().map(|found| found.to_string());
    let content_type = content_type.as_deref();
    let read = |limit: u64| match file {
        Some(file) => read_back(file, limit)
            .map(Into::into)
            .map_err(|cause| format!("cannot read {}: {cause}", file.display())),
        None => Ok(response.body().clone()),
    };
    let is_html = match html::by_type(content_type) {
        Some(is_html) => is_html,
        None => is_html(&read(html::START as u64)?, content_type),
    };
    if !is_html {
        return Ok(None);
    }
    html::check_size(response.size())?;
    let url = Url::parse(fetched.final_url()).map_err(|cause| cause.to_string())?;
    let document = Document::parse(&read(response.size())?, content_type, &url);
    Ok(Some(document.map_err(|cause| cause.to_string())?.markdown(Part::Main)))
}

fn read_back(file: &Path, limit: u64) -> io::Result<Vec<u8>> {
    // A pipe or a device does not give back what was written, and may never answer.
    if !fs::metadata(file)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut body = Vec::new();
    File::open(file)?.take(limit).read_to_end(&mut body)?;
    Ok(body)
}
