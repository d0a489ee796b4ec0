#![doc = include_str!("../README.md")]
#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod conversion;
mod error;
mod exchange;
mod files;
mod gzip;
mod location;
mod reading;
mod record;
mod tail;
#[cfg(feature = "wacz")]
mod wacz;

pub use conversion::{conversion, read_conversion};
pub use error::{Error, Result};
pub use exchange::{Exchange, Original, RESOURCE};
pub use files::Archive;
pub use location::Location;
pub use reading::{Capture, Scan, read_id, read_request_headers, read_response};
#[cfg(feature = "wacz")]
pub use wacz::Wacz;
