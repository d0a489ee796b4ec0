//! `export files`.

use std::path::Path;

use polite_crawl::{Body, Mirror, Reader};
use serde_json::json;
use url::Url;

use super::format::Format;
use super::selection::Selection;
use crate::failure::Failure;
use crate::output::{Records, say};
use crate::workers::Workers;

/// A page that cannot be written is named on standard error, and the rest go on. Returns whether
/// all were written.
pub(super) fn export(
    dir: Option<&Path>,
    reader: &Reader,
    selection: &Selection,
    format: Format,
    out: &mut Records,
) -> Result<bool, Failure> {
    let dir = dir.ok_or_else(|| Failure::usage("export files needs --output-dir DIR"))?;
    let bodies = selection.bodies(reader)?;
    let mirror = Mirror::new(reader, dir)?;
    let size = |body: &Body| body.page().bytes.unwrap_or_default();
    let write = |body: &Body| {
        let url = Url::parse(&body.page().url).map_err(|cause| cause.to_string())?;
        mirror.write(&url, |file| body.write_to(file)).map_err(|cause| cause.to_string())
    };
    let mut out = format.start(out, &["url", "file"])?;
    let mut is_whole = true;
    Workers::start()?.map_in_order(bodies, size, write, |body, written| match written {
        Ok(path) => out.record(&json!({"url": body.page().url, "file": path.to_string_lossy()})),
        Err(cause) => {
            say(format_args!("error: {}: {cause}", body.page().url));
            is_whole = false;
            Ok(())
        }
    })?;
    out.finish().map(|()| is_whole)
}
