#![doc = include_str!("../README.md")]
#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod bucket;
mod folder;
mod pacing;

pub use pacing::LocalPacing;
