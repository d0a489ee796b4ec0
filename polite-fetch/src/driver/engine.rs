//! What the clones of a fetcher share, and the calls that they make to its policy.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use host_throttle::{Clock, Timestamp};

use super::hosts::{Entry, Hosts};
use super::store::HostStore;
use crate::protocol::{Host, Policy, Step};
use crate::{Error, Job, Response};

pub(crate) struct Engine {
    pub(crate) policy: Policy,
    pub(crate) hosts: Hosts,
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) store: Option<Arc<dyn HostStore>>,
    /// By how many microseconds the store's clock was last seen to be ahead of `clock`.
    pub(crate) skew: AtomicI64,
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

    /// A signed request anew, if it has waited a second or more for a descriptor. Nothing bounds that
    /// wait, so its signature could expire in it. `since` is by `clock`.
    #[cfg(any(feature = "ureq", feature = "async"))]
    #[cfg_attr(not(feature = "signing"), allow(unused_variables))]
    pub(crate) fn signed_again(
        &self,
        request: &crate::Request,
        since: Timestamp,
    ) -> Option<Box<crate::Request>> {
        #[cfg(feature = "signing")]
        if let Some(signer) = &self.policy.0.signer
            && self.clock.now().since(since).as_secs() > 0
        {
            let mut request = Box::new(request.clone());
            signer.sign(&mut request, self.now());
            return Some(request);
        }
        None
    }

    /// The time by the clock that the hosts' states go by, without asking the store.
    pub(super) fn now(&self) -> Timestamp {
        let local = self.clock.now().as_micros();
        Timestamp::from_micros(local.saturating_add_signed(self.skew.load(Relaxed)))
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
            Self::Next => policy.next_quietly(job, host, now),
            Self::Settle(result) => policy.settle_quietly(job, host, now, result),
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
