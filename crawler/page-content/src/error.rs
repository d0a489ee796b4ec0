//! Why a body cannot be extracted from.

/// The largest body that [`Document::parse`](crate::Document::parse) takes: 32 MiB.
pub const MAX_SIZE: usize = 32 << 20;
/// The parser searches all open elements for many a tag, so deep nesting takes quadratic time.
pub(crate) const MAX_DEPTH: usize = 10_000;
pub(crate) const MAX_NODES: usize = 2_000_000;
/// The parser compares each attribute with those before it.
pub(crate) const MAX_ATTRIBUTES: usize = 4096;

/// Why a body is no [`Document`](crate::Document), or has no [`Content`](crate::Content).
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Its media type, or without one its look, is not that of HTML.
    #[error("it is not HTML")]
    NotHtml,
    /// It is of no [`Format`](crate::Format) that has content.
    #[error("it is not HTML, a PDF or text")]
    NotDocument,
    /// It has more than [`MAX_SIZE`] bytes.
    #[error("it is larger than {} MiB", MAX_SIZE >> 20)]
    TooLarge,
    /// Its elements are nested more than 10,000 deep, or its tags times their depth are over 500
    /// million.
    #[error("its elements are nested too deeply")]
    TooDeep,
    /// It has more than two million elements and texts, or far more than its size can spell out. An
    /// attribute counts as half of one.
    #[error("it has too many elements and texts")]
    TooManyNodes,
    /// One of its tags has more than 4,096 attributes.
    #[error("one of its tags has more than {MAX_ATTRIBUTES} attributes")]
    TooManyAttributes,
    /// Its [records](crate::Document::records_within) take more memory than they may.
    #[error("its fields take too much memory")]
    FieldsTooLarge,
    /// It is a PDF that cannot be read, or one of whose pages cannot.
    #[error("it is a damaged PDF")]
    Damaged,
    /// It is a PDF that needs a password.
    #[error("it is an encrypted PDF")]
    Encrypted,
    /// It is a PDF that takes too long to read, or unpacks to too much.
    #[error("it is a PDF that takes too much time or memory to read")]
    TooComplex,
    /// It is a PDF without text, such as a scan.
    #[error("it is a PDF without text, such as a scan")]
    NoText,
}
