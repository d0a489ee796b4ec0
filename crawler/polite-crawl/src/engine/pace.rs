//! The delay that sets the pace of a run, for the user to see.

use std::time::{Duration, SystemTime};

use crawl_frontier::LoggedRequest;

/// A host that is overdue by this much has nothing more to be asked.
const GRACE: Duration = Duration::from_secs(5);

/// The host with the longest delay among those that were asked lately.
#[derive(Debug, Default)]
pub(super) struct Pace {
    host: String,
    delay: Duration,
    asked: Option<SystemTime>,
}

impl Pace {
    pub(super) fn note(&mut self, host: &str, request: &LoggedRequest) {
        let is_recent = |asked| {
            request.started.duration_since(asked).unwrap_or_default()
                < self.delay.saturating_add(GRACE)
        };
        let stands =
            self.host != host && self.delay >= request.delay && self.asked.is_some_and(is_recent);
        if !stands && !request.for_robots {
            host.clone_into(&mut self.host);
            (self.delay, self.asked) = (request.delay, Some(request.started));
        }
    }

    pub(super) fn get(&self) -> Option<(String, Duration)> {
        self.asked.map(|_| (self.host.clone(), self.delay))
    }
}
