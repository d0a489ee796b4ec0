//! What pages are fetched for, and what sites reserve.

mod clean_params;
mod permissions;
mod purpose;
mod reservations;
mod tdmrep;
mod vocabulary;

pub use clean_params::CleanParams;
pub use permissions::Permissions;
pub use purpose::{Purpose, Purposes};
pub(crate) use reservations::Intention;
pub use reservations::{MetaReader, Reservations};
pub(crate) use tdmrep::TdmRep;
pub(crate) use vocabulary::in_tdmrep;
