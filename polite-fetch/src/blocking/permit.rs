//! Permits of the blocking fetcher.

use pollster::block_on;

use super::fetcher::{Blocking, Fetcher};
use crate::{Error, Head, Intent, Next, Pending, Permit, Refusal};

impl Fetcher {
    /// Reads robots.txt and waits for the host's turn, for a request that you send yourself.
    /// Permits and the fetcher's own requests share one pace.
    ///
    /// # Errors
    /// If the request may not be sent.
    pub fn permit(&self, intent: Intent) -> Result<Permit, Refusal> {
        Pending::new(self.clone(), &self.engine, intent).permit()
    }
}

impl Permit {
    /// Frees the host, takes in any pause, and says what to do next.
    pub fn report(self, result: Result<Head, Error>) -> Next<Pending> {
        block_on(self.settle::<Blocking<&Fetcher>>(result, false))
    }

    /// Like [`report`](Self::report), while the body is still arriving. If the answer is final,
    /// the host stays held until the [`Hold`](crate::Hold) is dropped.
    pub fn report_head(self, head: Head) -> Next<Pending> {
        block_on(self.settle::<Blocking<&Fetcher>>(Ok(head), true))
    }
}

impl Pending {
    /// Waits for the next permit.
    ///
    /// # Errors
    /// If the request may not be sent.
    pub fn permit(self) -> Result<Permit, Refusal> {
        let fetcher = self.fetcher.clone();
        block_on(self.clear(&mut Blocking(&fetcher)))
    }
}
