//! What can be wrong with a key or an agent.

/// A key, an agent's URL or a time cannot be used. It displays why, and quotes no secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl Error {
    pub(crate) fn new(why: impl ToString) -> Self {
        Self(why.to_string())
    }
}
