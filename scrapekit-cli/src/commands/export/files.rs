//! `export files`.

use std::path::{Path, PathBuf};

use polite_crawl::{Body, Mirror, OfflineCopy};
use serde_json::json;
use url::Url;

use super::{Export, bodies};
use crate::failure::Failure;
use crate::output::{quoted, say};

/// A page that cannot be written is named on standard error, and the rest go on. Returns whether
/// all were written.
pub(super) fn run(export: Export<'_>, dir: Option<&Path>, converts: bool) -> Result<bool, Failure> {
    let dir = dir.ok_or_else(|| Failure::usage("export files needs --output-dir DIR"))?;
    let Export { reader, selection, .. } = export;
    let bodies = selection.bodies(reader, reader.bodies())?;
    if !converts {
        let mirror = Mirror::new(reader, dir)?;
        return write_all(export, bodies, |body| {
            let url = Url::parse(&body.page().url).map_err(|cause| cause.to_string())?;
            mirror.write(&url, |file| body.write_to(file)).map_err(|cause| cause.to_string())
        });
    }
    let copy = OfflineCopy::new(reader, dir, |body| selection.takes(body))?;
    let is_whole =
        write_all(export, bodies, |body| copy.write(body).map_err(|cause| cause.to_string()))?;
    if !reader.has_assets()? {
        say(
            "warning: the last crawl ran without --assets, so the copy may lack images, styles and scripts. \
             To get them, run it again with that flag, and then this export.",
        );
    }
    // The first URL of a crawl is a seed.
    if let Some(seed) = reader.pages().next().transpose()?
        && let Some(start) = copy.find(&seed.url)?
    {
        say(format_args!("Open {} in a browser.", quoted(start.display())));
    }
    Ok(is_whole)
}

fn write_all(
    export: Export<'_>,
    bodies: impl Iterator<Item = Result<Body, Failure>>,
    write: impl Fn(&Body) -> Result<PathBuf, String> + Sync,
) -> Result<bool, Failure> {
    let mut out = export.format.start(export.out, &["url", "file"])?;
    let is_whole = bodies::map(bodies, write, |page, path| {
        out.record(&json!({"url": page.url, "file": path.to_string_lossy()}))
    })?;
    out.finish().map(|()| is_whole)
}
