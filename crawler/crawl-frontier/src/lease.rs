//! Holding a host.

use std::time::{SystemTime, UNIX_EPOCH};

use crate::{Queued, Visit};

/// The sole right to ask a host, until the term passes without a [`Report`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Lease {
    /// The host's name.
    pub host: String,
    /// Tells this lease from any other on the host.
    pub token: u64,
    /// The bytes that were last reported; empty at first.
    pub state: Vec<u8>,
    /// An earlier holder vanished, and may have sent requests that `state` does not show.
    pub lapsed: bool,
    /// Until when the host is paused.
    pub paused_until: SystemTime,
    /// How many of its URLs are fetched or failed.
    pub pages: u64,
    /// Its next URLs: those postponed whose time has come, then the least deep, oldest first,
    /// and then those that go [last](crate::Link::is_last), in the same order.
    pub urls: Vec<Queued>,
}

impl Lease {
    /// A lease on a host that was never asked.
    pub fn new(host: impl Into<String>, token: u64) -> Self {
        Self {
            host: host.into(),
            token,
            state: Vec::new(),
            lapsed: false,
            paused_until: UNIX_EPOCH,
            pages: 0,
            urls: Vec::new(),
        }
    }
}

/// What the holder of a lease has to say. An empty one just renews the lease.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// As in the lease.
    pub host: String,
    /// As in the lease.
    pub token: u64,
    /// The URLs that are done. Their links are queued first, even if the lease is lost.
    pub visits: Vec<Visit>,
    /// The URLs that must wait.
    pub postponed: Vec<Postponed>,
    /// The host's new bytes.
    pub state: Option<Vec<u8>>,
    /// A pause. It is merged by maximum, even if the lease is lost.
    pub paused_until: SystemTime,
    /// How many further URLs to hand out.
    pub want: usize,
    /// Asks for a [sample](Renewal::sample) from this far into the host's queue, from 0.0 (the
    /// first URL) to 1.0 (the last), whatever `want` is. A store may ignore it.
    pub sample: Option<f64>,
    /// Ends the lease. The URLs that it did not report stay queued, as they were.
    pub release: Option<Release>,
}

impl Report {
    /// A report with nothing in it.
    pub fn new(lease: &Lease) -> Self {
        Self {
            host: lease.host.clone(),
            token: lease.token,
            visits: Vec::new(),
            postponed: Vec::new(),
            state: None,
            paused_until: UNIX_EPOCH,
            want: 0,
            sample: None,
            release: None,
        }
    }

    /// The place of the sample, brought within its range.
    pub(crate) fn sample_fraction(&self) -> Option<f64> {
        self.sample.map(|at| if at.is_nan() { 0.0 } else { at.clamp(0.0, 1.0) })
    }
}

/// A URL that stays queued, until its [`not_before`](Queued::not_before).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Postponed {
    /// The URL as it was handed out, with its attempts and its time brought up to date.
    pub queued: Queued,
    /// Why it waits.
    pub reason: String,
    /// Whether the crawl waits for it. If not, the next session gets it at once.
    pub awaited: bool,
}

impl Postponed {
    /// A postponed URL.
    pub fn new(queued: Queued, reason: impl Into<String>, awaited: bool) -> Self {
        Self { queued, reason: reason.into(), awaited }
    }
}

/// When a host may be leased again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Release {
    /// From this time on, and the crawl waits for that.
    ReadyAt(SystemTime),
    /// From this time on, or at once in the next session. The crawl does not wait for it.
    ParkedUntil(SystemTime),
}

/// The answer to a [`Report`] on a lease that goes on.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Renewal {
    /// Further URLs, none of which this lease holds already.
    pub urls: Vec<Queued>,
    /// The ready URL nearest to where the [report](Report::sample) asked, of those that this lease
    /// did not hold. It is chosen before `urls`, and is held like them. A postponed URL whose time
    /// has come is taken only if there is no other. Beyond 10,000 ready URLs, a
    /// folder estimates the place.
    pub sample: Option<Queued>,
    /// Until when the host is paused, by anyone.
    pub paused_until: SystemTime,
}

impl Renewal {
    /// A renewal.
    pub fn new(urls: Vec<Queued>, paused_until: SystemTime) -> Self {
        Self { urls, sample: None, paused_until }
    }
}

/// What a worker says of a domain. One worker at a time holds a domain, for the term of a lease.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Claim {
    /// It wants the domain.
    Take,
    /// It goes on holding it. These are its bytes.
    Renew(Vec<u8>),
    /// It gives it up, with these bytes.
    Release(Vec<u8>),
}

/// The answer to a [`Claim`] on a domain that no other worker holds or has taken over.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Claimed {
    /// The bytes that were last reported; empty at first.
    pub state: Vec<u8>,
    /// An earlier holder vanished, and may have sent requests that `state` does not show.
    pub lapsed: bool,
}
