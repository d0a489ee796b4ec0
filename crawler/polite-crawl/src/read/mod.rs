//! Reading a crawl from its folders.

mod audit;
mod reader;
mod records;

pub use audit::{Audit, HostAudit};
pub use reader::Reader;
pub use records::{HostRecord, LinkRecord, PageRecord};
