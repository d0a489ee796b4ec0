#![doc = include_str!("../README.md")]
#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod date;
mod decision;
mod failure;
mod policy;
mod quota;
mod retry_after;
mod statuses;

pub use decision::{Decision, Reason};
pub use failure::Failure;
pub use policy::{InvalidPolicy, RetryPolicy, RetryPolicyBuilder};
pub use quota::Quota;
pub use retry_after::parse_retry_after;
