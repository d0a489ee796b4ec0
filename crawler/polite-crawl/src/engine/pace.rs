//! The delay that sets the pace of a run, for the user to see.

use std::time::{Duration, SystemTime};

use crawl_frontier::LoggedRequest;

/// A host that is overdue by this much has nothing more to be asked.
const GRACE: Duration = Duration::from_secs(5);

/// The host with the longest delay among those that were asked lately.
#[derive(Debug, Default)]
pub(super) struct Pace(Option<(String, Duration, SystemTime)>);

impl Pace {
    pub(super) fn note(&mut self, host: &str, request: &LoggedRequest) {
        if request.for_robots {
            return;
        }
        match &mut self.0 {
            Some((slowest, delay, asked)) if slowest == host => {
                (*delay, *asked) = (request.delay, request.started);
            }
            Some((_, delay, asked))
                if *delay >= request.delay
                    && request.started.duration_since(*asked).unwrap_or_default()
                        < delay.saturating_add(GRACE) => {}
            other => *other = Some((host.into(), request.delay, request.started)),
        }
    }

    pub(super) fn get(&self) -> Option<(String, Duration)> {
        self.0.as_ref().map(|(host, delay, _)| (host.clone(), *delay))
    }
}
