//! What the clones of a fetcher share, and the calls that they make to its policy.

use std::sync::Arc;

use host_throttle::{Clock, Timestamp};

use super::hosts::{Entry, Hosts};
use super::shared::SharedHosts;
use super::store::HostStore;
use super::turns::Turns;
use crate::protocol::{Host, Policy, Step};
use crate::{Error, Job, Response};

pub(crate) struct Engine {
    pub(crate) policy: Policy,
    pub(crate) hosts: Arc<Hosts>,
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) sharing: Sharing,
}

/// What a fetcher shares with others.
pub(crate) enum Sharing {
    Nothing,
    Hosts(SharedHosts),
    Pace(Turns),
}

impl Sharing {
    pub(crate) fn new(
        store: Option<Arc<dyn HostStore>>,
        hosts: &Hosts,
        policy: &Policy,
        clock: &Arc<dyn Clock>,
    ) -> Self {
        match store {
            None => Self::Nothing,
            Some(store) if store.processes().is_some() => {
                Self::Pace(Turns::new(hosts.id, store, policy, clock))
            }
            Some(store) => Self::Hosts(SharedHosts::new(store, policy, clock)),
        }
    }

    /// Whether each step goes through a store, and so may block.
    pub(super) fn is_remote(&self) -> bool {
        matches!(self, Self::Hosts(_))
    }
}

impl Engine {
    pub(super) fn entry(&self, host: &str) -> Arc<Entry> {
        self.hosts.entry(host, &self.policy, &*self.clock)
    }

    /// Where in its queue a failing host's next URL should come from.
    #[cfg(feature = "async")]
    pub(crate) fn elsewhere(&self, host: &str) -> Option<f64> {
        self.entry(host).with_host(|host| host.elsewhere())
    }

    /// About how much memory a host takes.
    #[cfg(feature = "async")]
    pub(crate) fn weight(&self, host: &str) -> usize {
        self.entry(host).weight()
    }

    /// A signed request anew, if it has waited a second or more for a descriptor. Nothing bounds that
    /// wait, so its signature could expire in it. `since` is by `clock`.
    #[cfg(any(feature = "ureq", feature = "async"))]
    fn signed_again(
        &self,
        request: &crate::Request,
        since: Timestamp,
    ) -> Option<Box<crate::Request>> {
        (self.policy.signs() && self.clock.now().since(since).as_secs() > 0).then(|| {
            let mut request = Box::new(request.clone());
            self.policy.sign(&mut request);
            request
        })
    }

    /// Sends, with a ready transport only once the request fits within the limit on open files. That
    /// wait is not the site's doing, so it comes before the time-out. The permit is for the body too.
    #[cfg(any(feature = "ureq", feature = "async"))]
    pub(crate) async fn with_descriptor<T, F: Future<Output = Result<T, Error>>>(
        &self,
        request: &crate::Request,
        is_own_transport: bool,
        send: impl Fn(Option<Box<crate::Request>>) -> F,
    ) -> Result<(T, Option<scrapekit_wire::DescriptorPermit>), Error> {
        if is_own_transport {
            return Ok((send(None).await?, None));
        }
        let since = self.clock.now();
        let saves = matches!(request.output, crate::request::Output::File(_));
        loop {
            let permit = scrapekit_wire::DescriptorPermit::wait(saves).await;
            match send(self.signed_again(request, since)).await {
                Ok(head) => return Ok((head, Some(permit))),
                Err(error) => {
                    if error.kind() != crate::ErrorKind::Resources || !permit.fell_short() {
                        return Err(error);
                    }
                }
            }
        }
    }

    /// The time by the clock that the hosts' states go by, without asking the store.
    pub(crate) fn now(&self) -> Timestamp {
        match &self.sharing {
            Sharing::Nothing => self.clock.now(),
            Sharing::Hosts(shared) => shared.caller.now(),
            Sharing::Pace(turns) => turns.now(),
        }
    }
}

/// A call to the policy.
#[derive(Clone)]
#[allow(clippy::large_enum_variant, reason = "it is consumed at once, and a box would cost more")]
pub(super) enum Call {
    Next,
    Settle(Result<Response, Error>),
    Cancel,
}

impl Call {
    pub(super) fn apply(
        self,
        policy: &Policy,
        job: &mut Job,
        host: &mut Host,
        now: Timestamp,
    ) -> Step {
        match self {
            Self::Next => policy.next(job, host, now),
            Self::Settle(result) => policy.settle(job, host, now, result).step,
            Self::Cancel => {
                policy.cancel(job, host, now);
                Step::Continue
            }
        }
    }
}

#[cfg(all(test, feature = "signing", feature = "ureq"))]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::testing::FakeClock;
    use crate::{Fetcher, Signer, SigningKey};

    #[test]
    fn a_request_that_waited_is_signed_again() {
        let key = SigningKey::from_pem(SigningKey::generate_pem().unwrap()).unwrap();
        let (signer, clock) = (Signer::new(key, "https://bot.test").unwrap(), FakeClock::new());
        let engine =
            Fetcher::builder("mybot").clock(clock.clone()).signer(signer).engine().unwrap();
        let (mut job, since) = (Job::get("http://a.test/".parse().unwrap()), clock.now());
        let step = engine.policy.next(&mut job, &mut Host::default(), since);
        let Step::Send(request) = step else { panic!("{step:?}") };
        assert!(engine.signed_again(&request, since).is_none());

        clock.advance(Duration::from_secs(600));
        let renewed = engine.signed_again(&request, since).unwrap();
        let created = format!(";created={};", clock.now().as_micros() / 1_000_000);
        assert!(renewed.headers()["signature-input"].to_str().unwrap().contains(&created));
    }
}
