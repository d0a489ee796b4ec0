//! The client on tokio.

mod client;
mod connect;
mod deadline;
mod names;
mod offload;
mod origins;

pub use client::{HyperBody, HyperTransport};
pub use deadline::Deadline;
pub use names::NameGuard;
pub use offload::offload;
