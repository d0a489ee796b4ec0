#![cfg_attr(all(feature = "reqwest", feature = "tower"), doc = include_str!("../README.md"))]
#![cfg_attr(
    not(all(feature = "reqwest", feature = "tower")),
    doc = "Politeness for your own HTTP client. Turn on the feature `reqwest` or `tower`."
)]
#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]
#![cfg(any(feature = "reqwest", feature = "tower"))]

mod body;
mod classify;
mod exchange;
mod headers;
#[cfg(feature = "tower")]
mod layer;
#[cfg(feature = "reqwest")]
mod middleware;
mod options;
mod refused;

#[cfg(feature = "tower")]
pub use body::HeldBody;
#[cfg(feature = "tower")]
pub use layer::{PoliteLayer, PoliteService, Redirected};
#[cfg(feature = "reqwest")]
pub use middleware::{PoliteMiddleware, client};
pub use options::Options;
#[doc(no_inline)]
pub use polite_fetch::{self, AsyncFetcher, Refusal};
pub use refused::Refused;
