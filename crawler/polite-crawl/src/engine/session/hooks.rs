//! The jobs of the user's hooks. They go one at a time and ahead of the queue, whatever else the
//! session is doing: the page that waits for one may be its own.

use std::time::Duration;

use polite_fetch::protocol::{Step, host_name};
use polite_fetch::{Error, Request, Response};

use super::events::Action;
use super::state::{HookState, Session, State};
use crate::engine::fetch::with_credentials;
use crate::engine::message::{HookJob, Message, Unserved};
use crate::engine::time::Now;

/// How soon to look again at a host that is busy, or a lease that is too short.
const POLL: Duration = Duration::from_millis(10);

impl Session {
    pub(super) fn add_hook_job(&mut self, mut hook: HookJob) {
        if self.is_cut_off {
            return self.tell(Message::HookDone(hook.ticket, Err(Unserved::CutOff)));
        }
        if hook.is_new {
            hook.job = with_credentials(hook.job, &self.seeds);
        }
        self.hook_jobs.push_back(hook);
    }

    pub(super) fn has_ready_hook_job(&self) -> bool {
        !self.hook_jobs.is_empty() && matches!(self.hook_state, HookState::Ready(_))
    }

    pub(super) fn step_hook_job(&mut self, now: Now) {
        let policy = &self.settings.policy;
        let is_lease_short = self.expires.is_some_and(|end| end <= now.local + policy.timeout());
        let Some(HookJob { job, .. }) = self.hook_jobs.front_mut() else { return };
        let step = match (job.other_host(), &self.hook_state) {
            _ if is_lease_short => Step::Busy,
            (None, _) => policy.next_between(job, &mut self.host, now.range()),
            (Some(_), HookState::Ready(Some(until))) => {
                policy.next_on_other_host(job, &mut self.host, *until, now.earliest)
            }
            (Some(other), _) => {
                let ask = Message::AskPauseForHook(other.into());
                self.hook_state = HookState::AskingPause;
                return self.tell(ask);
            }
        };
        self.carry_out_for_hook(step, now);
    }

    pub(super) fn settle_hook_job(
        &mut self,
        request: &Request,
        result: Result<Response, Error>,
        now: Now,
    ) {
        let state = std::mem::replace(&mut self.hook_state, HookState::Ready(None));
        let (HookState::InFlight(_, log), Some(mut hook)) = (state, self.hook_jobs.pop_front())
        else {
            return;
        };
        let home = host_name(hook.job.url()).to_owned();
        let (step, _) = self.take_result(&mut hook.job, log, request, result, now);
        if matches!(step, Step::Continue) && host_name(hook.job.url()) != home {
            self.tell(Message::HookMoved(hook.ticket, Box::new(hook.job)));
        } else {
            self.hook_jobs.push_front(hook);
            self.carry_out_for_hook(step, now);
        }
        self.cut_off_hook_jobs(now);
    }

    fn carry_out_for_hook(&mut self, step: Step, now: Now) {
        self.hook_state = match step {
            Step::Send(request) => {
                let (id, log) = self.number(&request, now);
                self.actions.push_back(Action::SendForHook(id, request));
                HookState::InFlight(id, log)
            }
            Step::Wait(until, _) | Step::Retry(until) => HookState::Sleeping(now.to_local(until)),
            Step::Busy => {
                // A URL that is left behind may still have the claim on a robots.txt.
                if matches!(self.state, State::Leaving(_)) {
                    self.cancel_fetches(now);
                }
                HookState::Sleeping(now.local + POLL)
            }
            Step::Continue => HookState::Ready(None),
            Step::Done(fetched) => {
                if let Some(HookJob { ticket, .. }) = self.hook_jobs.pop_front() {
                    self.tell(Message::HookDone(ticket, Ok(Box::new(fetched))));
                }
                // The queue may have waited for a claim that this job had.
                self.wake();
                HookState::Ready(None)
            }
        };
    }

    /// Once the session must send nothing more, gives up the jobs that are not in flight.
    pub(super) fn cut_off_hook_jobs(&mut self, now: Now) {
        if !self.is_cut_off || matches!(self.hook_state, HookState::InFlight(..)) {
            return;
        }
        self.hook_state = HookState::Ready(None);
        for mut hook in std::mem::take(&mut self.hook_jobs) {
            self.settings.policy.cancel(&mut hook.job, &mut self.host, now.latest);
            self.tell(Message::HookDone(hook.ticket, Err(Unserved::CutOff)));
        }
    }
}
