//! The answers that pages have loaded, so that other pages need not ask for them again.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use foldhash::HashMap;
use http_cache_semantics::{BeforeRequest, CacheOptions, CachePolicy};
use page_render::{Kind, Request};
use polite_fetch::http::{self, HeaderValue, Method, header};
use polite_fetch::protocol::is_transient;
use polite_fetch::{Response, Url};

const MAX_BYTES: usize = 128 << 20;
/// About what an entry takes beside its body.
const ENTRY_BYTES: usize = 4096;

/// An answer is only for those who could have got it themselves.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Audience {
    pub(super) allows_private: bool,
    /// The user name and password, perhaps empty, if the user's credentials went with it.
    pub(super) login: Option<String>,
}

/// A server may name the `Origin` that has asked as the only one which may read its answer.
type Key = (Url, Option<HeaderValue>, Audience);
/// It is locked while its answer is fetched, so that two pages do not both ask.
type Slot = Arc<Mutex<Option<(Response, CachePolicy)>>>;

#[derive(Debug, Default)]
struct Entry {
    slot: Slot,
    bytes: usize,
    last_use: u64,
}

#[derive(Debug, Default)]
struct Entries {
    by_key: HashMap<Key, Entry>,
    bytes: usize,
    uses: u64,
}

#[derive(Debug, Default)]
pub(super) struct Cache(Mutex<Entries>);

impl Cache {
    /// The answer to a request, and whether that is from the cache. Data and frames are kept as their
    /// headers allow, and all else for the run.
    pub(super) fn get_or_fetch<E>(
        &self,
        request: &Request,
        audience: Audience,
        fetch: impl FnOnce() -> Result<Response, E>,
    ) -> Result<(Response, bool), E> {
        if request.method != Method::GET || request.headers.contains_key(header::RANGE) {
            return Ok((fetch()?, false));
        }
        let key = (request.url.clone(), request.headers.get(header::ORIGIN).cloned(), audience);
        let slot = self.entries().slot(&key);
        let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
        let mut asked = http::Request::new(());
        asked.headers_mut().clone_from(&request.headers);
        let is_for_run = !matches!(request.kind, Kind::Data | Kind::Frame);
        if let Some((response, policy)) = &*slot
            && (is_for_run
                || matches!(
                    policy.before_request(&asked, SystemTime::now()),
                    BeforeRequest::Fresh(_)
                ))
        {
            return Ok((response.clone(), true));
        }
        let fetched = fetch();
        let kept = fetched.as_ref().ok().filter(|it| !is_transient(it.status().as_u16()));
        *slot = kept.map(|it| (it.clone(), policy(&asked, it))).filter(|(_, policy)| {
            is_for_run || policy.is_storable() && !policy.is_stale(SystemTime::now())
        });
        let raw = |response: &Response| response.raw_body().map_or(0, |raw| raw.len());
        let bytes = slot.as_ref().map_or(0, |(it, _)| it.body().len() + raw(it));
        self.entries().weigh(&key, ENTRY_BYTES + bytes);
        Ok((fetched?, false))
    }

    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn policy(asked: &http::Request<()>, response: &Response) -> CachePolicy {
    let mut head = http::Response::new(());
    *head.status_mut() = response.status();
    head.headers_mut().clone_from(response.headers());
    let options = CacheOptions { shared: false, ..CacheOptions::default() };
    CachePolicy::new_options(asked, &head, SystemTime::now(), options)
}

impl Entries {
    fn slot(&mut self, key: &Key) -> Slot {
        self.uses += 1;
        let entry = self.by_key.entry(key.clone()).or_default();
        entry.last_use = self.uses;
        Arc::clone(&entry.slot)
    }

    /// Notes the size of an entry. If that is too much for all, those that were used longest ago go.
    fn weigh(&mut self, key: &Key, bytes: usize) {
        if let Some(entry) = self.by_key.get_mut(key) {
            self.bytes = self.bytes - std::mem::replace(&mut entry.bytes, bytes) + bytes;
        }
        if self.bytes > MAX_BYTES {
            let mut entries: Vec<_> = self.by_key.drain().collect();
            entries.sort_unstable_by_key(|(_, entry)| entry.last_use);
            for (key, entry) in entries {
                if self.bytes > MAX_BYTES / 4 * 3 {
                    self.bytes -= entry.bytes;
                } else {
                    self.by_key.insert(key, entry);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_was_used_longest_ago_goes_first() {
        let mut entries = Entries::default();
        let key =
            |name| (format!("http://a.test/{name}").parse().unwrap(), None, Audience::default());
        for name in ["a", "b", "c", "a", "d"] {
            entries.slot(&key(name));
            entries.weigh(&key(name), MAX_BYTES / 3);
        }
        assert_eq!(
            ["a", "b", "c", "d"].map(|it| entries.by_key.contains_key(&key(it))),
            [true, false, false, true]
        );
        assert_eq!(entries.bytes, MAX_BYTES / 3 * 2);
    }
}
