#![doc = include_str!("../README.md")]
#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod agent;
mod error;
mod key;
mod key_file;
mod key_set;
mod signature;
mod signer;

pub use error::Error;
pub use key::SigningKey;
pub use key_set::KeySet;
pub use signer::Signer;
