//! The URLs as the user gave them. A result lacks the number of its line, and the fragment and the
//! credentials that a browser needs.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use polite_fetch::{Fetched, Job};
use url::{Position, Url};

/// Whom a result is for.
#[derive(Clone, Default)]
pub(super) struct Asker {
    pub(super) line: Option<u64>,
    /// Only for a browser.
    pub(super) url: Option<Url>,
}

pub(super) struct Given {
    has_browser: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    requests: u64,
    /// The first request of each run of lines, with its line. Most lists are one run.
    runs: Vec<(u64, u64)>,
    /// With a browser: by the URL that is asked for, each request under way, with those who share it.
    shared: HashMap<String, Vec<(u64, Vec<Asker>)>>,
}

impl Given {
    pub(super) fn new(has_browser: bool) -> Self {
        Self { has_browser, state: Mutex::default() }
    }

    /// Notes a URL, and returns whether it needs a request. For a browser it does not, if it differs from
    /// one that is under way only in having another fragment.
    pub(super) fn add(&self, url: &Url, line: Option<u64>) -> bool {
        let mut state = self.state();
        let request = state.requests;
        if self.has_browser {
            let asker = Asker { line, url: Some(url.clone()) };
            let requests = state.shared.entry(Job::get(url.clone()).url().to_string()).or_default();
            let is_shared = |(_, askers): &&mut (u64, Vec<Asker>)| {
                askers.first().and_then(|first| first.url.as_ref()).is_some_and(|first| {
                    first != url && first[..Position::AfterQuery] == url[..Position::AfterQuery]
                })
            };
            if let Some((_, askers)) = requests.iter_mut().find(is_shared) {
                askers.push(asker);
                return false;
            }
            requests.push((request, vec![asker]));
        } else if let Some(line) = line.filter(|line| state.line_of(request) != Some(*line)) {
            state.runs.push((request, line));
        }
        state.requests += 1;
        true
    }

    /// Those whom the result of a request is for.
    pub(super) fn take(&self, request: u64, fetched: &Fetched) -> Vec<Asker> {
        let mut state = self.state();
        let Some((url, mut requests)) = state.shared.remove_entry(fetched.url()) else {
            let url = self.has_browser.then(|| fetched.url().parse().ok()).flatten();
            return vec![Asker { line: state.line_of(request), url }];
        };
        let own = requests.extract_if(.., |(number, _)| *number == request).last();
        if !requests.is_empty() {
            state.shared.insert(url, requests);
        }
        own.map_or_else(|| vec![Asker::default()], |(_, askers)| askers)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn line_of(&self, request: u64) -> Option<u64> {
        let runs = &self.runs[..self.runs.partition_point(|(first, _)| *first <= request)];
        runs.last().map(|(first, line)| line + (request - first))
    }
}
