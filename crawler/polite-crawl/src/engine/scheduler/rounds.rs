//! A round, from its reports to the start of new sessions.

use std::time::Duration;

use crawl_frontier::{Lease, Outlook, Renewal, Report};
use polite_fetch::Timestamp;

use super::events::Action;
use super::state::{Phase, Reporter, Round, Scheduler};
use crate::End;
use crate::engine::call::{Call, Reply};
use crate::engine::leases::Held;
use crate::engine::message::{Assignment, Order, SessionId};
use crate::engine::time::Now;

/// After this long, a host makes way for others that are due.
const TURN: Duration = Duration::from_secs(1);
/// With a tick, this bounds the work that a kill can undo.
const COMMIT_EVERY: Duration = Duration::from_millis(100);

impl Scheduler {
    pub(super) fn take_reply(&mut self, reply: Reply, now: Now) {
        match (std::mem::replace(&mut self.phase, Phase::Idle), reply) {
            (Phase::Reporting(sessions), Reply::Renewals(renewals)) => {
                for (reporter, renewal) in sessions.into_iter().zip(renewals) {
                    self.take_renewal(reporter, renewal);
                }
                self.actions
                    .extend(self.loops.to_repeat.drain(..).map(Call::QueueAgain).map(Action::Call));
                self.enter(Phase::Surveying, Call::Survey);
            }
            (Phase::Surveying, Reply::Outlook(outlook)) => self.check_room(outlook, now),
            (Phase::CheckingRoom, Reply::Reserved(share)) => {
                self.budget.set_reserved(share);
                self.lease(now);
            }
            (Phase::Leasing, Reply::Leases(leases)) => {
                self.round.new_leases = leases;
                self.reserve(now);
            }
            (Phase::Reserving, Reply::Reserved(share)) => {
                self.budget.set_reserved(share);
                self.hand_out(now);
            }
            (phase, Reply::Order(id, order)) => {
                self.phase = phase;
                self.order(id, order);
            }
            (Phase::Idle, Reply::HostLease(Some(lease))) => {
                self.call(Call::CommitFrontier);
                self.start(lease, self.round.asked, now);
            }
            (Phase::Idle, Reply::IdleWorkers(count)) => self.sharing.idle_workers = count,
            (phase, _) => self.phase = phase,
        }
    }

    /// Reports what the sessions have said, and renews the leases that need it.
    pub(super) fn report(&mut self, now: Now) {
        if self.deadline().is_some_and(|deadline| deadline <= now.local) {
            self.stop(End::TimeLimit);
        }
        let renew_every = self.renew_every();
        let mut sessions = Vec::new();
        let mut drafts = Vec::new();
        for (id, held) in &mut self.held {
            if renew_every.is_some_and(|every| held.renewed + every <= now.local) {
                held.draft();
            }
            if let Some(draft) = held.draft.take() {
                let Report { want, sample, .. } = draft.report;
                let (wants_urls, wants_sample) = (want > 0, sample.is_some());
                sessions.push(Reporter { id: *id, wants_urls, wants_sample });
                drafts.push(draft);
            }
        }
        for (Reporter { id, .. }, draft) in sessions.iter().zip(&drafts) {
            if draft.report.release.is_some() {
                self.held.remove(id);
            }
        }
        self.round.asked = now.local;
        if drafts.is_empty() {
            return self.enter(Phase::Surveying, Call::Survey);
        }
        self.reported = now.local;
        self.enter(Phase::Reporting(sessions), Call::Report(drafts));
    }

