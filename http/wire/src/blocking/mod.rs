//! The client that blocks.

mod client;
mod connect;

pub use client::{UreqBody, UreqTransport};
