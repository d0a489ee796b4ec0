#![doc = include_str!("../README.md")]
#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]
#![cfg_attr(
    not(all(feature = "async", feature = "blocking")),
    allow(dead_code, unused_imports, reason = "the two clients share their helpers")
)]

mod address;
#[cfg(feature = "async")]
mod asynchronous;
#[cfg(feature = "blocking")]
mod blocking;
mod body;
mod error;
#[cfg(feature = "network")]
mod net;
mod origin;
mod request;

pub use address::{Peer, check_address, is_private, literal_address};
#[cfg(feature = "async")]
pub use asynchronous::{Deadline, HyperBody, HyperTransport, NameGuard, offload};
#[cfg(feature = "blocking")]
pub use blocking::{UreqBody, UreqTransport};
pub use body::Body;
pub use error::{Error, ErrorKind};
#[cfg(feature = "network")]
pub use net::{DescriptorPermit, InvalidNetwork, Network, descriptor_capacity};
pub use origin::{host_name, is_http, keeps_credentials, strip};
pub use request::Request;
