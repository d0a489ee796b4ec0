//! What can be wrong with a link.

use std::fmt;

use polite_fetch::http::StatusCode;
use serde::Serialize;

use crate::Reason;
use crate::reason::variant_name;

/// What is wrong with a link, or kept it from being checked. It displays as a sentence, whose wording
/// may change. [`cause`](Self::cause) gives a word that will not.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each has its sentence")]
pub enum Flaw {
    /// The crawl has no answer from its target.
    #[error("{0}")]
    Crawl(Reason),
    #[error(fmt = status)]
    Status(u16),
    #[error("{0}")]
    Malformed(String),
    #[error("the page has no anchor '{0}'")]
    MissingAnchor(String),
    #[error("the page is there, but was not read for its anchors")]
    AnchorsUnread,
    #[error("it has too many links, and the rest were not checked")]
    TooManyLinks,
    #[error("a redirect loop: more than {} redirects", polite_fetch::protocol::MAX_REDIRECTS)]
    RedirectLoop,
    #[error("the check ended before its turn")]
    NotReached,
    #[error("there is no such file")]
    MissingFile,
    #[error("there is no such folder, or it has no index.html")]
    MissingIndex,
    #[error("it cannot be read: {0}")]
    Unreadable(String),
    #[error("it is a symbolic link that leads out of the folder")]
    SymlinkOutside,
    #[error("it is a symbolic link to a folder around it")]
    SymlinkLoop,
    #[error("it is a symbolic link to nothing")]
    SymlinkToNothing,
}

fn status(status: &u16, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    match StatusCode::from_u16(*status).ok().and_then(|status| status.canonical_reason()) {
        Some(name) => write!(f, "{status} {name}"),
        None => write!(f, "status {status}"),
    }
}

impl Flaw {
    /// A stable word for it, such as `missing-anchor` or `timeout`.
    pub fn cause(&self) -> String {
        if let Self::Crawl(reason) = self { reason.cause() } else { variant_name(self) }
    }
}

impl From<Reason> for Flaw {
    fn from(reason: Reason) -> Self {
        Self::Crawl(reason)
    }
}
