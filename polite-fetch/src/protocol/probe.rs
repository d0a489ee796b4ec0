//! What must be found out before a crawl asks for its next URL, and the probes that find it out.

use host_throttle::Timestamp;
use url::Url;

use super::diagnosis::{Background, Diagnosis, Doubt};
use super::health::REMEMBERED;
use super::host::Host;
use super::job::{Job, Question};
use super::origin::Standing;
use super::policy::Policy;
use super::witness::Witness;
use super::{belief, login};
use crate::{Destination, Fetched, Outcome, Response, SiteFile};

/// So many failures are held before a probe.
const MAX_FAILURES: usize = 8;
/// The most bytes of bodies to hold. A larger answer is no server's error page, and no notice.
pub(super) const MAX_HELD_BYTES: u64 = 512 << 10;

/// What a driver has in hand for one host.
#[derive(Clone, Copy, Debug, Default)]
pub struct Backlog {
    /// It has URLs to ask for.
    pub has_urls: bool,
    /// It has none, and will get none unless it keeps a result.
    pub has_run_out: bool,
    /// Other hosts wait for its place.
    pub must_make_way: bool,
    held: usize,
    bytes: u64,
    failures: usize,
    pub(super) looks: usize,
    pub(super) logins: usize,
}

impl Backlog {
    /// Adds a result that it holds.
    pub fn add(&mut self, fetched: &Fetched, doubt: Doubt) {
        self.held += 1;
        self.bytes += fetched.response().map_or(0, Response::size);
        self.failures += usize::from(doubt.failure);
        self.looks += usize::from(doubt.look.is_some());
        self.logins += usize::from(doubt.login);
    }

    pub(super) fn is_too_heavy(&self) -> bool {
        self.bytes > MAX_HELD_BYTES
    }

    pub(super) fn wants_to_leave(&self) -> bool {
        self.has_run_out || self.must_make_way
    }
}

/// What comes before a crawl's next URL.
#[derive(Debug)]
#[must_use]
#[allow(clippy::large_enum_variant, reason = "it is consumed at once")]
pub enum Inquiry {
    /// Carry out this job. Its result is only a diagnosis.
    Probe(Job),
    /// Apply this to all held results, and inquire again.
    Found(Diagnosis),
    /// The login no longer works for this origin. Apply the diagnosis, and ask for none of
    /// [its URLs](Host::has_lost_login) in this run.
    LoginLost(String, Diagnosis),
}

impl Policy {
    /// What must come before any other request, if anything. Only jobs
    /// [with probes](Job::with_probes) give cause for that.
    pub fn inquire(&self, host: &mut Host, backlog: Backlog, now: Timestamp) -> Option<Inquiry> {
        loop {
            let health = &mut host.health;
            let (page, question) = if let Some(need) = health.need_of_login(&backlog) {
                match need {
                    login::Need::Probe(page, question) => (page, question),
                    login::Need::Belief => return Some(Inquiry::Found(health.login.believe())),
                    login::Need::Lost => {
                        let (origin, diagnosis) = health.lose_login();
                        return Some(Inquiry::LoginLost(origin, diagnosis));
                    }
                }
            } else if let Some(need) = health.need_of_spell(&backlog) {
                match need {
                    belief::Need::Probe(page) => (page, Question::Spell),
                    belief::Need::Url => return None,
                    belief::Need::Belief => return Some(Inquiry::Found(host.believe_spell())),
                    belief::Need::Outage(look) => {
                        return Some(Inquiry::Found(self.condemn(host, look, now)));
                    }
                }
            } else if let Some(page) = health.refusals.to_test().filter(|_| !health.is_down) {
                (page, Question::Refusal)
            } else if let Some(page) = self.witness_to_failures(host, &backlog, now) {
                (page, Question::Health)
            } else {
                // Nothing can be found out, so what cannot be held any longer stands.
                let is_full = backlog.is_too_heavy() || backlog.held > 2 * REMEMBERED;
                let must_stand = backlog.held > 0 && (backlog.has_run_out || is_full);
                return must_stand.then(|| Inquiry::Found(Diagnosis::clearing_all()));
            };
            match (self.probe(host, &page, question, now), question) {
                (Some(job), _) => return Some(Inquiry::Probe(job)),
                (None, Question::Place) => {
                    return Some(Inquiry::Found(host.health.login.find_place(false)));
                }
                (None, Question::Refusal) => {
                    return Some(Inquiry::Found(host.health.refusals.stand()));
                }
                (None, _) => host.forget_page(&page.url),
            }
        }
    }

