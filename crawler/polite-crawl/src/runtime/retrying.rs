//! A shared frontier whose calls are repeated while it is unavailable.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use crawl_frontier::{
    Claim, Claimed, Entry, ErrorKind, Frontier, Lease, Link, Mark, Notice, Outlook, Renewal,
    Report, Result, Session,
};

use super::inbox::Inbox;

const RETRY: Duration = Duration::from_millis(100);
/// How long a worker that is told to stop still waits for its frontier.
const LAST_WAIT: Duration = Duration::from_secs(3);

/// Meanwhile the inbox forbids all requests.
pub(super) struct Retrying {
    pub(super) frontier: Box<dyn Frontier>,
    pub(super) inbox: Arc<Inbox>,
}

impl Retrying {
    fn repeat<T>(&mut self, mut call: impl FnMut(&mut dyn Frontier) -> Result<T>) -> Result<T> {
        let mut give_up = None;
        loop {
            let result = call(&mut *self.frontier);
            let outage =
                result.as_ref().err().filter(|error| error.kind() == ErrorKind::Unavailable);
            if self.inbox.set_outage(outage) {
                outage.inspect(|error| tracing::warn!("waiting for the frontier: {error}"));
            }
            let now = Instant::now();
            let gives_up =
                self.inbox.is_stopping() && *give_up.get_or_insert(now + LAST_WAIT) < now;
            if outage.is_none() || gives_up {
                return result;
            }
            std::thread::sleep(RETRY);
        }
    }
}

macro_rules! repeated {
    ($($name:ident($($argument:ident: $kind:ty),*) -> $result:ty;)*) => {$(
        fn $name(&mut self, $($argument: $kind),*) -> Result<$result> {
            self.repeat(|frontier| frontier.$name($($argument),*))
        }
    )*};
}

impl Frontier for Retrying {
    repeated! {
        begin(session: &Session) -> ();
        now() -> SystemTime;
        note(name: &str) -> Option<String>;
        keep_note(name: &str, value: &str, replace: bool) -> String;
        announce(seeds: &[String]) -> ();
        notices() -> Vec<Notice>;
        add(links: &[Link]) -> ();
        first_urls(urls: &[(&str, &str)]) -> Vec<Option<String>>;
        keep_marks(marks: &[(&str, Vec<Mark>)], most: usize) -> Vec<Vec<u32>>;
        claim(claims: &[(&str, Claim)]) -> Vec<Option<Claimed>>;
        reopen(pages: &[Entry]) -> ();
        lease(hosts: usize, urls: usize) -> Vec<Lease>;
        lease_host(host: &str) -> Option<Lease>;
        report(reports: &[Report]) -> Vec<Option<Renewal>>;
        pause(host: &str, until: SystemTime) -> SystemTime;
        reserve(total: u64, limit: Option<u64>) -> u64;
        outlook() -> Outlook;
        idle_workers(term: Duration) -> u64;
        commit() -> ();
    }
}
