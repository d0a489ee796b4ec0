//! Web Bot Auth: HTTP message signatures (RFC 9421) that prove who is asking.

mod agent;
mod key;
mod key_file;
mod key_set;
mod signature;
mod signer;

pub use key::SigningKey;
pub use key_set::KeySet;
pub use signer::Signer;
