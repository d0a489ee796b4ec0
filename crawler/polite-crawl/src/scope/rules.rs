//! Whether one link is wanted: scope, patterns, depth, odd shapes and the user's filter.

use std::borrow::Cow;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crawl_frontier::{Link, host_of};
use foldhash::{HashMap, HashSet};
use polite_fetch::protocol::{Domain, MAX_REDIRECTS};

use super::patterns::Patterns;
use crate::Reason;
use crate::plan::{Plan, Scope};
use crate::tag::{Kind, Tag};

/// The limit of the sitemaps protocol, and of many servers and browsers.
pub(crate) const MAX_URL: usize = 2048;
/// A path that has one segment more often than this is taken for a loop of relative links.
const MAX_REPEATS: usize = 5;

pub(crate) type Filter = Box<dyn FnMut(&str, u32) -> bool + Send>;

pub(crate) struct Rules {
    scope: Scope,
    /// The hosts or the domains in scope. Under [`Scope::Prefix`], each with its folders.
    places: HashMap<Box<str>, HashSet<Box<str>>>,
    patterns: Patterns,
    max_depth: Option<u32>,
    filter: Option<Filter>,
    /// No link is followed from what it admits, so no trap can be entered.
    ignores_traps: bool,
}

impl Rules {
    pub(crate) fn new(plan: &Plan, patterns: Patterns, filter: Option<Filter>) -> Self {
        let scope = plan.scope.unwrap_or_default();
        Self {
            scope,
            places: HashMap::default(),
            patterns,
            max_depth: plan.max_depth,
            filter,
            ignores_traps: plan.only_asks,
        }
    }

    /// The registrable domain of `host`, if the scope takes in all of that.
    pub(super) fn whole_domain<'a>(&self, host: &'a str) -> Option<&'a str> {
        (self.scope == Scope::Domain).then(|| domain(host))
    }

    /// Takes a seed into the scope, and returns whether that widened it.
    pub(crate) fn widen(&mut self, seed: &str) -> bool {
        if self.scope == Scope::Any || self.is_in_scope(seed, Kind::Page) {
            return false;
        }
        let folders = self.places.entry(place(self.scope, seed).into()).or_default();
        if self.scope == Scope::Prefix {
            let path = location(seed);
            let folder = path
                .rsplit_once('/')
                .filter(|(_, last)| last.is_empty() || last.contains('.'))
                .map_or(path, |(folder, _)| folder);
            folders.insert(folder.into());
        }
        true
    }

    /// Why a link is not to be queued, if it is not, as the folder keeps that.
    pub(crate) fn objection(&mut self, link: &Link) -> Option<Cow<'static, str>> {
        let url = &link.url;
        let tag = Tag::from(link.tag);
        if tag.seed && tag.hops == 0 {
            return None;
        }
        // A sitemap may be anywhere.
        let objection =
            if tag.kind != Kind::Sitemap && !tag.seed && !self.is_in_scope(url, tag.kind) {
                Reason::OutOfScope
            } else if let Some(mismatch) = self.patterns.rule_out(url, tag) {
                mismatch
            } else if url.len() > MAX_URL && !self.ignores_traps {
                Reason::UrlTooLong
            } else if repeats_itself(url) && !self.ignores_traps {
                Reason::RepeatingPath
            } else if u32::from(tag.hops) > MAX_REDIRECTS {
                Reason::TooManyHops
            } else if let Some(limit) = self.max_depth.filter(|limit| link.depth > *limit) {
                Reason::TooDeep(limit)
            } else {
                let filter = self.filter.as_mut()?;
                match catch_unwind(AssertUnwindSafe(|| filter(url, link.depth))) {
                    Ok(true) => return None,
                    Ok(false) => Reason::Filtered,
                    Err(_) => Reason::FilterPanicked,
                }
            };
        Some(objection.stored().into())
    }

    fn is_in_scope(&self, url: &str, kind: Kind) -> bool {
        match (self.scope, self.places.get(place(self.scope, url))) {
            (Scope::Any, _) => true,
            (Scope::Prefix, Some(folders)) if kind == Kind::Page => {
                let path = location(url);
                folders.contains(path)
                    || path.match_indices('/').any(|(at, _)| folders.contains(&path[..at]))
            }
            (_, folders) => folders.is_some(),
        }
    }
}

fn place(scope: Scope, url: &str) -> &str {
    if scope == Scope::Domain { domain(host_of(url)) } else { host_of(url) }
}

pub(crate) fn domain(host: &str) -> &str {
    Domain::name_of(host).unwrap_or(host)
}

/// A normalised URL up to its path.
pub(crate) fn origin_of(url: &str) -> &str {
    url.match_indices('/').nth(2).map_or(url, |(at, _)| &url[..at])
}

/// The host, port and path, so that http and https count alike.
fn location(url: &str) -> &str {
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    rest.split_once('?').map_or(rest, |(before, _)| before)
}

fn repeats_itself(url: &str) -> bool {
    if url.bytes().filter(|&byte| byte == b'/').count() <= MAX_REPEATS + 2 {
        return false;
    }
    let mut segments: Vec<&str> = location(url).split('/').collect();
    segments.sort_unstable();
    segments.chunk_by(|a, b| a == b).any(|same| same.len() > MAX_REPEATS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scopes_and_traps() {
        use Scope::{Any, Domain, Host, Prefix};
        for (scope, seed, url, wanted) in [
            (Host, "http://a.test/x", "https://a.test:8443/y", true),
            (Host, "http://a.test/", "http://www.a.test/", false),
            (Domain, "http://www.a.co.uk/", "http://docs.a.co.uk/", true),
            (Domain, "http://www.a.co.uk/", "http://b.co.uk/", false),
            (Domain, "http://127.0.0.1/", "http://127.1.0.1/", false),
            (Prefix, "http://a.test/docs/index.html", "https://a.test/docs/b/c?d", true),
            (Prefix, "http://a.test/docs", "http://a.test/docs/b", true),
            (Prefix, "http://a.test/docs/", "http://a.test/docs-old/b", false),
            (Prefix, "http://a.test/", "http://a.test/b", true),
            (Any, "http://a.test/", "http://b.test/0/0/0/0.png", true),
            (Any, "http://a.test/", &format!("http://b.test/{}", "a/b/".repeat(6)), false),
            (Any, "http://a.test/", &format!("http://b.test/{}", "a".repeat(MAX_URL)), false),
        ] {
            let plan = Plan { scope: Some(scope), ..Plan::default() };
            let mut rules = Rules::new(&plan, Patterns::new(&plan).unwrap(), None);
            rules.widen(seed);
            assert_eq!(
                rules.objection(&Link::new(url, 1)).is_none(),
                wanted,
                "{scope:?} {seed} {url}"
            );
        }
    }
}
