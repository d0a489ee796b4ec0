//! What pages are fetched for, and what sites reserve.

mod permissions;
mod purpose;
mod reservations;
mod vocabulary;

pub use permissions::Permissions;
pub use purpose::{Purpose, Purposes};
pub(crate) use reservations::Intention;
pub use reservations::{MetaReader, Reservations};
