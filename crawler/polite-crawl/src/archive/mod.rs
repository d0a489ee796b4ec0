//! The WARC files.

mod files;
mod gzip;
mod location;
mod record;

pub(crate) use files::{Archive, FILE_SIZE, read_body};
pub(crate) use location::Location;
pub(crate) use record::{Records, response, revisit};
