//! Finds loops of redirects that set cookies, among the URLs that this run has ended.

use crawl_frontier::{Visit, host_of};
use foldhash::HashMap;
use polite_fetch::protocol::MAX_REDIRECTS;

use crate::Reason;

/// The most memory for redirects. The hops of a loop come close together, so old ones can go.
const MAX_WEIGHT: usize = 2 << 20;
const OVERHEAD: usize = 100;
/// How often a URL is queued again for a loop over several hosts.
const MAX_REPEATS: u8 = 2;

#[derive(Debug)]
pub(crate) struct Redirect {
    pub(super) target: String,
    pub(super) sets_cookies: bool,
}

#[derive(Debug, Default)]
pub(super) struct Loops {
    redirects: HashMap<String, Redirect>,
    repeats: HashMap<String, u8>,
    weight: usize,
    /// The URLs to queue again, once their visits are reported.
    pub(super) to_repeat: Vec<String>,
    /// How many URLs ended in a loop for want of a jar.
    pub(super) without_jar: u64,
}

impl Loops {
    pub(super) fn note(&mut self, url: String, redirect: Redirect) {
        if self.weight > MAX_WEIGHT {
            self.redirects.clear();
            self.repeats.clear();
            self.weight = 0;
        }
        self.weight += url.len() + redirect.target.len() + OVERHEAD;
        self.redirects.insert(url, redirect);
    }

    /// If the visit closes a loop, has its target asked again, or else gives it a reason.
    pub(super) fn check(&mut self, visit: &mut Visit, has_jar: bool, is_shared: bool) {
        let url = &visit.queued.url;
        if !matches!(visit.status, Some(300..400)) {
            self.redirects.remove(url);
            return;
        }
        let Some(chain) = self.chain(url) else { return };
        let spans_hosts = chain.iter().any(|hop| host_of(&hop.target) != host_of(url));
        let Some(target) = chain.first().map(|hop| hop.target.clone()) else { return };
        let reason = if !has_jar {
            self.without_jar += 1;
            Reason::CookieLoop
        } else if spans_hosts && is_shared {
            Reason::SharedCookieLoop
        } else if let repeats @ ..MAX_REPEATS = self.repeats.entry(target.clone()).or_default()
            && spans_hosts
        {
            *repeats += 1;
            return self.to_repeat.push(target);
        } else {
            Reason::RedirectLoop
        };
        visit.reason = Some(reason.stored());
    }

    /// The redirects from `url` back to it, if one of them sets cookies.
    fn chain(&self, url: &str) -> Option<Vec<&Redirect>> {
        let mut chain = Vec::new();
        let mut at = url;
        for _ in 0..=MAX_REDIRECTS {
            let hop = self.redirects.get(at)?;
            chain.push(hop);
            at = &hop.target;
            if at == url {
                return chain.iter().any(|hop| hop.sets_cookies).then_some(chain);
            }
        }
        None
    }
}
