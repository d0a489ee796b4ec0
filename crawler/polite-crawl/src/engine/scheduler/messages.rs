//! Between rounds: what the sessions have to say.

use crawl_frontier::Release;
use polite_fetch::Timestamp;

use super::events::Action;
use super::state::Scheduler;
use crate::engine::call::Call;
use crate::engine::message::{Message, Order, SessionId};
use crate::engine::time::Now;

/// The folder has the explanations of any further hosts.
const MAX_EXPLANATIONS: usize = 10_000;

impl Scheduler {
    pub(super) fn take_message(&mut self, id: SessionId, message: Message, now: Now) {
        let Some(held) = self.held.get_mut(&id) else { return };
        match message {
            Message::Redirected(url, redirect) => self.loops.note(url, redirect),
            Message::Output(output) if output.is_abandoned => {
                held.take_back(false, &mut self.budget)
            }
            Message::Output(mut output) => {
                let has_jar = self.settings.policy.keeps_cookies();
                self.loops.check(&mut output.visit, has_jar, self.settings.term.is_some());
                held.take_back(output.visit.outcome.is_page(), &mut self.budget);
                held.draft().outputs.push(*output);
            }
            Message::Postponed(postponed) => {
                held.take_back(false, &mut self.budget);
                held.draft().report.postponed.push(*postponed);
            }
            Message::Disowned(urls) => {
                held.lease.pages = held.lease.pages.saturating_sub(urls.len() as u64);
                held.draft().disowned.extend(urls);
            }
            Message::LoginLost(origin) => self.call(Call::LoseLogin(origin)),
            Message::Sent(other, request) => {
                let host = other.unwrap_or_else(|| held.lease.host.clone());
                self.pace.note(&host, &request);
                self.call(Call::Log(host, request));
            }
            Message::Evidence(records, at) => self.call(Call::Archive(records, at)),
            Message::State(state) => {
                held.draft().report.state = Some(state);
                self.round.has_wish = true;
            }
            Message::Pause(host, until) => {
                let holder = self.held.iter().find(|(_, held)| held.lease.host == host);
                let other = holder.map(|(holder, _)| *holder).filter(|holder| *holder != id);
                self.actions.extend(other.map(|other| Action::Order(other, Order::Pause(until))));
                self.call(Call::Pause(host, until));
                self.round.has_wish = true;
            }
            Message::AskPause(host) => self.call(Call::AskPause(id, host)),
            Message::AskFirst { key, url } => self.call(Call::AskFirst { session: id, key, url }),
            Message::HookDone(ticket, result) => {
                self.hook_jobs.remove(ticket);
                self.actions.push_back(Action::Hook(ticket, result));
            }
            Message::HookMoved(ticket, job) => self.hook_jobs.add(ticket, *job, false, now.local),
            Message::Want(urls) => {
                held.draft().report.want = self.budget.fair_share(urls, self.settings.concurrency);
            }
            Message::WantSample(place) => held.draft().report.sample = Some(place),
            Message::Explain(explanation) => {
                let host = held.lease.host.clone();
                let reason = explanation.as_ref().map(|why| why.reason.clone());
                self.explanations.remove(&host);
                if self.explanations.len() < MAX_EXPLANATIONS {
                    self.explanations.extend(explanation.map(|why| (host.clone(), why)));
                }
                self.call(Call::Explain(host, reason));
            }
            Message::Idle(is_idle) => held.is_idle = is_idle,
            Message::Release(release) => {
                let limit = self.settings.plan.page_limit(&held.lease.host);
                let is_full = limit.is_some_and(|limit| held.lease.pages >= limit);
                let for_good = Release::ParkedUntil(Timestamp::MAX.into());
                held.draft().report.release = Some(if is_full { for_good } else { release });
                held.take_back_all(&mut self.budget);
                self.hook_jobs.take_back(id, now.local);
            }
        }
    }
}
