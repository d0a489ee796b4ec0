//! Permits of the blocking fetcher.

use std::fmt;
use std::time::Duration;

use super::fetcher::{Blocking, Fetcher};
use crate::driver::{Cleared, Waiting};
use crate::{Error, Head, Intent, Next, Refusal, Request, Url};
use pollster::block_on;

impl Fetcher {
    /// Reads robots.txt and waits for the host's turn, for a request that you send yourself.
    /// Permits and the fetcher's own requests share one pace.
    ///
    /// # Errors
    /// If the request may not be sent.
    pub fn permit(&self, intent: Intent) -> Result<Permit, Refusal> {
        Pending { fetcher: self.clone(), waiting: Waiting::new(&self.engine, intent) }.permit()
    }
}

/// The right to send one request now. Dropping it frees the host.
#[must_use]
pub struct Permit {
    fetcher: Fetcher,
    cleared: Cleared,
}

/// A request that needs another [permit](Permit), for a retry or a redirect. It holds nothing.
#[must_use]
pub struct Pending {
    fetcher: Fetcher,
    waiting: Waiting,
}

impl Permit {
    /// What to send. After a redirect, its URL and its method may differ from the first. Its
    /// headers are those that the fetcher itself would send.
    pub fn request(&self) -> &Request {
        &self.cleared.request
    }

    /// Whether the credentials of the first request may go with this one. They may not once a
    /// redirect has led to another origin.
    pub fn keeps_credentials(&self) -> bool {
        self.cleared.job().is_trusted()
    }

    /// Frees the host, takes in any pause, and says what to do next.
    pub fn report(self, result: Result<Head, Error>) -> Next<Pending> {
        self.settle(result, false)
    }

    /// Like [`report`](Self::report), while the body is still arriving. If the answer is final,
    /// the host stays held until the [`Hold`](crate::Hold) is dropped.
    pub fn report_head(self, head: Head) -> Next<Pending> {
        self.settle(Ok(head), true)
    }

    fn settle(self, result: Result<Head, Error>, keeps_host: bool) -> Next<Pending> {
        let Self { fetcher, cleared } = self;
        let next = block_on(cleared.report::<Blocking<&Fetcher>>(result, keeps_host));
        next.map(|waiting| Pending { fetcher, waiting })
    }
}

impl Pending {
    /// The URL that is to be asked.
    pub fn url(&self) -> &Url {
        self.waiting.job().url()
    }

    /// The wait before the retry. Its host may need a longer one.
    pub fn delay(&self) -> Duration {
        self.waiting.delay
    }

    /// Waits for the next permit.
    ///
    /// # Errors
    /// If the request may not be sent.
    pub fn permit(self) -> Result<Permit, Refusal> {
        let cleared = block_on(self.waiting.clear(&mut Blocking(&self.fetcher)))?;
        Ok(Permit { fetcher: self.fetcher, cleared })
    }
}

impl fmt::Debug for Permit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Permit").field(&self.request().url().as_str()).finish()
    }
}

impl fmt::Debug for Pending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Pending").field(&self.url().as_str()).finish()
    }
}
