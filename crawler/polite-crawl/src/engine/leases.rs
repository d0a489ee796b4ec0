//! The scheduler's side of a lease.

use crawl_frontier::{Lease, Queued, Report};
use polite_fetch::Timestamp;

use super::budget::Budget;
use super::call::Draft;
use crate::plan::Plan;

#[derive(Debug)]
pub(super) struct Held {
    /// Without its URLs and its state, which the session has.
    pub(super) lease: Lease,
    /// The local time at which its turn ends, until the session has been told so.
    pub(super) turn_ends: Option<Timestamp>,
    /// The local time of the last call that renewed it.
    pub(super) renewed: Timestamp,
    /// What the session has said since the last report.
    pub(super) draft: Option<Draft>,
    /// The session only waits, and does not count against the concurrency.
    pub(super) is_idle: bool,
    /// How many URLs the session holds.
    lent: u64,
}

impl Held {
    pub(super) fn new(lease: &Lease, asked: Timestamp, turn_ends: Timestamp) -> Self {
        let mut own = Lease::new(&lease.host, lease.token);
        own.pages = lease.pages;
        own.paused_until = lease.paused_until;
        Self {
            lease: own,
            turn_ends: Some(turn_ends),
            renewed: asked,
            draft: None,
            is_idle: false,
            lent: 0,
        }
    }

    /// The next report. Asking for it makes one, which at least renews the lease.
    pub(super) fn draft(&mut self) -> &mut Draft {
        let empty = || Draft {
            report: Report::new(&self.lease),
            outputs: Vec::new(),
            disowned: Vec::new(),
        };
        self.draft.get_or_insert_with(empty)
    }

    /// Holds back the URLs beyond the page limits, and returns whether there were any. They return
    /// to the queue when the lease ends.
    pub(super) fn lend(
        &mut self,
        urls: &mut Vec<Queued>,
        budget: &mut Budget,
        plan: &Plan,
    ) -> bool {
        let host_limit = plan.page_limit(&self.lease.host);
        let used = self.lease.pages + self.lent;
        let host_room = host_limit.map_or(u64::MAX, |limit| limit.saturating_sub(used));
        let offered = urls.len() as u64;
        let given = offered.min(budget.room()).min(host_room);
        urls.truncate(given as usize);
        self.lent += given;
        budget.lend(given);
        given < offered
    }

    /// Takes back one URL, which may have become a page.
    pub(super) fn take_back(&mut self, is_page: bool, budget: &mut Budget) {
        self.lent = self.lent.saturating_sub(1);
        self.lease.pages += u64::from(is_page);
        budget.take_back(1, is_page.into());
    }

    pub(super) fn take_back_all(&mut self, budget: &mut Budget) {
        budget.take_back(std::mem::take(&mut self.lent), 0);
    }
}
