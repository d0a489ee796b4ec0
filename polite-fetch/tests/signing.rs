//! Signed requests, checked as a site would check them.

#![cfg(feature = "signing")]

use std::collections::HashSet;
use std::time::Duration;

use base64::prelude::*;
use polite_fetch::testing::{FakeClock, Reply, Script};
use polite_fetch::{Builder, Clock, Fetcher, Intent, Job, KeySet, Request, Signer, SigningKey};
use ring::signature::{ED25519, UnparsedPublicKey};

struct Rig {
    key: SigningKey,
    web: Script,
    clock: FakeClock,
}

impl Rig {
    fn new() -> Self {
        let key = SigningKey::from_pem(SigningKey::generate_pem().unwrap()).unwrap();
        Self { key, web: Script::new(), clock: FakeClock::new() }
    }

    fn builder(&self) -> Builder {
        let signer = Signer::new(self.key.clone(), "https://bot.test").unwrap();
        let builder = Fetcher::builder("mybot").transport(self.web.clone());
        builder.clock(self.clock.clone()).signer(signer)
    }

    /// Verifies by the published key, and returns `created` and `expires`.
    #[track_caller]
    fn verify(&self, request: &Request, authority: &str) -> (u64, u64) {
        let [agent, input, signature] =
            ["signature-agent", "signature-input", "signature"].map(|name| {
                let values = request.headers().get_all(name).iter().collect::<Vec<_>>();
                assert!(values.len() == 1 && values[0].is_sensitive());
                values[0].to_str().unwrap()
            });
        let input = input.strip_prefix("sig1=").unwrap();
        let base = format!(
            "\"@authority\": {authority}\n\"signature-agent\": {agent}\n\"@signature-params\": {input}"
        );
        let set = KeySet::new([self.key.clone()]);
        let public = BASE64_URL_SAFE_NO_PAD.decode(between(set.body(), "\"x\":\"", '"')).unwrap();
        let signature = BASE64_STANDARD.decode(between(signature, ":", ':')).unwrap();
        UnparsedPublicKey::new(&ED25519, public).verify(base.as_bytes(), &signature).unwrap();
        let time = |name| between(input, name, ';').parse().unwrap();
        (time(";created="), time(";expires="))
    }
}

fn between<'a>(text: &'a str, start: &str, end: char) -> &'a str {
    text.split_once(start).unwrap().1.split_once(end).unwrap().0
}

#[test]
fn each_request_is_signed_afresh_for_its_own_authority() {
    let rig = Rig::new();
    let later = Reply::status(503).header("retry-after", "200");
    rig.web.on("https://a.test/", [later, Reply::redirect("http://[2001:DB8::1]:8080/")]);
    rig.web.on("https://a.test/robots.txt", [Reply::redirect("http://B%C3%BCcher.test:80/r")]);
    rig.web.resolve("a.test", [127, 0, 0, 1].into());
    let fetched = rig.builder().build().unwrap().get("https://me:secret@A.test:443/");

    let requests = rig.web.requests();
    let (a, six) = ("a.test", "[2001:db8::1]:8080");
    let authorities = [a, "xn--bcher-kva.test", a, a, six, six];
    assert_eq!(requests.len(), authorities.len(), "{fetched:?}");
    let times = requests.iter().zip(authorities).map(|(request, name)| rig.verify(request, name));
    let times = times.collect::<Vec<_>>();
    assert!(times.iter().all(|(created, expires)| expires - created == 90));
    assert!(times[3].0 >= times[2].0 + 200);
    assert_eq!(times[5].0, rig.clock.now().as_micros() / 1_000_000);
    let inputs = requests.iter().map(|it| it.headers()["signature-input"].to_str().unwrap());
    let nonces = inputs.map(|input| between(input, "nonce=\"", '"')).collect::<HashSet<_>>();
    assert_eq!(nonces.len(), requests.len());
    assert!(!format!("{requests:?}").contains("sig1"));
}

#[test]
fn a_permits_signature_outlasts_its_time_out() {
    let rig = Rig::new();
    let fetcher = rig.builder().timeout(Duration::from_secs(600)).build().unwrap();
    let permit = fetcher.permit(Intent::get("http://a.test:443/".parse().unwrap())).unwrap();
    let (created, expires) = rig.verify(permit.request(), "a.test:443");
    assert_eq!(expires - created, 660);
}

#[test]
fn the_users_host_header_is_the_authority() {
    let rig = Rig::new();
    let _ = rig.builder().header("Host", "Other.test:80").build().unwrap().get("http://a.test/");
    rig.verify(&rig.web.requests()[1], "other.test");
}

#[test]
fn no_other_signature_goes_with_ours() {
    let rig = Rig::new();
    for name in ["Signature", "signature-input", "Signature-Agent"] {
        let error = rig.builder().header(name, "own").build_policy().unwrap_err();
        assert!(error.to_string().contains("set by signing"));
    }
    let job = Job::get("http://a.test/".parse().unwrap());
    let job = job.header("signature".parse().unwrap(), "own".parse().unwrap());
    let _ = rig.builder().build().unwrap().fetch(job);
    rig.verify(&rig.web.requests()[1], "a.test");
}

#[test]
fn a_signature_has_the_time_of_day_after_a_suspend() {
    struct Suspended(FakeClock);

    impl Clock for Suspended {
        fn now(&self) -> polite_fetch::Timestamp {
            self.0.now()
        }

        fn time_of_day(&self) -> std::time::SystemTime {
            self.0.time_of_day() + Duration::from_secs(3600)
        }

        fn sleep(&self, time: Duration) {
            self.0.sleep(time);
        }
    }

    let rig = Rig::new();
    let _ =
        rig.builder().clock(Suspended(rig.clock.clone())).build().unwrap().get("http://a.test/");
    let (created, _) = rig.verify(&rig.web.requests()[0], "a.test");
    assert_eq!(created, rig.clock.now().as_micros() / 1_000_000 + 3600);
}
