//! What can go wrong with an archive.

use std::io;

/// The result of using an archive.
pub type Result<T> = std::result::Result<T, Error>;

/// Why an archive cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// One of its files is missing, cut short or unreadable.
    #[error("{0}")]
    Damaged(String),
    /// The archive, or a package of it, cannot be written.
    #[error(transparent)]
    Write(#[from] io::Error),
}
