#![doc = include_str!("../README.md")]
#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

#[cfg(feature = "async")]
mod asynchronous;
mod blocking;
mod builder;
mod by_host;
mod cause;
mod consent;
mod destination;
mod driver;
mod error;
mod event;
mod fetched;
mod intent;
#[cfg(any(feature = "ureq", feature = "async"))]
mod network;
pub mod protocol;
mod request;
mod response;
mod site_file;
mod stepper;
pub mod testing;

#[cfg(feature = "async")]
pub use asynchronous::{
    AsyncBody, AsyncFetcher, AsyncPending, AsyncPermit, AsyncTransport, Batch, Incoming, Sending,
};
pub use blocking::{Fetcher, Transport};
pub use builder::Builder;
pub use by_host::{ByHost, HostPacing};
pub use cause::{Cause, Fault};
pub use consent::{CleanParams, MetaReader, Permissions, Purpose, Purposes, Reservations};
pub use destination::Destination;
pub use driver::{Hold, HostStore, Next, Pending, Permit, Processes};
pub use error::{BuildError, Error, ErrorKind};
pub use event::{Event, EventKind};
pub use fetched::{Blocked, Deferred, Fetched, Outcome, Place, Refusal, Unreachable};
pub use intent::{Head, Intent};
pub use protocol::job::Job;
pub use request::Request;
pub use response::Response;
pub use scrapekit_body::{ContentType, decode as decode_body};
#[cfg(feature = "cookies")]
pub use scrapekit_cookies::CookieFile;
#[cfg(feature = "signing")]
pub use scrapekit_signing::{KeySet, Signer, SigningKey};
#[cfg(feature = "async")]
pub use scrapekit_wire::HyperTransport;
#[cfg(feature = "ureq")]
pub use scrapekit_wire::UreqTransport;
pub use scrapekit_wire::{Body, Peer, host_name, is_private, keeps_credentials};
pub use site_file::SiteFile;
pub use stepper::{Action, Stepper, Turn};

#[doc(no_inline)]
pub use {
    bytes::Bytes,
    host_throttle::{Clock, Pacing, SystemClock, Timestamp, WaitReason},
    http,
    retry_policy::RetryPolicy,
    url::Url,
};
