//! The hosts of one registrable domain, which share a pace.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use host_throttle::{DomainState, HostState, Timestamp};
use xxhash_rust::xxh3::xxh3_64;

use super::host::Host;
use super::policy::Policy;
use super::step::TimeRange;
use crate::{Error, ErrorKind};

const VERSION: u8 = 2;

/// The pace of a registrable domain. Clones share it, and so do all hosts that [join](Host::join) one.
#[derive(Clone, Debug, Default)]
pub struct Domain(Arc<Mutex<DomainState>>);

#[derive(Clone, Debug)]
pub(super) struct Membership {
    /// Tells the host from the domain's others.
    id: u64,
    domain: Domain,
}

fn id_of(host: &str) -> u64 {
    xxh3_64(host.as_bytes())
}

impl Domain {
    /// The registrable domain of a host, by the Public Suffix List. An IP address has none.
    pub fn name_of(host: &str) -> Option<&str> {
        let last = host.rsplit('.').next().unwrap_or_default();
        let is_address = host.ends_with(']') || last.bytes().all(|byte| byte.is_ascii_digit());
        (!is_address).then(|| psl::domain_str(host).unwrap_or(host))
    }

    /// The name under which a store keeps the domain of a host.
    pub(crate) fn key_of(host: &str) -> Option<String> {
        Self::name_of(host).map(|name| format!("*.{name}"))
    }

    /// Takes in a pause that one of its hosts asks for.
    pub(crate) fn hear_pause(&self, host: &str, until: Timestamp, now: Timestamp) {
        self.state().pause(id_of(host), until, now);
    }

    /// A form for storage.
    pub fn to_bytes(&self) -> Vec<u8> {
        // Writing to memory cannot fail.
        postcard::to_extend(&*self.state(), vec![VERSION]).unwrap_or_default()
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote. No bytes make a domain that was never asked.
    ///
    /// # Errors
    /// If the bytes are damaged, or come from a later version.
    pub fn restore(bytes: &[u8], now: Timestamp) -> Result<Self, Error> {
        let state = match bytes {
            [] => Some(DomainState::default()),
            [VERSION, rest @ ..] => postcard::from_bytes(rest).ok(),
            _ => None,
        };
        let message = "a domain's stored state is damaged, or comes from a later version";
        let mut state = state.ok_or_else(|| Error::new(ErrorKind::Store, message))?;
        state.rewind(now);
        Ok(Self(Arc::new(Mutex::new(state))))
    }

    /// Takes over from a holder that vanished, and may have sent a request just now.
    pub fn recover(&self, policy: &Policy, now: Timestamp) {
        self.state().recover(policy.delay(), now);
    }

    pub(crate) fn idle_at(&self) -> Timestamp {
        self.state().idle_at()
    }

    /// Whether any host has joined it.
    pub(crate) fn has_hosts(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }

    fn state(&self) -> MutexGuard<'_, DomainState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Host {
    /// Has the host with this name share the pace of its domain. That is no part of its bytes.
    pub fn join(&mut self, name: &str, domain: Domain) {
        self.membership = Some(Membership { id: id_of(name), domain });
    }

    /// Takes in a pause that the host itself asks for, which may then hold for its whole domain.
    pub fn hear_pause(&mut self, until: Timestamp, now: Timestamp) {
        self.pause(until);
        if let Some(Membership { id, domain }) = &self.membership {
            domain.state().pause(*id, until, now);
        }
    }

    pub(super) fn take_domains_pause(&mut self) {
        let until = self.membership.as_ref().map(|it| it.domain.state().paused_until());
        self.pause(until.unwrap_or_default());
    }
}

impl Policy {
    /// Takes the domain's turn for a request that the host has `acquired`, or says when to come back.
    pub(super) fn domain_wait(
        &self,
        host: &Host,
        acquired: &HostState,
        TimeRange { earliest, latest }: TimeRange,
    ) -> Option<Timestamp> {
        let Membership { id, domain } = host.membership.as_ref()?;
        let (member, ends) = ((*id, acquired, &self.pacing), self.latest_end(earliest));
        domain.state().acquire(member, (earliest, latest), ends, self.longest_wait()).err()
    }

    /// Takes the turn in a `domain` that other fetchers share, or says when to come back. Its pause becomes
    /// the host's. Requests in flight are not counted there, since a killed fetcher would leave its own behind.
    pub(crate) fn take_turn(
        &self,
        domain: &Domain,
        name: &str,
        host: &mut Host,
        now: Timestamp,
    ) -> Option<Timestamp> {
        let mut state = domain.state();
        host.inherit_pause(state.paused_until());
        let member = (id_of(name), &host.pacing, &self.pacing);
        (host.paused_until() <= now)
            .then(|| state.acquire(member, (now, now), now, self.longest_wait()).err())?
    }

    /// Tells the domain how many requests the host has in flight.
    pub(super) fn update_domain(&self, host: &Host) {
        if let Some(Membership { id, domain }) = &host.membership {
            domain.state().update((*id, &host.pacing, &self.pacing), host.held_until);
        }
    }
}
