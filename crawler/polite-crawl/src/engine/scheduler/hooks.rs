//! Finding a session for each job of a hook.

use super::events::Action;
use super::state::Scheduler;
use crate::engine::call::Call;
use crate::engine::message::{Order, Unserved};
use crate::engine::time::Now;

impl Scheduler {
    /// A host that no session holds is leased whatever the concurrency, since the sessions that
    /// fill it may all be waiting for their hooks.
    pub(super) fn route_hook_jobs(&mut self, now: Now) {
        let (too_old, why) = match self.stopping {
            Some(_) => (now.local, Unserved::CutOff),
            None => (now.local - self.settings.policy.longest_wait(), Unserved::HostTaken),
        };
        let tickets = self.hook_jobs.give_up(too_old);
        self.actions.extend(tickets.into_iter().map(|ticket| Action::Hook(ticket, Err(why))));
        self.round.asked = now.local;
        for host in self.hook_jobs.hosts() {
            let holder = self.held.iter().find(|(_, held)| held.lease.host == host);
            let Some((&id, _)) = holder else {
                self.call(Call::LeaseHost(host));
                continue;
            };
            for job in self.hook_jobs.hand_over(&host, id) {
                self.order(id, Order::Hook(Box::new(job)));
            }
        }
    }
}
