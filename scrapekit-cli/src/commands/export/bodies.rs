//! Work on the bodies of a crawl, on every core.

use polite_crawl::{Body, PageRecord};

use crate::failure::Failure;
use crate::output::say;
use crate::workers::Workers;

/// Calls `deliver` with what `work` makes of each body, in order. A page that fails is named on
/// standard error, and the rest go on. Returns whether none failed.
pub(super) fn map<T: Send>(
    bodies: impl Iterator<Item = Result<Body, Failure>>,
    work: impl Fn(&Body) -> Result<T, String> + Sync,
    mut deliver: impl FnMut(&PageRecord, T) -> Result<(), Failure>,
) -> Result<bool, Failure> {
    let mut is_whole = true;
    Workers::start()?.map_in_order(bodies, size, work, |body, outcome| match outcome {
        Ok(made) => deliver(body.page(), made),
        Err(cause) => {
            say(format_args!("error: {}: {cause}", body.page().url));
            is_whole = false;
            Ok(())
        }
    })?;
    Ok(is_whole)
}

pub(super) fn size(body: &Body) -> u64 {
    body.page().bytes.unwrap_or_default()
}
