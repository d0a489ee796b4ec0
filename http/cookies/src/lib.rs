#![doc = include_str!("../README.md")]
#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod entry;
mod file;
mod jar;

pub use file::{CookieFile, InvalidCookieFile};
pub use jar::Jar;
