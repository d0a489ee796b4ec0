//! The logins that a run lacks. Their URLs stay queued.

use std::collections::BTreeMap;

use polite_fetch::Url;

/// What earlier runs had, and this one has not.
#[derive(Debug, Default)]
pub(crate) struct Missing {
    /// Each origin, with the kind of its login in words.
    pub(crate) logins: BTreeMap<String, String>,
    pub(crate) headers: Vec<String>,
    pub(crate) signature: bool,
}

impl Missing {
    /// Why a URL must stay queued, if it must.
    pub(crate) fn reason(&self, url: &Url) -> Option<String> {
        if self.logins.is_empty() {
            return None;
        }
        // A login for http also goes to the https of the same host.
        let upgraded = url.host_str().filter(|_| url.scheme() == "https" && url.port().is_none());
        let origins = [Some(origin(url)), upgraded.map(|host| format!("http://{host}"))];
        origins
            .into_iter()
            .flatten()
            .find_map(|origin| Some(explain(&origin, self.logins.get(&origin)?)))
    }

    pub(crate) fn reasons(&self) -> impl Iterator<Item = String> {
        self.logins.iter().map(|(origin, kind)| explain(origin, kind))
    }
}

fn explain(origin: &str, kind: &str) -> String {
    format!("{origin} was crawled with {kind}; give that again, or go on without it (--anonymous)")
}

pub(crate) fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}
