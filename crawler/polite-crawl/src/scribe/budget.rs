//! The page limits. A URL is handed to a tenant only against a reservation.

use super::stores::Stores;
use crate::Result;
use crate::plan::Plan;

#[derive(Debug)]
pub(super) struct Budget {
    limit: Option<u64>,
    pub(super) host_limit: Option<u64>,
    /// The pages of this run.
    pub(super) spent: u64,
    /// The URLs that tenants hold.
    pub(super) lent: u64,
    reserved: u64,
}

impl Budget {
    pub(super) fn new(plan: &Plan) -> Self {
        Self {
            limit: plan.max_pages,
            host_limit: plan.max_pages_per_host,
            spent: 0,
            lent: 0,
            reserved: 0,
        }
    }

    /// Reserves room for `more` URLs, gives back any beyond that, and returns how many it got.
    pub(super) fn reserve(&mut self, stores: &mut Stores, more: u64) -> Result<u64> {
        let used = self.spent + self.lent;
        let limit = self.limit;
        if used + more != self.reserved {
            self.reserved = stores.frontier(|frontier| frontier.reserve(used + more, limit))?;
        }
        Ok(self.reserved.saturating_sub(used))
    }

    /// Whether the limit leaves room for another page.
    pub(super) fn has_room(&mut self, stores: &mut Stores) -> Result<bool> {
        Ok(self.limit.is_none() || self.reserve(stores, 1)? > 0)
    }

    /// Under a small limit, no host may take the whole of it at once.
    pub(super) fn fair_share(&self, wanted: usize, hosts: usize) -> usize {
        let share = |limit: u64| {
            usize::try_from(limit.saturating_sub(self.spent) / 4 / hosts as u64)
                .unwrap_or(wanted)
                .max(1)
        };
        self.limit.map_or(wanted, |limit| wanted.min(share(limit)))
    }
}
