//! One page's requests: which wait, which are with the caller, and how many there may be.

use std::collections::{HashMap, VecDeque};

use bytes::Bytes;
use http::Method;
use url::Url;

use crate::{Kind, Request, Trouble};

pub(crate) const MAX_REQUESTS: usize = 500;
pub(crate) const MAX_REPEATS: usize = 25;
/// So many are with the caller at once, each on a thread.
const AT_ONCE: usize = 8;
/// A request with a larger body is an upload, and fails.
pub(crate) const MAX_BODY: usize = 1 << 20;

#[derive(Default)]
pub(crate) struct Traffic {
    waiting: VecDeque<(String, Request)>,
    /// By the ids of the requests.
    with_caller: HashMap<String, Kind>,
    repeats: HashMap<(Method, Url, Bytes), usize>,
    /// Those that are not for [assets](Kind::is_asset).
    pub(crate) count: usize,
}

impl Traffic {
    pub(crate) fn add(&mut self, id: String, request: Request) -> Result<(), Trouble> {
        if !request.kind.is_asset() {
            let key = (request.method.clone(), request.url.clone(), request.body.clone());
            let repeats = self.repeats.entry(key).or_default();
            *repeats += 1;
            self.count += 1;
            if *repeats > MAX_REPEATS && request.kind == Kind::Data {
                return Err(Trouble::Polls);
            } else if self.count > MAX_REQUESTS {
                return Err(Trouble::TooManyRequests);
            }
        }
        self.waiting.push_back((id, request));
        Ok(())
    }

    /// The next request for the caller, if there is room for one.
    pub(crate) fn take(&mut self) -> Option<(String, Request)> {
        let (id, request) = self.waiting.pop_front_if(|_| self.with_caller.len() < AT_ONCE)?;
        self.with_caller.insert(id.clone(), request.kind);
        Some((id, request))
    }

    pub(crate) fn finish(&mut self, id: &str) -> Option<Kind> {
        self.with_caller.remove(id)
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.with_caller.is_empty() && self.waiting.is_empty()
    }
}
