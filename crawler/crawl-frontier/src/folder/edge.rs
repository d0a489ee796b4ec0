//! The link graph, as it is stored.

use super::database::{Database, damaged};
use crate::Result;

pub(super) const SAME_DEPTH: u64 = 1;
pub(super) const UNFOLLOWED: u64 = 2;

/// A link as the graph keeps it.
pub(super) struct Edge {
    pub(super) to: i64,
    pub(super) same_depth: bool,
    pub(super) unfollowed: bool,
}

pub(super) fn edges(database: &Database, id: i64) -> Result<Vec<Edge>> {
    let Some(bytes) = database.value::<Vec<u8>>("SELECT links FROM urls WHERE id = ?", [id])?
    else {
        return Ok(Vec::new());
    };
    let words: Vec<u64> = postcard::from_bytes(&bytes).map_err(|cause| damaged(&cause))?;
    let edge = |word| Edge {
        to: (word / 4) as i64,
        same_depth: word & SAME_DEPTH != 0,
        unfollowed: word & UNFOLLOWED != 0,
    };
    Ok(words.into_iter().map(edge).collect())
}
