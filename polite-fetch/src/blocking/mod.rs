//! The blocking fetcher.

mod block_on;
#[cfg(feature = "ureq")]
mod connect;
mod fetcher;
mod permit;
mod transport;
#[cfg(feature = "ureq")]
mod ureq;

#[cfg(feature = "ureq")]
pub use self::ureq::UreqTransport;
pub use fetcher::Fetcher;
pub use permit::{Pending, Permit};
pub use transport::{Body, Transport};
