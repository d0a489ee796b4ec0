#![doc = include_str!("../README.md")]
#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod clock;
mod pacing;
mod state;
mod throttle;

pub use clock::{Clock, FakeClock, SystemClock, Timestamp};
pub use pacing::{InvalidPacing, Pacing, PacingBuilder};
pub use state::{HostState, NotYet, Signal, WaitCause};
pub use throttle::{Permit, Throttle};
