//! Reading a crawl from its folders.

#[cfg(feature = "mirror")]
mod aliases;
mod audit;
mod bodies;
mod history;
mod patterns;
mod reader;
mod records;
mod review;
mod revisions;
mod seeds;
mod shell;
mod tally;
#[cfg(feature = "wacz")]
mod wacz;

pub use audit::{Audit, HostAudit};
pub use bodies::Body;
pub use patterns::UrlPattern;
pub(crate) use patterns::traps;
pub use reader::Reader;
pub use records::{
    HostRecord, LinkRecord, PageRecord, Revision, Unchecked, Version, VersionRecord,
};
pub use review::Review;
pub use seeds::DeadSeed;
pub use tally::{Answers, Changes, Tally};
