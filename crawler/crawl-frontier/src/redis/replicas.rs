//! Which primaries have replicas that could take over.

use std::time::Instant;

use redis::InfoDict;

/// A node's host and port, as in `127.0.0.1:6379`.
pub(super) type Node = String;

/// The primaries that have replicas, each with their number.
pub(super) struct Replicas {
    pub(super) counted: Instant,
    pub(super) primaries: Vec<(Node, usize)>,
}

/// A replica that is still taking its first copy cannot be promoted, nor can it confirm anything.
pub(super) fn online(info: &InfoDict) -> usize {
    let replicas = (0..).map_while(|number| info.get::<String>(&format!("slave{number}")));
    replicas.filter(|replica| replica.contains("state=online")).count()
}
