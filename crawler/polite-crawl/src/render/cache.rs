//! The answers that pages have loaded, so that other pages need not ask for them again.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use foldhash::HashMap;
use http_cache_semantics::{BeforeRequest, CacheOptions, CachePolicy};
use page_render::{Kind, Request};
use polite_fetch::http::{self, HeaderValue, Method, header};
use polite_fetch::protocol::is_transient;
use polite_fetch::{Response, Url};

use super::loader::Unanswered;

/// What has failed after all its attempts is not asked for by the pages of the next so long.
const FAILURE_STANDS: Duration = Duration::from_secs(60);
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
type Slot = Arc<Mutex<Option<Kept>>>;

#[derive(Debug)]
enum Kept {
    Answer(Box<(Response, CachePolicy)>),
    /// With the time until which it stands.
    Failure(Box<Result<Response, Unanswered>>, SystemTime),
}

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
    pub(super) fn get_or_fetch(
        &self,
        request: &Request,
        audience: Audience,
        fetch: impl FnOnce() -> Result<Response, Unanswered>,
    ) -> Result<(Response, bool), Unanswered> {
        if request.method != Method::GET || request.headers.contains_key(header::RANGE) {
            return Ok((fetch()?, false));
        }
        let key = (request.url.clone(), request.headers.get(header::ORIGIN).cloned(), audience);
        let slot = self.entries().slot(&key);
        let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
        let mut asked = http::Request::new(());
        asked.headers_mut().clone_from(&request.headers);
        let is_for_run = !matches!(request.kind, Kind::Data | Kind::Frame);
        let now = SystemTime::now();
        let is_fresh = |policy: &CachePolicy| {
            matches!(policy.before_request(&asked, now), BeforeRequest::Fresh(_))
        };
        match &*slot {
            Some(Kept::Answer(kept)) if is_for_run || is_fresh(&kept.1) => {
                return Ok((kept.0.clone(), true));
            }
            Some(Kept::Failure(result, until)) if now < *until => {
                return Ok((Result::clone(result)?, true));
            }
            _ => {}
        }
        let fetched = fetch();
        let now = SystemTime::now();
        *slot = match &fetched {
            Ok(response) if !is_transient(response.status().as_u16()) => {
                let policy = policy(&asked, response);
                let is_useful = is_for_run || policy.is_storable() && !policy.is_stale(now);
                is_useful.then(|| Kept::Answer(Box::new((response.clone(), policy))))
            }
            Err(Unanswered::Unwanted | Unanswered::Refused(_)) => None,
            _ => Some(Kept::Failure(Box::new(fetched.clone()), now + FAILURE_STANDS)),
        };
        let kept = fetched.as_ref().ok().filter(|_| slot.is_some());
        let bytes = kept.map_or(0, |it| it.body().len() + it.raw_body().map_or(0, |raw| raw.len()));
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
