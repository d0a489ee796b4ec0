//! Noticing that a login no longer works.
//!
//! An answer that leads to a login page may only mean that one URL needs other rights. The login is
//! lost when pages that it used to get lead there.

use serde::{Deserialize, Serialize};

use super::diagnosis::Diagnosis;
use super::health::{Health, REMEMBERED};
use super::job::{Job, Question};
use super::look::{Look, Sight};
use super::probe::Backlog;
use super::witness::Witness;
use crate::{Response, Url};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct LoginWatch {
    /// The URLs that have led to a login page since the login was last seen to work, each with
    /// whether it used to be served.
    pub(super) led: Vec<(String, bool)>,
    /// So many of them were believed the last time. It takes more than that for the next probes.
    patience: usize,
    /// The witnesses that have answered those probes.
    probed: Vec<String>,
    /// A seed or a witness has led to a login page.
    is_lost: bool,
    /// Where the last temporary redirect led, if its URL does not tell what that is.
    place: Option<Place>,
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

impl LoginWatch {
    fn finding(&self, look: Look) -> Option<Finding> {
        self.place.as_ref().filter(|place| look.redirects_to(&place.url)).map(|place| place.finding)
    }

    /// Notes a redirect to a place that may be a login page. Returns whether it is worth a probe:
    /// that is when a page was served before, or when a second one leads there.
    fn suspects(&mut self, job: &Job, look: Look, response: &Response) -> bool {
        let is_wanted = match self.finding(look) {
            Some(Finding::Login | Finding::Other) => return false,
            Some(_) => true,
            None if self.place.as_ref().is_some_and(|it| it.finding == Finding::Wanted) => {
                return false;
            }
            None => job.background.good_copy().is_some(),
        };
        let target = response.redirect(&job.url).and_then(Result::ok);
        let Some(url) = target.filter(|url| look.is_detour() && job.may_hop_to(url)) else {
            return false;
        };
        let finding = if is_wanted { Finding::Wanted } else { Finding::Unknown };
        self.place = Some(Place { url, allow_private: response.may_lead_to_private(), finding });
        is_wanted
    }

    /// Takes in what a probe, or the lack of one, has shown of the place.
    pub(super) fn find_place(&mut self, is_login: bool) -> Diagnosis {
        if let Some(place) = &mut self.place {
            place.finding = if is_login { Finding::Login } else { Finding::Other };
        }
        if !is_login {
            self.led.clear();
        }
        let login_page = self.place.as_ref().filter(|_| is_login).map(|place| place.url.clone());
        Diagnosis { clears_logins: !is_login, login_page, ..Diagnosis::default() }
    }

    /// Its held answers are gone.
    pub(super) fn start_over(&mut self) {
        self.led.clear();
        self.probed.clear();
        self.place.take_if(|place| place.finding == Finding::Wanted);
    }

    pub(super) fn believe(&mut self) -> Diagnosis {
        self.patience = (2 * self.led.len()).min(REMEMBERED - 1);
        self.start_over();
        Diagnosis { clears_logins: true, ..Diagnosis::default() }
    }
}

impl Health {
    /// Whether an answer leads to a login page. A password field in place of a page counts only with
    /// a login, and only where the site does not have one on its pages anyway.
    pub(super) fn leads_to_login(&self, job: &Job, look: Look, response: &Response) -> bool {
        let has_no_field = |look: Look| look.asks_for_password() == Some(false);
        let is_unusual = || match job.background.good_copy() {
            Some(earlier) => has_no_field(earlier),
            None => !self.witnesses.is_empty() && self.witnesses.looks().all(has_no_field),
        };
        look.status == 401
            || response.sight == Sight::RedirectToLogin
            || self.login.finding(look) == Some(Finding::Login)
            || job.background.has_login && look.asks_for_password() == Some(true) && is_unusual()
    }

    /// Takes in the answer to a request with a login. It may leave a doubt with the job.
    pub(super) fn watch_login(&mut self, job: &mut Job, look: Look, response: &Response) {
        let (url, watch) = (job.url.as_str(), &mut self.login);
        if job.is_probe() {
            watch.is_lost |= response.leads_to_login;
            watch.probed.extend((job.question == Some(Question::Login)).then(|| url.into()));
            return;
        }
        // A URL that is asked again may have got through a cookie gate.
        watch.led.retain(|(known, _)| known != url);
        let is_news = !job.background.is_as_before(look);
        if is_news && (response.leads_to_login || watch.suspects(job, look, response)) {
            let was_served = job.background.good_copy().is_some();
            // A seed is enough by itself.
            let times = if was_served && job.background.is_seed { 2 } else { 1 };
            watch.led.extend(std::iter::repeat_n((url.into(), was_served), times));
            job.doubt.login = true;
        }
    }

    /// What the watch needs now, if it needs anything.
    pub(super) fn need_of_login(&self, backlog: &Backlog) -> Option<Need> {
        let LoginWatch { led, patience, probed, is_lost, place } = &self.login;
        if let Some(place) = place.as_ref().filter(|place| place.finding == Finding::Wanted) {
            let (url, allow_private) = (place.url.to_string(), place.allow_private);
            let page = Witness { url, allow_private, is_seed: false, look: None };
            return Some(Need::Probe(page, Question::Place));
        }
        if *is_lost || led.iter().filter(|(_, was_served)| *was_served).count() > 1 {
            return Some(Need::Lost);
        }
        let must_decide =
            backlog.wants_to_leave() || backlog.is_too_heavy() || led.len() >= REMEMBERED;
        if backlog.logins == 0 || !(must_decide || led.len() > *patience) {
            return None;
        }
        if self.witnesses.is_empty() {
            // The login has not been seen to work at all.
            let is_all = must_decide && (backlog.has_run_out || led.len() > 1);
            return if is_all { Some(Need::Lost) } else { None };
        }
        let is_asked =
            |it: &&Witness| probed.contains(&it.url) || led.iter().any(|(url, _)| *url == it.url);
        let next = self.witnesses.seed_first().find(|witness| !is_asked(witness));
        Some(next.map_or(Need::Belief, |witness| Need::Probe(witness.clone(), Question::Login)))
    }
}