    fn take_renewal(&mut self, reporter: Reporter, renewal: Option<Renewal>) {
        let Reporter { id, wants_urls, wants_sample } = reporter;
        let Some(held) = self.held.get_mut(&id) else { return };
        held.renewed = self.round.asked;
        let Some(renewal) = renewal else { return self.order(id, Order::Leave) };
        if renewal.paused_until > held.lease.paused_until {
            held.lease.paused_until = renewal.paused_until;
            self.order(id, Order::Pause(renewal.paused_until.into()));
        }
        if let Some(term) = self.settings.term {
            self.order(id, Order::Renew(self.round.asked + term));
        }
        if wants_urls {
            self.round.refills.push((id, renewal.urls));
        }
        if wants_sample {
            self.round.samples.push((id, Vec::from_iter(renewal.sample)));
        }
    }

    fn check_room(&mut self, outlook: Outlook, now: Now) {
        if outlook.counts.fetched > self.outlook.counts.fetched {
            self.last_page = now.earliest;
        }
        self.outlook = outlook;
        match self.budget.reserve(1).filter(|_| self.budget.is_limited()) {
            Some(call) => self.enter(Phase::CheckingRoom, call),
            None => self.lease(now),
        }
    }

    /// Leases the hosts that are due, or makes room for them.
    fn lease(&mut self, now: Now) {
        self.has_room = !self.budget.is_limited() || self.budget.room() > 0;
        let is_due = self.outlook.next_due.is_some_and(|due| Timestamp::from(due) <= now.latest);
        let surplus = self.sharing.surplus(&mut self.held, self.outlook.leased, is_due, now.local);
        self.actions.extend(surplus.into_iter().map(|id| Action::Order(id, Order::MakeWay)));
        if is_due && self.can_lease(now) {
            // One URL more than it can send, so that the policy can say how long the next must wait.
            let wanted = self.settings.policy.per_host() as usize + 1;
            let urls = self.budget.fair_share(wanted, self.settings.concurrency);
            self.round.asked = now.local;
            return self.enter(Phase::Leasing, Call::Lease { hosts: self.may_take(), urls });
        }
        if is_due && self.free_places() == 0 {
            for (id, held) in &mut self.held {
                if held.turn_ends.take_if(|end| *end <= now.local).is_some() {
                    self.actions.push_back(Action::Order(*id, Order::MakeWay));
                }
            }
        }
        self.reserve(now);
    }

    fn reserve(&mut self, now: Now) {
        let refills = self.round.refills.iter().chain(&self.round.samples).map(|(_, urls)| urls);
        let firsts = self.round.new_leases.iter().map(|lease| &lease.urls);
        match self.budget.reserve(refills.chain(firsts).map(|urls| urls.len() as u64).sum()) {
            Some(call) => self.enter(Phase::Reserving, call),
            None => self.hand_out(now),
        }
    }

    /// Ends the round: gives out the URLs, commits, and starts the new sessions.
    fn hand_out(&mut self, now: Now) {
        let Round { asked, has_wish, refills, samples, new_leases } =
            std::mem::take(&mut self.round);
        for (id, mut urls) in refills {
            let Some(held) = self.held.get_mut(&id) else { continue };
            let is_last = held.lend(&mut urls, &mut self.budget, &self.settings.plan);
            self.order(id, Order::Urls { urls, is_last });
        }
        for (id, mut urls) in samples {
            let Some(held) = self.held.get_mut(&id) else { continue };
            held.lend(&mut urls, &mut self.budget, &self.settings.plan);
            self.order(id, Order::Sample(urls.pop()));
        }
        // A lease is durable before its first request, so that a restart knows whom to wait for.
        if self.committed + COMMIT_EVERY <= now.local {
            self.committed = now.local;
            self.call(Call::Commit);
        } else if has_wish || !new_leases.is_empty() {
            self.call(Call::CommitFrontier);
        }
        new_leases.into_iter().for_each(|lease| self.start(lease, asked, now));
        self.route_hook_jobs(now);
        if self.settings.term.is_some() {
            let lacks_hosts = self.held.is_empty() && self.can_lease(now);
            self.actions.extend(self.sharing.ask(lacks_hosts, now.local).map(Action::Call));
        }
        let end = self.end(now);
        self.actions.extend(end.map(Action::End));
        self.timeout = self.next_round(now);
    }

