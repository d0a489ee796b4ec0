//! The parts of a WACZ file, after version 1.1.1 of its specification.

mod index;
mod package;
mod surt;

pub(crate) use index::Index;
pub(crate) use package::Package;
