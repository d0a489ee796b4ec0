//! A WACZ file, after version 1.1.1 of its specification.

mod index;
mod members;
mod package;
mod surt;
mod writer;

pub use writer::Wacz;
