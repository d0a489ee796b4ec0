//! Why a crawl cannot start, go on, or be read.

use std::io;

/// The result of a crawl, or of reading one.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a crawl cannot start, go on, or be read. Nothing that was committed is lost by it.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is wrong, or does not go with the crawl that is there.
    #[error("{0}")]
    Settings(String),
    /// The worker's product token, delay or requests per host are not those of its fleet.
    #[error("{0}")]
    Mismatch(String),
    /// A worker lacks a login that its fleet has. It is a [`Reason::MissingLogin`](crate::Reason).
    #[error("{0}")]
    MissingLogin(crate::Reason),
    /// The folder, its archive or the frontier failed. The kind of the error says how.
    #[error(transparent)]
    Store(#[from] crawl_frontier::Error),
    /// The user's [`Sink`](crate::Sink), or the writer of a body, failed.
    #[error("the output failed: {0}")]
    Output(#[source] io::Error),
    /// A task of the crawl ended without a word: its runtime shut down, or a transport panicked.
    #[error("the crawl was cut off; it goes on when it is run again")]
    CutOff,
    /// A hook waited in vain for a host that another worker held.
    #[error("another worker has held {host} for longer than the longest wait")]
    #[non_exhaustive]
    HostTaken {
        /// The host's name.
        host: String,
    },
}

impl From<warc_archive::Error> for Error {
    fn from(error: warc_archive::Error) -> Self {
        match error {
            warc_archive::Error::Damaged(message) => damaged(message),
            warc_archive::Error::Write(error) => store(error),
        }
    }
}

/// For the archive's files.
pub(crate) fn store(error: io::Error) -> Error {
    Error::Store(error.into())
}

pub(crate) fn damaged(message: impl Into<String>) -> Error {
    Error::Store(crawl_frontier::Error::new(crawl_frontier::ErrorKind::Damaged, message))
}
