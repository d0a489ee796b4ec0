//! Content and transfer codings, undone a bounded piece at a time.

mod coding;
mod decoder;
mod stream;

pub(crate) use coding::{codings, is_whole, stated_length};
pub(crate) use decoder::Decoder;
pub use decoder::decode_body;
