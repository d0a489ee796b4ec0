//! The logins that a run has, and those that it lacks. The URLs of those stay queued.

use std::collections::BTreeMap;

use polite_fetch::http::header::{AUTHORIZATION, COOKIE, HeaderName};
use polite_fetch::protocol::Policy;
use polite_fetch::{Url, host_name};
use serde::{Deserialize, Serialize};

use crate::Reason;

/// The kind of a login. It is stored as it displays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each has its name")]
pub enum Login {
    #[serde(rename = "a password")]
    Password,
    #[serde(rename = "a Cookie header")]
    CookieHeader,
    #[serde(rename = "an Authorization header")]
    AuthorizationHeader,
    #[serde(rename = "a cookie file")]
    CookieFile,
}

impl Login {
    /// Whether a run has one for any origin.
    pub(crate) fn is_given(seeds: &[Url], policy: &Policy) -> bool {
        policy.has_cookie_file()
            || Self::in_headers(policy.header_names()).or(Self::of_host(None, policy)).is_some()
            || seeds.iter().any(|seed| seed.authority().contains('@'))
    }

    /// Also true if it has a header that may be one, such as `X-API-Key`.
    pub(crate) fn may_be_given(seeds: &[Url], policy: &Policy) -> bool {
        let mut names = policy.header_names().chain(policy.host_header_names(None));
        Self::is_given(seeds, policy) || names.any(|name| !name.as_str().starts_with("accept"))
    }

    /// The one that goes to the origin of `seed`, unless that is a cookie file's.
    pub(crate) fn of_seed(seed: &Url, policy: &Policy) -> Option<Self> {
        let password = seed.authority().contains('@').then_some(Self::Password);
        password
            .or_else(|| Self::in_headers(policy.header_names()))
            .or_else(|| Self::of_host(Some(host_name(seed)), policy))
    }

    /// The one in the headers that are for this host alone, or for any.
    pub(crate) fn of_host(host: Option<&str>, policy: &Policy) -> Option<Self> {
        Self::in_headers(policy.host_header_names(host))
    }

    pub(crate) fn in_headers<'a>(names: impl IntoIterator<Item = &'a HeaderName>) -> Option<Self> {
        let names = Vec::from_iter(names);
        let has = |name| names.contains(&&name);
        let kinds = [(COOKIE, Self::CookieHeader), (AUTHORIZATION, Self::AuthorizationHeader)];
        kinds.into_iter().find_map(|(name, kind)| has(name).then_some(kind))
    }
}

impl std::fmt::Display for Login {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// What earlier runs had, and this one has not.
#[derive(Debug, Default)]
pub(crate) struct Missing {
    /// By origin.
    pub(crate) logins: BTreeMap<String, Login>,
    pub(crate) headers: Vec<String>,
    pub(crate) signature: bool,
    /// The hosts and origins that an earlier part of the same work has had to leave.
    pub(crate) left: BTreeMap<String, Reason>,
}

impl Missing {
    /// Why a URL must stay queued, if it must.
    pub(crate) fn reason(&self, url: &Url) -> Option<Reason> {
        if self.logins.is_empty() && self.left.is_empty() {
            return None;
        }
        if let Some(why) = self.left.get(host_name(url)).or_else(|| self.left.get(&origin(url))) {
            return Some(why.clone());
        }
        // A login for http also goes to the https of the same host.
        let upgraded = url.host_str().filter(|_| url.scheme() == "https" && url.port().is_none());
        let origins = [Some(origin(url)), upgraded.map(|host| format!("http://{host}"))];
        origins
            .into_iter()
            .flatten()
            .find_map(|origin| self.logins.get_key_value(&origin).map(explain))
    }

    pub(crate) fn reasons(&self) -> impl Iterator<Item = Reason> {
        self.logins.iter().map(explain)
    }
}

fn explain((origin, login): (&String, &Login)) -> Reason {
    Reason::MissingLogin { origin: origin.clone(), login: *login }
}

pub(crate) fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}
