//! `export files`.

use std::path::Path;

use polite_crawl::{Body, Mirror};
use serde_json::json;
use url::Url;

use super::{Export, bodies};
use crate::failure::Failure;

/// A page that cannot be written is named on standard error, and the rest go on. Returns whether
/// all were written.
pub(super) fn run(export: Export<'_>, dir: Option<&Path>) -> Result<bool, Failure> {
    let dir = dir.ok_or_else(|| Failure::usage("export files needs --output-dir DIR"))?;
    let bodies = export.selection.bodies(export.reader)?;
    let mirror = Mirror::new(export.reader, dir)?;
    let write = |body: &Body| {
        let url = Url::parse(&body.page().url).map_err(|cause| cause.to_string())?;
        mirror.write(&url, |file| body.write_to(file)).map_err(|cause| cause.to_string())
    };
    let mut out = export.format.start(export.out, &["url", "file"])?;
    let is_whole = bodies::map(bodies, write, |page, path| {
        out.record(&json!({"url": page.url, "file": path.to_string_lossy()}))
    })?;
    out.finish().map(|()| is_whole)
}
