//! What pages are fetched for, and what sites reserve.

mod purpose;
mod reservations;
mod vocabulary;

pub use purpose::{Purpose, Purposes};
pub(crate) use reservations::{Intention, Line};
pub use reservations::{MetaReader, Reservations};
