//! The link graph, as it is stored.
//!
//! A page's links are a postcard list of words. If any says `rel=nofollow`, a second list follows,
//! with their places in the first.

use super::database::{Database, damaged};
use crate::Result;

const SAME_DEPTH: u64 = 1;
const UNFOLLOWED: u64 = 2;

/// A link as the graph keeps it.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Edge {
    pub(super) to: i64,
    pub(super) same_depth: bool,
    pub(super) unfollowed: bool,
    pub(super) rel_nofollow: bool,
}

pub(super) fn edges(database: &Database, id: i64) -> Result<Vec<Edge>> {
    match database.value::<Vec<u8>>("SELECT links FROM urls WHERE id = ?", [id])? {
        Some(bytes) => from_bytes(&bytes).map_err(|cause| damaged(&cause)),
        None => Ok(Vec::new()),
    }
}

/// `None` for a page without links.
pub(super) fn to_bytes(edges: &[Edge]) -> Option<Vec<u8>> {
    if edges.is_empty() {
        return None;
    }
    let word = |edge: &Edge| {
        edge.to as u64 * 4
            + u64::from(edge.same_depth) * SAME_DEPTH
            + u64::from(edge.unfollowed) * UNFOLLOWED
    };
    let bytes = postcard::to_allocvec(&edges.iter().map(word).collect::<Vec<_>>()).ok()?;
    let marked: Vec<usize> = (0..edges.len()).filter(|&at| edges[at].rel_nofollow).collect();
    if marked.is_empty() { Some(bytes) } else { postcard::to_extend(&marked, bytes).ok() }
}

fn from_bytes(bytes: &[u8]) -> postcard::Result<Vec<Edge>> {
    let (words, rest) = postcard::take_from_bytes::<Vec<u64>>(bytes)?;
    let edge = |word| Edge {
        to: (word / 4) as i64,
        same_depth: word & SAME_DEPTH != 0,
        unfollowed: word & UNFOLLOWED != 0,
        rel_nofollow: false,
    };
    let mut edges: Vec<Edge> = words.into_iter().map(edge).collect();
    if !rest.is_empty() {
        for place in postcard::from_bytes::<Vec<usize>>(rest)? {
            edges.get_mut(place).ok_or(postcard::Error::DeserializeBadEncoding)?.rel_nofollow =
                true;
        }
    }
    Ok(edges)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_follow_the_released_words() {
        let edges = |rel_nofollow| {
            let first = Edge { to: 1, same_depth: true, unfollowed: false, rel_nofollow: false };
            [first, Edge { to: 2, same_depth: false, unfollowed: true, rel_nofollow }]
        };
        for (is_marked, bytes) in [(false, &[2, 5, 10][..]), (true, &[2, 5, 10, 1, 1])] {
            assert_eq!(to_bytes(&edges(is_marked)).unwrap(), bytes);
            assert_eq!(from_bytes(bytes).unwrap(), edges(is_marked));
        }
        assert!(from_bytes(&[2, 5, 10, 1, 2]).is_err());
    }
}
