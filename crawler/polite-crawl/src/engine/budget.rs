//! The page limit. A URL is handed to a session only against a reservation in the store.

use super::call::Call;

#[derive(Debug)]
pub(super) struct Budget {
    limit: Option<u64>,
    /// The pages of this run.
    spent: u64,
    /// The URLs that sessions hold.
    lent: u64,
    /// This run's share of the limit, as the store last gave it.
    reserved: u64,
}

impl Budget {
    pub(super) fn new(limit: Option<u64>) -> Self {
        Self { limit, spent: 0, lent: 0, reserved: 0 }
    }

    pub(super) fn is_limited(&self) -> bool {
        self.limit.is_some()
    }

    pub(super) fn spent(&self) -> u64 {
        self.spent
    }

    /// The call that reserves room for `more` URLs and gives back any beyond that, unless just
    /// that much is reserved already.
    pub(super) fn reserve(&self, more: u64) -> Option<Call> {
        let total = self.spent + self.lent + more;
        (total != self.reserved).then_some(Call::Reserve { total, limit: self.limit })
    }

    pub(super) fn set_reserved(&mut self, share: u64) {
        self.reserved = share;
    }

    /// How many more URLs may be handed out.
    pub(super) fn room(&self) -> u64 {
        self.reserved.saturating_sub(self.spent + self.lent)
    }

    pub(super) fn lend(&mut self, urls: u64) {
        self.lent += urls;
    }

    /// Takes back URLs, of which so many have become `pages`.
    pub(super) fn take_back(&mut self, urls: u64, pages: u64) {
        self.lent = self.lent.saturating_sub(urls);
        self.spent += pages;
    }

    /// Under a small limit, no host may take the whole of it at once.
    pub(super) fn fair_share(&self, wanted: usize, hosts: usize) -> usize {
        let Some(limit) = self.limit else { return wanted };
        let share = limit.saturating_sub(self.spent) / 4 / hosts as u64;
        wanted.min(usize::try_from(share).unwrap_or(wanted).max(1))
    }
}
