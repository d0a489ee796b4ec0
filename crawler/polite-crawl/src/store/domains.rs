//! The domains whose hosts this worker is asking.
//!
//! A worker claims a host's domain with its lease, and one worker at a time can. So all the sessions
//! that share a domain's pace are in one process, and need not ask the store before each request.

use std::collections::BTreeSet;
use std::time::Duration;

use crawl_frontier::{Claim, Frontier, Lease, Release, Report};
use foldhash::HashMap;
use polite_fetch::Timestamp;
use polite_fetch::protocol::{Domain, Policy};

use crate::Result;
use crate::error::damaged;

/// The least that a host waits whose domain another worker has.
const TAKEN_FOR: Duration = Duration::from_millis(250);
/// Of many such hosts, so many come back in each delay, and one in a millisecond at most.
const TURNS: u32 = 10;

#[derive(Default)]
struct Held {
    domain: Domain,
    leases: usize,
}

#[derive(Default)]
pub(crate) struct Domains {
    held: HashMap<String, Held>,
    /// For the domains that other workers had, when the last host that was given back is due again.
    turns: HashMap<String, Timestamp>,
}

impl Domains {
    /// The pace that a leased host shares.
    pub(crate) fn of(&self, host: &str) -> Option<Domain> {
        Some(self.held.get(Domain::name_of(host)?)?.domain.clone())
    }

    /// Claims the domains of new leases. It gives back those for which that fails, and returns the rest.
    pub(crate) fn take(
        &mut self,
        frontier: &mut dyn Frontier,
        policy: &Policy,
        mut leases: Vec<Lease>,
    ) -> Result<Vec<Lease>> {
        let names: BTreeSet<_> =
            leases.iter().filter_map(|lease| Domain::name_of(&lease.host)).collect();
        if names.is_empty() {
            return Ok(leases);
        }
        let renewal = |name| self.held.get(name).map(|held| Claim::Renew(held.domain.to_bytes()));
        let claims: Vec<_> =
            names.into_iter().map(|name| (name, renewal(name).unwrap_or(Claim::Take))).collect();
        let answers = frontier.claim(&claims)?;
        let now = frontier.now()?.into();
        self.turns.retain(|_, turn| *turn > now);
        let mut taken = BTreeSet::new();
        for ((name, claim), answer) in claims.into_iter().zip(answers) {
            match answer {
                None => drop(taken.insert(name.to_owned())),
                Some(claimed) if claim == Claim::Take => {
                    let domain = Domain::restore(&claimed.state, now)
                        .map_err(|cause| damaged(format!("{name}: {cause}")))?;
                    if claimed.lapsed {
                        domain.recover(policy, now);
                    }
                    self.held.insert(name.into(), Held { domain, leases: 0 });
                }
                Some(_) => {}
            }
        }
        let is_taken = |lease: &mut Lease| {
            Domain::name_of(&lease.host).is_some_and(|name| taken.contains(name))
        };
        let returned: Vec<_> = leases
            .extract_if(.., is_taken)
            .map(|lease| self.give_back(&lease, policy, now))
            .collect();
        if !returned.is_empty() {
            frontier.report(&returned)?;
        }
        for name in leases.iter().filter_map(|lease| Domain::name_of(&lease.host)) {
            self.held.get_mut(name).into_iter().for_each(|held| held.leases += 1);
        }
        Ok(leases)
    }

    /// Stores the domains of the reports, and gives up those whose last lease ends. Says of each report
    /// whether another worker has taken over its domain.
    pub(crate) fn report(
        &mut self,
        frontier: &mut dyn Frontier,
        reports: &[Report],
    ) -> Result<Vec<bool>> {
        let names: Vec<_> = reports.iter().map(|report| Domain::name_of(&report.host)).collect();
        for (name, _) in names.iter().zip(reports).filter(|(_, report)| report.release.is_some()) {
            name.and_then(|name| self.held.get_mut(name))
                .into_iter()
                .for_each(|held| held.leases = held.leases.saturating_sub(1));
        }
        let mut claims = Vec::new();
        for name in names.iter().flatten().copied().collect::<BTreeSet<_>>() {
            let Some(Held { domain, leases }) = self.held.get(name) else { continue };
            let state = domain.to_bytes();
            if *leases == 0 {
                self.held.remove(name);
                claims.push((name, Claim::Release(state)));
            } else {
                claims.push((name, Claim::Renew(state)));
            }
        }
        let answers = if claims.is_empty() { Vec::new() } else { frontier.claim(&claims)? };
        let lost: Vec<_> = claims
            .iter()
            .zip(answers)
            .filter(|(_, answer)| answer.is_none())
            .map(|((name, _), _)| *name)
            .collect();
        Ok(names.iter().map(|name| name.is_some_and(|name| lost.contains(&name))).collect())
    }
    fn give_back(&mut self, lease: &Lease, policy: &Policy, now: Timestamp) -> Report {
        let turn =
            self.turns.entry(Domain::name_of(&lease.host).unwrap_or_default().into()).or_default();
        let step = (policy.delay() / TURNS).max(Duration::from_millis(1));
        *turn = (*turn + step).clamp(now + TAKEN_FOR, now + policy.longest_wait().max(TAKEN_FOR));
        let mut report = Report::new(lease);
        report.release = Some(Release::ReadyAt((*turn).into()));
        // The host's next lease will not say that an earlier holder vanished, so its bytes must.
        if lease.lapsed
            && let Ok(mut host) = policy.restore(&lease.state)
        {
            host.recover(now);
            report.state = Some(host.to_bytes());
        }
        report
    }
}
