//! The WARC files.

mod files;
mod gzip;
mod location;
#[cfg(feature = "wacz")]
mod members;
mod reading;
mod record;
mod tail;

pub(crate) use files::{Archive, FILE_SIZE};
pub(crate) use location::Location;
#[cfg(feature = "wacz")]
pub(crate) use members::{Answer, committed_size, copy_records};
pub(crate) use reading::{Capture, Scan, read_body, read_user_agent};
pub(crate) use record::{Records, evidence, records};
