//! Cookies by RFC 6265. `cookie_store` parses and matches them. Its own store has no bounds, reads
//! the real clock and logs values, so the jar is ours.

mod entry;
mod file;
mod jar;

pub use file::CookieFile;
pub(crate) use jar::Jar;
