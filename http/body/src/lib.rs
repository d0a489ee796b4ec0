#![doc = include_str!("../README.md")]
#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod coding;
mod content_type;
mod decoder;
mod partial_file;
mod pieces;
mod stream;
mod text;

pub use coding::{Error, is_encoded, is_whole, stated_length};
pub use content_type::ContentType;
pub use decoder::{Decoder, decode};
pub use partial_file::PartialFile;
pub use pieces::Pieces;
pub use text::{charset, text};
