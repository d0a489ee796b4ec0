#![doc = include_str!("../README.md")]
#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod compose;
mod content;
mod document;
mod element;
mod encoding;
mod error;
mod fields;
mod format;
mod json_ld;
mod metadata;
mod parse;
#[cfg(feature = "pdf")]
mod pdf;
mod read;
mod select;
mod text;
mod tree;
mod write;

pub use content::Content;
pub use document::{Document, Part};
pub use error::{Error, MAX_SIZE};
pub use fields::{Field, Selector, SelectorError};
pub use format::{Format, START};
pub use metadata::Metadata;
pub use text::{Excerpt, excerpt, source, text};
