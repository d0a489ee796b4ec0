//! The logins that a run lacks. Their URLs stay queued.

use std::collections::BTreeMap;

use polite_fetch::Url;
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
}

impl Missing {
    /// Why a URL must stay queued, if it must.
    pub(crate) fn reason(&self, url: &Url) -> Option<Reason> {
        if self.logins.is_empty() {
            return None;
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
