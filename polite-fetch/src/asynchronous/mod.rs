//! The async fetcher, on tokio.

mod batch;
mod fetcher;
mod incoming;
mod member;
mod permit;
mod timed;
mod transport;

pub use batch::Batch;
pub use fetcher::AsyncFetcher;
pub use incoming::Incoming;
pub use permit::{AsyncPending, AsyncPermit};
pub use transport::{AsyncBody, AsyncTransport, Sending};
