//! Which origins were crawled with a login, so that no later run asks them without one. Only the
//! kind of a login is kept, never its value.

use std::collections::{BTreeMap, BTreeSet};

use crawl_frontier::{Frontier, Lease};
use polite_fetch::Url;
use polite_fetch::http::header::{AUTHORIZATION, COOKIE};
use polite_fetch::protocol::Policy;
use serde::{Deserialize, Serialize};

use super::notes;
use crate::Result;
use crate::login::{Login, Missing, origin};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Logins {
    origins: BTreeMap<String, Login>,
    /// The names of the user's other headers.
    headers: BTreeSet<String>,
    /// Whether any run signed its requests.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    signed: bool,
}

impl Logins {
    /// Adds this run's logins to those of the crawl. `seeds` may hold passwords.
    pub(crate) fn compare<'a>(
        frontier: &mut dyn Frontier,
        policy: &Policy,
        seeds: impl Iterator<Item = &'a Url>,
    ) -> Result<(Self, Missing)> {
        let now = frontier.now()?.into();
        let mut ours = Self { signed: policy.signs(), ..Self::default() };
        for seed in seeds {
            let file = policy.has_file_cookies_for(seed, now).then_some(Login::CookieFile);
            ours.origins
                .extend(Login::of_seed(seed, policy).or(file).map(|kind| (origin(seed), kind)));
        }
        let names = policy.header_names().chain(policy.host_header_names(None));
        let others = names.filter(|name| ![COOKIE, AUTHORIZATION].contains(name));
        ours.headers = others.map(ToString::to_string).collect();

        let mut all: Self = notes::read(frontier, notes::LOGINS)?.unwrap_or_default();
        let mut logins = all.origins.clone();
        logins.retain(|origin, _| {
            let in_file = |url: Url| policy.has_file_cookies_for(&url, now);
            !ours.origins.contains_key(origin) && !origin.parse().is_ok_and(in_file)
        });
        let headers = all.headers.difference(&ours.headers).cloned().collect();
        let signature = all.signed && !ours.signed;
        if ours != Self::default() {
            all.signed |= ours.signed;
            all.origins.append(&mut ours.origins);
            all.headers.append(&mut ours.headers);
            notes::write(frontier, notes::LOGINS, &all)?;
        }
        Ok((all, Missing { logins, headers, signature, ..Missing::default() }))
    }

    /// A cookie file can also log in to origins that are no seed's.
    pub(crate) fn note_cookies(
        &mut self,
        frontier: &mut dyn Frontier,
        policy: &Policy,
        leases: &[Lease],
    ) -> Result<()> {
        if leases.is_empty() || !policy.has_cookie_file() {
            return Ok(());
        }
        let now = frontier.now()?.into();
        let urls = leases.iter().filter_map(|lease| Url::parse(&lease.urls.first()?.url).ok());
        for url in urls.filter(|url| policy.has_file_cookies_for(url, now)) {
            if !self.origins.contains_key(&origin(&url)) {
                // Another worker may have added one meanwhile.
                *self = notes::read(frontier, notes::LOGINS)?.unwrap_or_default();
                self.origins.insert(origin(&url), Login::CookieFile);
                notes::write(frontier, notes::LOGINS, self)?;
            }
        }
        Ok(())
    }
}
