//! The WARC files.

mod files;
mod gzip;
mod location;
mod reading;
mod record;
mod tail;

pub(crate) use files::{Archive, FILE_SIZE};
pub(crate) use location::Location;
pub(crate) use reading::{Capture, Scan, read_body};
pub(crate) use record::{Records, records};
