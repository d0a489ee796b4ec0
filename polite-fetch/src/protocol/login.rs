//! Noticing that a login no longer works.
//!
//! An answer that leads to a login page may only mean that one URL needs other rights. The login is
//! lost when pages that it used to get lead there.

use serde::{Deserialize, Serialize};

use super::diagnosis::{Answered, Diagnosis};
use super::health::{Health, REMEMBERED};
use super::host::Host;
use super::job::{Job, Question};
use super::look::{Look, Sight};
use super::probe::Backlog;
use super::witness::Witness;
use crate::{Response, Url};

/// So many earlier pages are kept beside the witnesses, which may all be public.
const SAMPLES: usize = 12;
/// So many of them are added to each round of probes but the first.
const SAMPLES_IN_ROUND: usize = 4;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct LoginWatch {
    /// The 1st, 2nd, 4th, 8th page that was served, and so on.
    samples: Vec<Witness>,
    served: u64,
    run: Evidence,
}

/// What counts only for one run, since the next may have another login.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Evidence {
    /// The latest URLs that led to a login page, or may have, and the origin of the last.
    led: Vec<Answered>,
    origin: String,
    /// How many have come since the last round of probes, and how many rounds there have been.
    unjudged: usize,
    rounds: u32,
    /// The pages that have answered in this round.
    probed: Vec<String>,
    /// The pages that used to be served, and now lead there. A seed counts twice.
    turned: Vec<String>,
    /// A probe has led there.
    is_lost: bool,
    /// Where the last temporary redirect led, if its URL does not tell what that is.
    place: Option<Place>,
    /// The origins for which the login is lost.
    lost: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Place {
    url: Url,
    allow_private: bool,
    finding: Finding,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Finding {
    Unknown,
    /// A probe must find out.
    Wanted,
    Login,
    Other,
}

/// What the watch needs before the next URL is asked for.
pub(super) enum Need {
    Probe(Witness, Question),
    Belief,
    Lost,
}

fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}

impl Evidence {
    fn finding(&self, look: Look) -> Option<Finding> {
        self.place.as_ref().filter(|place| look.redirects_to(&place.url)).map(|place| place.finding)
    }

    /// Notes a redirect to a place that may be a login page, and returns whether to hold it. A place
    /// is looked at when a page that was served leads there, or a second URL does.
    fn suspects(&mut self, job: &Job, look: Look, response: &Response) -> bool {
        let (known, was_served) = (self.finding(look), job.background.good_copy().is_some());
        let is_busy = self.place.as_ref().is_some_and(|place| place.finding == Finding::Wanted);
        if matches!(known, Some(Finding::Login | Finding::Other)) || known.is_none() && is_busy {
            return false;
        }
        let target = response.redirect(&job.url).and_then(Result::ok);
        let Some(url) = target.filter(|_| look.is_detour()) else { return false };
        let finding = match (job.may_hop_to(&url), was_served, known) {
            (true, false, None) | (false, true, None) => Finding::Unknown,
            (true, ..) => Finding::Wanted,
            // It cannot be asked, as on another host. Two served pages must do as proof.
            (false, true, Some(_)) => Finding::Login,
            (false, false, _) => return false,
        };
        self.is_lost |= finding == Finding::Login;
        self.place = Some(Place { url, allow_private: response.may_lead_to_private(), finding });
        was_served || finding == Finding::Wanted
    }

    fn note(&mut self, job: &Job) {
        job.note_in(&mut self.led);
        self.origin = origin(&job.url);
    }
}

impl LoginWatch {
    pub(super) fn begin_run(&mut self) {
        self.run = Evidence::default();
    }

    /// Takes in what a probe, or the lack of one, has shown of the place.
    pub(super) fn find_place(&mut self, is_login: bool) -> Diagnosis {
        let Some(place) = &mut self.run.place else { return Diagnosis::default() };
        place.finding = if is_login { Finding::Login } else { Finding::Other };
        let login_page = is_login.then(|| place.url.clone());
        // The last URL was only suspected.
        if let Some(last) = self.run.led.last().filter(|_| !is_login).map(|last| last.url.clone()) {
            self.forget(&last);
        }
        Diagnosis { clears_logins: !is_login, login_page, ..Diagnosis::default() }
    }

    /// Takes in that a URL's last answer no longer counts.
    pub(super) fn forget(&mut self, url: &str) {
        self.run.led.retain(|known| known.url != url);
        self.run.turned.retain(|known| known != url);
    }

    /// Takes in that a page cannot be probed.
    pub(super) fn forget_page(&mut self, url: &str) {
        self.samples.retain(|known| known.url != url);
    }

    pub(super) fn end_round(&mut self) {
        self.run.unjudged = 0;
        self.run.probed.clear();
        self.run.place.take_if(|place| place.finding == Finding::Wanted);
    }

    pub(super) fn believe(&mut self) -> Diagnosis {
        if self.run.rounds > 0 {
            let turn = SAMPLES_IN_ROUND.min(self.samples.len());
            self.samples.rotate_left(turn);
        }
        self.run.rounds = self.run.rounds.saturating_add(1);
        self.end_round();
        Diagnosis { clears_logins: true, ..Diagnosis::default() }
    }

