//! Content and transfer codings, undone a bounded piece at a time.

mod coding;
mod decoder;
mod stream;

#[cfg(feature = "async")]
pub(crate) use coding::codings;
pub(crate) use coding::{is_whole, stated_length};
pub(crate) use decoder::Decoder;
pub use decoder::decode_body;
