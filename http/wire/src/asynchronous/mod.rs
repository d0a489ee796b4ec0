//! The client on tokio.

mod client;
mod connect;
mod deadline;
mod offload;
mod origins;

pub use client::{HyperBody, HyperTransport};
pub use deadline::Deadline;
pub use offload::offload;