    fn sample(&mut self, job: &Job, look: Look) {
        self.served += 1;
        if self.served.is_power_of_two() && self.samples.len() < SAMPLES {
            self.samples.push(Witness::new(job.url.as_str(), job.allow_private, Some(look)));
        }
    }
}

impl Health {
    /// Whether an answer leads to a login page. A password field in place of a page counts only with
    /// a login, and only where there was none.
    pub(super) fn leads_to_login(&self, job: &Job, look: Look, response: &Response) -> bool {
        let has_no_field = |look: Look| look.asks_for_password() == Some(false);
        let is_form = || match job.background.good_copy() {
            Some(earlier) => {
                has_no_field(earlier) && (look.is_login_page() || !look.resembles(earlier))
            }
            None => {
                look.is_login_page()
                    && !self.witnesses.is_empty()
                    && self.witnesses.looks().all(has_no_field)
            }
        };
        look.status == 401
            || response.sight == Sight::RedirectToLogin
            || self.login.run.finding(look) == Some(Finding::Login)
            || job.background.has_login && look.asks_for_password() == Some(true) && is_form()
    }

    /// Takes in the answer to a request with a login. It may leave a doubt with the job.
    pub(super) fn watch_login(&mut self, job: &mut Job, look: Look, response: &Response) {
        let url = job.url.as_str();
        if job.is_probe() {
            let run = &mut self.login.run;
            if response.leads_to_login {
                (run.is_lost, run.origin) = (true, origin(&job.url));
            }
            return run.probed.extend((job.question == Some(Question::Login)).then(|| url.into()));
        }
        // A URL that is asked again may have got through a cookie gate.
        self.login.forget(url);
        let (run, is_news) = (&mut self.login.run, !job.background.is_as_before(look));
        if is_news && (response.leads_to_login || run.suspects(job, look, response)) {
            run.note(job);
            run.unjudged += 1;
            run.is_lost |= run.lost.contains(&run.origin);
            let is_sure = response.leads_to_login || run.finding(look) == Some(Finding::Wanted);
            if is_sure && job.background.good_copy().is_some() {
                let times = if job.background.is_seed { 2 } else { 1 };
                run.turned.extend(std::iter::repeat_n(url.into(), times));
            }
            job.doubt.login = true;
        } else if look.is_login_page() && self.witnesses.looks().all(|known| known.is_like(look)) {
            // It may be a front page with a login box. If nothing else comes, it was not.
            run.note(job);
        } else if look.is_page() {
            self.login.sample(job, look);
        }
    }

    /// What the watch needs now, if it needs anything.
    pub(super) fn need_of_login(&self, backlog: &Backlog) -> Option<Need> {
        let LoginWatch { samples, run, .. } = &self.login;
        if let Some(place) = run.place.as_ref().filter(|place| place.finding == Finding::Wanted) {
            let page = Witness::new(place.url.as_str(), place.allow_private, None);
            return Some(Need::Probe(page, Question::Place));
        }
        let has_served_nothing =
            self.witnesses.iter().all(|it| it.look.is_some_and(Look::is_login_page))
                && self.witnesses.show_one_shell(1)
                || self.witnesses.is_empty();
        let is_all = backlog.has_run_out || run.unjudged >= REMEMBERED || backlog.is_too_heavy();
        if run.is_lost
            || run.turned.len() > 1
            || has_served_nothing && is_all && !run.led.is_empty()
        {
            return Some(Need::Lost);
        }
        let patience = 2_usize.saturating_pow(run.rounds).min(REMEMBERED);
        let is_due = run.unjudged >= patience || backlog.wants_to_leave() || backlog.is_too_heavy();
        if backlog.logins == 0 || !is_due || self.witnesses.is_empty() {
            return None;
        }
        let can_tell = |page: &&Witness| {
            !run.probed.contains(&page.url)
                && run.led.iter().all(|led| led.url != page.url)
                && page.url.strip_prefix(&run.origin).is_some_and(|path| path.starts_with('/'))
        };
        let is_thorough = run.rounds > 0 || backlog.has_run_out && run.led.len() > 1;
        let samples = samples.iter().take(if is_thorough { SAMPLES_IN_ROUND } else { 0 });
        let next = self.witnesses.seed_first().chain(samples).find(can_tell);
        Some(next.map_or(Need::Belief, |page| Need::Probe(page.clone(), Question::Login)))
    }

    /// Gives up the origin whose login is lost, and returns it.
    pub(super) fn lose_login(&mut self) -> (String, Diagnosis) {
        let Evidence { led: disowned, origin, mut lost, .. } = std::mem::take(&mut self.login.run);
        lost.retain(|known| *known != origin);
        lost.push(origin.clone());
        self.login.run.lost = lost;
        self.spell = None;
        (origin, Diagnosis { is_down: true, disowned, ..Diagnosis::default() })
    }
}

impl Host {
    /// Whether the login has been found [lost](super::Inquiry::LoginLost) for a URL's origin, in this run.
    pub fn has_lost_login(&self, url: &Url) -> bool {
        let lost = &self.health.login.run.lost;
        !lost.is_empty() && lost.contains(&origin(url))
    }
}
