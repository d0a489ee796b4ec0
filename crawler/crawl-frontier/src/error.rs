//! What can go wrong with a store.

use std::fmt::Display;

/// The result of a call to a store.
pub type Result<T> = std::result::Result<T, Error>;

/// The kind of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The store cannot serve now. The same call is safe to repeat.
    Unavailable,
    /// Another crawl is using the folder.
    Busy,
    /// There is no crawl there, or something that is not a crawl.
    NotACrawl,
    /// The stored data is damaged.
    Damaged,
    /// A later version wrote the data.
    Newer,
    /// The disk is full.
    Full,
    /// A URL or a name that the user gave is not valid.
    Invalid,
    /// Anything else, such as a wrong password.
    Other,
}

/// An error of a store. It displays its cause, and never a password.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

impl Error {
    /// An error, as a store reports it.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    /// What kind of error it is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(crate) fn newer(crawl: &str, found: impl Display, ours: impl Display) -> Self {
        let versions = format!("format version {found}, and this program reads version {ours}");
        Self::new(ErrorKind::Newer, format!("{crawl} has {versions}; upgrade it"))
    }

    pub(crate) fn full() -> Self {
        Self::new(ErrorKind::Full, "the disk is full; make room, and the same command goes on")
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        match error.kind() {
            std::io::ErrorKind::StorageFull | std::io::ErrorKind::QuotaExceeded => Self::full(),
            _ => Self::new(ErrorKind::Other, error.to_string()),
        }
    }
}
