//! Why a body cannot be extracted from.

/// The largest body that [`Document::parse`](crate::Document::parse) takes: 32 MiB.
pub const MAX_SIZE: usize = 32 << 20;
/// The parser searches all open elements for many a tag, so deep nesting takes quadratic time.
pub(crate) const MAX_DEPTH: usize = 512;
pub(crate) const MAX_NODES: usize = 2_000_000;
/// The parser compares each attribute with those before it.
pub(crate) const MAX_ATTRIBUTES: usize = 4096;

/// Why a body is no [`Document`](crate::Document).
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Its media type, or without one its look, is not that of HTML.
    #[error("it is not HTML")]
    NotHtml,
    /// It has more than [`MAX_SIZE`] bytes.
    #[error("it is larger than {} MiB", MAX_SIZE >> 20)]
    TooLarge,
    /// Its elements are nested more than 512 deep.
    #[error("its elements are nested more than {MAX_DEPTH} deep")]
    TooDeep,
    /// It has more than two million elements and texts.
    #[error("it has more than {MAX_NODES} elements and texts")]
    TooManyNodes,
    /// One of its tags has more than 4,096 attributes.
    #[error("one of its tags has more than {MAX_ATTRIBUTES} attributes")]
    TooManyAttributes,
}