    /// Starts a session on a lease that was `asked` for at that local time.
    fn start(&mut self, mut lease: Lease, asked: Timestamp, now: Now) {
        self.sessions_started += 1;
        let id = SessionId(self.sessions_started);
        self.explanations.remove(&lease.host);
        let mut held = Held::new(&lease, asked, now.local + TURN);
        let assignment = Assignment {
            is_last: held.lend(&mut lease.urls, &mut self.budget, &self.settings.plan)
                || lease.urls.is_empty(),
            hook_jobs: self.hook_jobs.hand_over(&lease.host, id),
            lease,
            seeds: Vec::new(),
            domain: None,
            expires: self.settings.term.map(|term| asked + term),
            began: self.began.earliest,
            last_page: self.last_page,
        };
        self.held.insert(id, held);
        self.actions.push_back(Action::Start(id, Box::new(assignment)));
    }

    fn end(&mut self, now: Now) -> Option<End> {
        if self.held.is_empty() && self.stopping.is_some() {
            return self.stopping;
        }
        if !self.is_idle(now) {
            self.idle_since = None;
            return None;
        }
        // A scan of a shared frontier is not atomic, so a later one must agree.
        let since = *self.idle_since.get_or_insert(now.local);
        if self.settings.term.is_some() && now.local < since + 2 * self.settings.tick {
            return None;
        }
        let is_cut_short = !self.has_room && self.outlook.counts.queued > 0;
        Some(if is_cut_short { End::PageLimit } else { End::Finished })
    }

    fn next_round(&self, now: Now) -> Option<Timestamp> {
        let may_have_news =
            self.held.values().any(|held| !held.is_idle) || self.settings.term.is_some();
        let tick = self.settings.tick.min(self.renew_every().unwrap_or(Duration::MAX));
        let due = self.outlook.next_due.filter(|_| self.can_lease(now));
        let due = due.map(|due| now.to_local(due.into()).max(now.local + Duration::from_millis(1)));
        let commit = (self.reported >= self.committed).then(|| self.committed + COMMIT_EVERY);
        let tick = may_have_news.then(|| now.local + tick);
        [tick, due, commit, self.deadline()].into_iter().flatten().min()
    }

    /// Whether nobody is fetching, and nothing is worth waiting for. A host that is parked keeps
    /// no run going, even if it is due.
    fn is_idle(&self, now: Now) -> bool {
        // An earlier run, or another worker, may have agreed to a longer wait than this one does.
        let patience = self.settings.policy.longest_wait().saturating_add(self.settings.tick);
        let awaited = self.outlook.awaited.as_ref();
        let waits = awaited.is_some_and(|(_, due)| Timestamp::from(*due) <= now.latest + patience);
        self.held.is_empty() && self.outlook.leased == 0 && !(self.has_room && waits)
    }

    fn can_lease(&self, now: Now) -> bool {
        self.stopping.is_none() && self.has_room && self.may_take() > 0 && !self.is_idle(now)
    }

    fn may_take(&self) -> usize {
        let share = self.sharing.share(self.held.len(), self.outlook.leased);
        self.free_places().min(share.saturating_sub(self.held.len()))
    }

    fn free_places(&self) -> usize {
        let at_work = self.held.values().filter(|held| !held.is_idle).count();
        let places = self.settings.max_sessions.saturating_sub(self.held.len());
        places.min(self.settings.concurrency.saturating_sub(at_work))
    }

    /// A request must end within the lease, so only the rest of the term is there to renew it in.
    fn renew_every(&self) -> Option<Duration> {
        Some(self.settings.term?.saturating_sub(self.settings.policy.timeout()) / 4)
    }

    fn deadline(&self) -> Option<Timestamp> {
        Some(self.began.local + self.settings.max_time.filter(|_| self.stopping.is_none())?)
    }
}
