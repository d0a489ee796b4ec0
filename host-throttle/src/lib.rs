#![doc = include_str!("../README.md")]
#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod bytes;
mod clock;
mod domain;
mod latency;
mod limit;
mod pacing;
mod state;
mod streak;
mod throttle;
mod wait;

pub use clock::{Clock, FakeClock, SystemClock, Timestamp};
pub use domain::DomainState;
pub use pacing::{InvalidPacing, Pacing, PacingBuilder};
pub use state::{HostState, NotYet, Signal};
pub use throttle::{Permit, Throttle};
pub use wait::{Wait, WaitReason};
