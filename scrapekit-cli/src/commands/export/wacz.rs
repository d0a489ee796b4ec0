//! `export wacz`.

use std::path::Path;

use serde_json::json;

use super::Export;
use super::selection::require_archive;
use crate::failure::Failure;

pub(super) fn run(export: Export<'_>, file: Option<&Path>) -> Result<(), Failure> {
    let file = file.ok_or_else(|| Failure::usage("export wacz needs --output FILE"))?;
    require_archive(export.reader)?;
    let pages = export.reader.write_wacz(file, |url| export.selection.has(url))?;
    let mut out = export.format.start(export.out, &["file", "pages"])?;
    out.record(&json!({"file": file.to_string_lossy(), "pages": pages}))?;
    out.finish()
}
