//! The URLs as the user gave them. A browser needs their fragments and credentials, which a result lacks.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use polite_fetch::{Fetched, Job};
use url::{Position, Url};

/// By the URL that is asked for, each request that is under way, with the URLs that share it.
#[derive(Default)]
pub(super) struct Given(Mutex<HashMap<String, Vec<Vec<Url>>>>);

impl Given {
    /// Notes a URL, and returns whether it needs a request. It does not if it differs from one that is
    /// under way only in having another fragment.
    pub(super) fn add(&self, url: &Url) -> bool {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let requests = all.entry(Job::get(url.clone()).url().to_string()).or_default();
        let is_shared = |urls: &&mut Vec<Url>| {
            urls.first().is_some_and(|first| {
                first != url && first[..Position::AfterQuery] == url[..Position::AfterQuery]
            })
        };
        match requests.iter_mut().find(is_shared) {
            Some(urls) => {
                urls.push(url.clone());
                false
            }
            None => {
                requests.push(vec![url.clone()]);
                true
            }
        }
    }

    /// The URLs that a result is for.
    pub(super) fn take(&self, fetched: &Fetched) -> Vec<Url> {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (url, mut requests) = all.remove_entry(fetched.url()).unwrap_or_default();
        let urls = requests.pop();
        if !requests.is_empty() {
            all.insert(url, requests);
        }
        urls.unwrap_or_else(|| fetched.url().parse().into_iter().collect())
    }
}
