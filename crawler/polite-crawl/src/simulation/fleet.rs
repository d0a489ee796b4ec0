//! A frontier that several workers share. A folder plays the part of Redis: both pass one
//! conformance suite, and a folder can run on virtual time.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use crawl_frontier::{
    Claim, Claimed, Folder, Frontier, Lease, Link, Mark, Notice, Outlook, Renewal, Report, Result,
    Session,
};

use super::clock::Clock;

struct Server {
    folder: Folder,
    notices: Vec<Notice>,
    /// How many workers have begun and are still there.
    workers: usize,
    connections: usize,
    /// Until when each connection counts as idle.
    idle: BTreeMap<usize, SystemTime>,
    /// The connection that holds each domain, and until when.
    holders: BTreeMap<String, (usize, SystemTime)>,
    term: Duration,
}

/// One worker's connection.
pub(super) struct Connection {
    server: Arc<Mutex<Server>>,
    number: usize,
    notices_read: usize,
    has_begun: bool,
}

impl Connection {
    pub(super) fn to_new_server(dir: &Path, clock: &Clock) -> Self {
        let folder = Folder::open(dir).unwrap().with_clock(clock.for_store());
        let server = Server {
            folder,
            notices: Vec::new(),
            workers: 0,
            connections: 0,
            idle: BTreeMap::new(),
            holders: BTreeMap::new(),
            term: Duration::ZERO,
        };
        Self { server: Arc::new(Mutex::new(server)), number: 0, notices_read: 0, has_begun: false }
    }

    pub(super) fn another(&self) -> Self {
        let mut server = self.server.lock().unwrap();
        server.connections += 1;
        Self {
            server: Arc::clone(&self.server),
            number: server.connections,
            notices_read: 0,
            has_begun: false,
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        if let Ok(mut server) = self.server.lock() {
            server.workers -= usize::from(self.has_begun);
        }
    }
}

macro_rules! passed_on {
    ($($name:ident($($argument:ident: $kind:ty),*) -> $result:ty;)*) => {$(
        fn $name(&mut self, $($argument: $kind),*) -> Result<$result> {
            self.server.lock().unwrap().folder.$name($($argument),*)
        }
    )*};
}

impl Frontier for Connection {
    /// A folder that begins ends all leases, so it does so only for a worker that is alone.
    fn begin(&mut self, session: &Session) -> Result<()> {
        let mut server = self.server.lock().unwrap();
        self.has_begun = true;
        server.workers += 1;
        server.term = session.term;
        if server.workers == 1 { server.folder.begin(session) } else { Ok(()) }
    }

    fn notices(&mut self) -> Result<Vec<Notice>> {
        let mut server = self.server.lock().unwrap();
        let new = server.folder.notices()?;
        server.notices.extend(new);
        let from = std::mem::replace(&mut self.notices_read, server.notices.len());
        Ok(server.notices[from..].to_vec())
    }

    fn idle_workers(&mut self, term: Duration) -> Result<u64> {
        let mut server = self.server.lock().unwrap();
        let now = server.folder.now()?;
        server.idle.retain(|number, until| *number != self.number && *until > now);
        let others = server.idle.len() as u64;
        server.idle.insert(self.number, now + term);
        Ok(others)
    }

    /// A folder has one worker, so it would grant them all.
    fn claim(&mut self, claims: &[(&str, Claim)]) -> Result<Vec<Option<Claimed>>> {
        let mut server = self.server.lock().unwrap();
        let now = server.folder.now()?;
        let (expires, mut answers) = (now + server.term, Vec::new());
        for (name, claim) in claims {
            let holder = server.holders.get(*name).copied();
            let is_own = holder.is_some_and(|(number, _)| number == self.number);
            if !is_own && (*claim != Claim::Take || holder.is_some_and(|(_, until)| now < until)) {
                answers.push(None);
                continue;
            }
            match claim {
                Claim::Release(_) => server.holders.remove(*name),
                _ => server.holders.insert((*name).into(), (self.number, expires)),
            };
            let claimed = server.folder.claim(&[(name, claim.clone())])?.remove(0).unwrap();
            answers.push(Some(Claimed { lapsed: holder.is_some() && !is_own, ..claimed }));
        }
        Ok(answers)
    }

    /// The server never crashes.
    fn commit(&mut self) -> Result<()> {
        Ok(())
    }

    passed_on! {
        now() -> SystemTime;
        note(name: &str) -> Option<String>;
        keep_note(name: &str, value: &str, replace: bool) -> String;
        announce(seeds: &[String]) -> ();
        add(links: &[Link]) -> ();
        first_urls(urls: &[(&str, &str)]) -> Vec<Option<String>>;
        keep_marks(marks: &[(&str, Vec<Mark>)], most: usize) -> Vec<Vec<u32>>;
        reopen(pages: &[crawl_frontier::Entry]) -> ();
        lease_host(host: &str) -> Option<Lease>;
        lease(hosts: usize, urls: usize) -> Vec<Lease>;
        report(reports: &[Report]) -> Vec<Option<Renewal>>;
        pause(host: &str, until: SystemTime) -> SystemTime;
        reserve(total: u64, limit: Option<u64>) -> u64;
        outlook() -> Outlook;
    }
}
