#![doc = include_str!("../README.md")]
#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod boilerplate;
mod document;
mod encoding;
mod error;
mod fields;
mod format;
mod layout;
mod main_content;
mod markdown;
mod parse;
mod readability;
mod text;
mod view;

pub use document::{Document, Part};
pub use error::{Error, MAX_SIZE};
pub use fields::{Field, Selector, SelectorError};
pub use format::is_html;
pub use text::text;
