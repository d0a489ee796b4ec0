//! The async fetcher, on tokio.

mod batch;
mod client;
mod connect;
mod deadline;
mod fetcher;
mod incoming;
mod member;
mod offload;
mod origins;
mod permit;
mod transport;
mod watched;

pub use batch::Batch;
pub use client::HyperTransport;
pub use fetcher::AsyncFetcher;
pub use incoming::Incoming;
pub use permit::{AsyncPending, AsyncPermit};
pub use transport::{AsyncBody, AsyncTransport, Sending};
