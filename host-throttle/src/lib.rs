#![doc = include_str!("../README.md")]
//!
//! Items that these docs hide are for the other crates of this workspace, and no part of the API.
#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod clock;
mod latency;
mod pacing;
mod state;
mod streak;
mod throttle;

pub use clock::{Clock, FakeClock, SystemClock, Timestamp};
pub use latency::Latency;
pub use pacing::{InvalidPacing, Pacing, PacingBuilder};
pub use state::{HostState, NotYet, Signal, WaitCause};
pub use streak::Streak;
pub use throttle::{Permit, Throttle};
