#![doc = include_str!("../README.md")]
//!
//! Items that these docs hide are for the other crates of this workspace, and no part of the API.
#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod address;
#[cfg(feature = "async")]
mod asynchronous;
mod blocking;
mod builder;
mod consent;
mod content_type;
#[cfg(feature = "cookies")]
mod cookies;
mod decode;
mod driver;
mod error;
mod event;
mod fetched;
mod gate;
mod intent;
#[cfg(any(feature = "ureq", feature = "async"))]
mod net;
pub mod protocol;
mod request;
mod response;
#[cfg(feature = "signing")]
mod signing;
pub mod testing;
#[cfg(any(feature = "ureq", feature = "async"))]
mod tls_failure;
mod wait;

pub use address::{Peer, is_private, keeps_credentials};
#[cfg(feature = "async")]
pub use asynchronous::{
    AsyncBody, AsyncFetcher, AsyncPending, AsyncPermit, AsyncTransport, Batch, HyperTransport,
    Incoming, Sending,
};
#[cfg(feature = "ureq")]
pub use blocking::UreqTransport;
pub use blocking::{Body, Fetcher, Pending, Permit, Transport};
pub use builder::Builder;
pub use consent::{MetaReader, Purpose, Purposes, Reservations};
pub use content_type::ContentType;
#[cfg(feature = "cookies")]
pub use cookies::CookieFile;
pub use driver::{Hold, HostStore, Next};
pub use error::{BuildError, Error, ErrorKind};
pub use event::{Event, EventKind};
pub use fetched::{Blocked, Deferred, Fetched, Outcome, Refusal, Unreachable};
pub use gate::{Action, Gate, Turn};
pub use intent::{Head, Intent};
pub use protocol::job::Job;
pub use request::Request;
pub use response::Response;
#[cfg(feature = "signing")]
pub use signing::{KeySet, Signer, SigningKey};
pub use wait::WaitReason;

#[doc(no_inline)]
pub use {
    bytes::Bytes,
    host_throttle::{Clock, Pacing, SystemClock, Timestamp},
    http,
    retry_policy::RetryPolicy,
    url::Url,
};
