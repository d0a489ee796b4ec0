//! `export wacz`.

use std::collections::HashSet;
use std::path::Path;

use serde_json::json;
use sha1::{Digest, Sha1};

use super::Export;
use super::selection::require_archive;
use crate::failure::Failure;

pub(super) fn run(export: Export<'_>, file: Option<&Path>) -> Result<(), Failure> {
    let file = file.ok_or_else(|| Failure::usage("export wacz needs --output FILE"))?;
    require_archive(export.reader)?;
    // Also a page that is blocked by now, since the archive may hold its earlier versions.
    let mut reserved = HashSet::new();
    for page in export.reader.pages() {
        let page = page?;
        if export.selection.has(&page.url) && export.selection.is_reserved(&page) {
            reserved.insert(Sha1::digest(&page.url));
        }
    }
    let is_wanted = |url: &str| export.selection.has(url) && !reserved.contains(&Sha1::digest(url));
    let pages = export.reader.write_wacz(file, is_wanted)?;
    export.selection.report_reserved(export.reader)?;
    let mut out = export.format.start(export.out, &["file", "pages"])?;
    out.record(&json!({"file": file.to_string_lossy(), "pages": pages}))?;
    out.finish()
}
