//! Fetches the URLs of one leased host.
//!
//! A session carries out the policy's steps for one URL after another, without waiting for a
//! commit. It gives the host back as soon as that would have to wait, unless it holds results that
//! are still in doubt.

mod doubts;
mod events;
mod gate;
mod hooks;
mod results;
mod state;
mod steps;

pub(crate) use events::{Action, Event, RequestId};
pub(crate) use state::Session;
