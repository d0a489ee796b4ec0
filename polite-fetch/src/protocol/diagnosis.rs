//! What a crawl and the policy tell each other, so that no result is kept without reason.
//!
//! The policy may have a [`Doubt`] about a result. The driver holds such a result until a later
//! [`Diagnosis`] clears the doubt, or says to ask for the URL again.

use serde::{Deserialize, Serialize};
use url::Url;

use super::health::REMEMBERED;
use super::job::Job;
use super::look::Look;

/// What a crawl knows of a URL before it asks for it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Background {
    /// The [look](crate::Response::look) of its last answer.
    pub earlier: Option<Look>,
    /// The user gave it.
    pub is_seed: bool,
    /// The request carries a login.
    pub has_login: bool,
    /// What the driver needs to queue it again.
    pub label: u64,
}

impl Background {
    /// Its last answer, if that was a 2xx.
    pub(super) fn good_copy(self) -> Option<Look> {
        self.earlier.filter(|earlier| earlier.is_good())
    }

    /// Whether `look` is more than an edit of its last answer.
    pub(super) fn is_transformed(self, look: Look) -> bool {
        self.earlier.is_some_and(|earlier| !look.resembles(earlier))
    }

    pub(super) fn is_as_before(self, look: Look) -> bool {
        self.earlier.is_some_and(|earlier| earlier.is_like(look))
    }
}

/// A URL that was answered a short while ago.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Answered {
    /// What was asked for.
    pub url: String,
    /// That of its [`Background`].
    pub label: u64,
    pub(super) allow_private: bool,
}

impl Job {
    /// Adds its URL to a list, in place of the oldest if need be. Returns false if it was there.
    pub(super) fn note_in(&self, list: &mut Vec<Answered>) -> bool {
        let is_new = list.iter().all(|known| known.url != self.url.as_str());
        if is_new {
            list.drain(..list.len().saturating_sub(REMEMBERED - 1));
            let (url, label) = (self.url.as_str().into(), self.background.label);
            list.push(Answered { url, label, allow_private: self.allow_private });
        }
        is_new
    }
}

/// Why a result may not be the page's own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Doubt {
    /// It is a failure, which may be the host's.
    pub(super) failure: bool,
    /// That is a refusal of a URL which was never good, so believing it loses no page.
    pub(super) is_harmless: bool,
    /// It has this look, which the host may be showing for every URL.
    pub(super) look: Option<Look>,
    /// It leads to a login page, or may.
    pub(super) login: bool,
}

impl Doubt {
    pub(super) fn is_cleared(self) -> bool {
        !self.failure && self.look.is_none() && !self.login
    }
}

/// What has been learnt about the results that a driver holds.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Diagnosis {
    /// The host is down, or refuses us. Queue the URLs of all held results again.
    pub is_down: bool,
    /// The answers for these URLs were not their own. Queue them again, even if they were kept.
    pub disowned: Vec<Answered>,
    pub(super) clears_failures: bool,
    pub(super) clears_harmless: bool,
    /// The host has shown this, so it does not show any other look for every URL.
    pub(super) shown: Option<Look>,
    pub(super) clears_looks: bool,
    pub(super) clears_logins: bool,
    /// This has turned out to be a login page, so that redirects to it are in doubt for that too.
    pub(super) login_page: Option<Url>,
}

impl Diagnosis {
    pub(super) fn clearing_all() -> Self {
        Self { clears_failures: true, clears_looks: true, clears_logins: true, ..Self::default() }
    }

    /// Takes from a doubt what has been cleared, and returns whether its result can now be kept. A
    /// request tells only about the results that had come when it was sent.
    pub fn clear(&self, doubt: &mut Doubt) -> bool {
        doubt.failure &= !(self.clears_failures || self.clears_harmless && doubt.is_harmless);
        doubt.login &= !self.clears_logins;
        doubt.login |=
            doubt.look.zip(self.login_page.as_ref()).is_some_and(|(it, to)| it.redirects_to(to));
        let is_outlived = |held: Look| self.shown.is_some_and(|shown| !shown.is_like(held));
        doubt.look.take_if(|held| self.clears_looks || is_outlived(*held));
        doubt.is_cleared()
    }
}
