#![doc = include_str!("../README.md")]
#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod encoding;
mod format;
mod parse;
mod text;

pub use text::text;
