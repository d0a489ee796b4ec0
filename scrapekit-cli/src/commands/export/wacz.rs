//! `export wacz`.

use std::path::Path;

use polite_crawl::Reader;
use serde_json::json;

use super::format::Format;
use super::selection::{Selection, require_archive};
use crate::failure::Failure;
use crate::output::Records;

pub(super) fn export(
    file: Option<&Path>,
    reader: &Reader,
    selection: &Selection,
    format: Format,
    out: &mut Records,
) -> Result<(), Failure> {
    let file = file.ok_or_else(|| Failure::usage("export wacz needs --output FILE"))?;
    require_archive(reader)?;
    let pages = reader.write_wacz(file, |url| selection.has(url))?;
    let mut out = format.start(out, &["file", "pages"])?;
    out.record(&json!({"file": file.to_string_lossy(), "pages": pages}))?;
    out.finish()
}
