//! Reading a crawl from its folders.

mod audit;
mod bodies;
mod history;
mod reader;
mod reasons;
mod records;
mod reserved;
mod seeds;
mod shell;
mod tally;
#[cfg(feature = "wacz")]
mod wacz;

pub use audit::{Audit, HostAudit};
pub use bodies::Body;
pub use reader::Reader;
pub use reasons::Reasons;
pub use records::{HostRecord, LinkRecord, PageRecord, Revision, Version, VersionRecord};
pub use seeds::DeadSeed;
pub use tally::{Answers, Changes};
