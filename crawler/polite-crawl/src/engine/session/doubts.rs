//! The results that a session holds, until the policy knows whether they are their pages' own.

use polite_fetch::protocol::{Backlog, Diagnosis, Doubt, Inquiry};
use polite_fetch::{Fetched, Timestamp};

use super::events::RequestId;
use super::state::{AT_ONCE, HostSession};
use crate::Reason;
use crate::engine::message::Message;
use crate::engine::time::Now;
use crate::engine::work::{Source, Work, with_credentials};

#[derive(Debug)]
pub(super) struct Held {
    pub(super) work: Box<Work>,
    fetched: Fetched,
    doubt: Doubt,
    /// The last request that was sent before it ended. Only a later one proves anything.
    after: RequestId,
}

impl HostSession {
    /// Holds the result of a job that has ended, or passes it on.
    pub(super) fn end_job(&mut self, work: Box<Work>, fetched: Fetched, was_sent: bool, now: Now) {
        // With so long a delay, every run would stop at the same doubt.
        let policy = &self.policy;
        let is_hopeless =
            self.leaving.is_some() && policy.delay_owed(&self.host) > policy.max_wait();
        let Some(doubt) = work.job.doubt(&fetched).filter(|_| !work.is_reply() && !is_hopeless)
        else {
            return self.conclude(*work, fetched, was_sent, now);
        };
        self.held.push(Held { work, fetched, doubt, after: RequestId(self.requests_sent) });
        // It was about to make way, and the next session would only get the same answer.
        self.leaving.take_if(|release| *release == AT_ONCE && !self.is_cut_off);
    }

    /// Does what the policy needs before the next URL. Returns false if it needs nothing.
    pub(super) fn inquire(&mut self, now: Now) -> bool {
        // The answer of a job that is at a cookie gate may yet change.
        if self.works.iter().any(|work| work.job.is_midway()) {
            return false;
        }
        let mut backlog = Backlog::default();
        backlog.has_urls = self.has_urls();
        backlog.has_run_out =
            !backlog.has_urls && self.supply.is_exhausted() && self.under_way() == 0;
        backlog.must_make_way = self.must_make_way;
        self.held.iter().for_each(|held| backlog.add(&held.fetched, held.doubt));
        match self.policy.inquire(&mut self.host, backlog, now.earliest) {
            None => return false,
            Some(Inquiry::Probe(job)) => {
                let has_login = self.has_login(job.url(), now);
                let job = with_credentials(job.with_login(has_login), &self.seeds);
                self.advance(Work::new(job, Source::Probe), now);
            }
            Some(Inquiry::Found(diagnosis)) => {
                self.apply(diagnosis, RequestId(u64::MAX), None, now)
            }
            Some(Inquiry::LoginLost(origin, diagnosis)) => {
                self.apply(diagnosis, RequestId(u64::MAX), None, now);
                self.tell(Message::LoginLost(origin));
            }
        }
        true
    }

    /// Acts on what a request has shown, which was for the URL `asked`, unless it was a probe.
    pub(super) fn apply(
        &mut self,
        mut diagnosis: Diagnosis,
        id: RequestId,
        asked: Option<&str>,
        now: Now,
    ) {
        let mut disowned = std::mem::take(&mut diagnosis.disowned);
        if diagnosis.is_down || !disowned.is_empty() {
            let is_disowned =
                |held: &Held| disowned.iter().any(|it| it.url == held.work.job.url().as_str());
            let why = self.trouble().filter(|_| diagnosis.is_down).unwrap_or(Reason::InDoubt);
            let queued = self.queue_again(|held| diagnosis.is_down || is_disowned(held), &why, now);
            disowned.retain(|it| !queued.contains(&it.url) && asked != Some(&it.url));
        }
        if !disowned.is_empty() {
            self.supply.may_have_grown();
            self.tell(Message::Disowned(disowned));
        }
        self.keep_held(|held| held.after.0 < id.0 && diagnosis.clear(&mut held.doubt), now);
    }

    /// Records the held results that have turned out to be their pages' own.
    pub(super) fn keep_held(&mut self, is_cleared: impl FnMut(&mut Held) -> bool, now: Now) {
        let cleared: Vec<_> = self.held.extract_if(.., is_cleared).collect();
        for Held { work, fetched, .. } in cleared {
            self.conclude(*work, fetched, true, now);
        }
    }

    /// Gives the URLs of held results back to the queue, with all their attempts, and returns them.
    pub(super) fn queue_again(
        &mut self,
        is_it: impl Fn(&Held) -> bool,
        why: &Reason,
        now: Now,
    ) -> Vec<String> {
        let mut urls = Vec::new();
        for Held { mut work, .. } in
            self.held.extract_if(.., |held| is_it(held)).collect::<Vec<_>>()
        {
            urls.push(work.job.url().as_str().to_owned());
            self.host.forget_result(work.job.url().as_str());
            work.job = work.job.resume(0, Timestamp::ZERO);
            self.postpone(*work, now.earliest, why, true);
        }
        urls
    }
}
