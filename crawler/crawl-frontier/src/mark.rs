//! What a host's pages have shown.

/// Stands for a piece of content, such as a paragraph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark {
    /// A hash of the content and of its host.
    pub content: u64,
    /// A hash of the URL that showed it first.
    pub page: u32,
}
