//! The error of a request that was not sent, or not sent again.

use polite_fetch::{Refusal, Url};

/// Politeness ended a request. It names the rule or the wait, and the URL that it applies to.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{url}: {refusal}")]
pub struct Refused {
    url: Url,
    refusal: Refusal,
}

impl Refused {
    pub(crate) fn new(url: Url, refusal: Refusal) -> Self {
        Self { url, refusal }
    }

    /// The refusal in an error of a reqwest client, if that is what it is.
    #[cfg(feature = "reqwest")]
    pub fn of(error: &reqwest_middleware::Error) -> Option<&Self> {
        match error {
            reqwest_middleware::Error::Middleware(error) => error.downcast_ref(),
            reqwest_middleware::Error::Reqwest(_) => None,
        }
    }

    /// The URL that was refused, without credentials. After a redirect, it is that of the hop.
    pub fn url(&self) -> &Url {
        &self.url
    }

    /// Why it was refused.
    pub fn refusal(&self) -> &Refusal {
        &self.refusal
    }
}