    /// `None` if the page may not be asked for.
    fn probe(
        &self,
        host: &Host,
        page: &Witness,
        question: Question,
        now: Timestamp,
    ) -> Option<Job> {
        let url =
            Url::parse(&page.url).ok().filter(|url| !host.has_lost_login(url)).filter(|url| {
                let allows =
                    |kind: &SiteFile| match host.find(url, *kind).map(|it| it.standing(now)) {
                        Some(Standing::Rules(file)) => file.forbids(url, self.purposes()).is_none(),
                        Some(Standing::Unreachable(_)) => false,
                        _ => self.check_url(url, page.allow_private).is_ok(),
                    };
                SiteFile::needed_for(self.purposes()).iter().all(allows)
            })?;
        let background = Background { earlier: page.look, ..Background::default() };
        let job = Job::get(url)
            .destination(Destination::Document)
            .allow_private(page.allow_private)
            .follow_redirects(false);
        Some(Job { question: Some(question), ..job.with_probes(background) })
    }

    /// The page to probe, if failures call for that.
    fn witness_to_failures(
        &self,
        host: &Host,
        backlog: &Backlog,
        now: Timestamp,
    ) -> Option<Witness> {
        let Host { health, pacing, .. } = host;
        let is_full = backlog.failures >= MAX_FAILURES || backlog.is_too_heavy();
        let must_decide = backlog.failures > 0 && (is_full || backlog.wants_to_leave());
        // Five failures can take longer than anybody waits, if each has a back-off.
        let is_slow = pacing.failures() > 1
            && pacing.backoff() > self.max_wait()
            && now.since(pacing.failing_since()) > self.max_wait();
        // During an outage probes take turns with the queue, since the good pages may have broken.
        let is_due =
            if health.is_down { !health.probed_last } else { pacing.keeps_failing() || is_slow };
        let is_wanted = must_decide || is_due && backlog.has_urls;
        health.witnesses.last().filter(|_| is_wanted && !health.is_cached).cloned()
    }
}

impl Host {
    /// Without a page to probe, an outage can no longer be confirmed.
    pub(super) fn forget_page(&mut self, url: &str) {
        self.health.witnesses.forget(url);
        self.health.login.forget_page(url);
        if self.health.witnesses.is_empty() {
            self.health.spell = None;
            self.end_outage();
        }
    }

    fn believe_spell(&mut self) -> Diagnosis {
        let diagnosis = self.health.believe_spell();
        if self.health.witnesses.is_empty() {
            self.end_outage();
        }
        diagnosis
    }

    /// Takes in that a held result was given up without a diagnosis, so that its URL is still queued.
    pub fn forget_result(&mut self, url: &str) {
        let health = &mut self.health;
        health.refusals.urls.retain(|known| known.url != url);
        health.spell.iter_mut().for_each(|spell| spell.forget(url));
        health.login.forget(url);
        health.login.end_round();
    }
}

impl Job {
    /// Why its driver must hold the result in which it has ended, if it must.
    pub fn doubt(&self, fetched: &Fetched) -> Option<Doubt> {
        let is_small = match &fetched.outcome {
            Outcome::Failed(_) => true,
            Outcome::Answered(response) => response.size <= MAX_HELD_BYTES,
            _ => false,
        };
        let is_held = is_small && self.has_probes && !self.is_probe() && !self.doubt.is_cleared();
        is_held.then_some(self.doubt)
    }
}
