//! Carries out the jobs of one leased host.
//!
//! A session takes the policy's steps for one job after another, without waiting for a commit. It
//! gives the host back as soon as that would have to wait, unless it holds something that a new
//! session would not have.

mod doubts;
mod events;
mod results;
mod state;
mod steps;

pub(crate) use events::{Action, Ended, Event, RequestId};
pub(crate) use state::HostSession;
