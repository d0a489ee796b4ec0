//! Carries out the steps, for both fetchers.
//!
//! The loop is an `async fn` over [`Io`]. The blocking fetcher's `Io` simply blocks, so it needs no
//! runtime, and the two cannot drift apart.

mod engine;
mod errands;
mod hosts;
mod io;
mod permit;
mod receive;
mod run;
mod running;
mod screen;
mod shared;
mod sink;
mod store;
mod turns;

pub(crate) use engine::{Engine, Sharing};
pub(crate) use hosts::Hosts;
pub(crate) use io::{Heard, Io, NoWriter, Wire, Writer};
pub use permit::{Hold, Next, Pending, Permit};
pub(crate) use receive::receive;
#[cfg(feature = "async")]
pub(crate) use receive::{bytes_needed, reads_nothing};
pub use store::{HostStore, Processes};
