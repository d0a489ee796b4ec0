#![doc = include_str!("../README.md")]
#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod coding;
mod content_type;
mod decoder;
mod keep;
mod stream;

pub use coding::{Error, is_encoded, is_whole, stated_length};
pub use content_type::{ContentType, text};
pub use decoder::{Decoder, decode};
pub use keep::{PartialFile, Pieces};
