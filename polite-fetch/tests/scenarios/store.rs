//! Hosts that are shared, or put to rest as bytes.

use std::collections::HashMap;
use std::io;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use polite_fetch::protocol::{Host, Step};
use polite_fetch::testing::FakeClock;
use polite_fetch::{Clock, ErrorKind, EventKind, HostStore, Job, Response, Timestamp};

use crate::rig::*;

#[derive(Clone, Default)]
struct Memory {
    hosts: Arc<Mutex<HashMap<String, Vec<u8>>>>,
    clock: FakeClock,
    /// How many of the next loads fail, and how many swaps are lost.
    failures: Arc<AtomicU32>,
    conflicts: Arc<AtomicU32>,
}

impl Memory {
    fn on(rig: &Rig) -> Self {
        Self { clock: rig.clock.clone(), ..Self::default() }
    }
}

fn count_down(left: &AtomicU32) -> bool {
    left.fetch_update(SeqCst, SeqCst, |left| left.checked_sub(1)).is_ok()
}

impl HostStore for Memory {
    /// Its clock is an hour behind the fetchers'.
    fn load(&self, host: &str) -> io::Result<(Vec<u8>, Timestamp)> {
        if count_down(&self.failures) {
            return Err(io::Error::other("the store is down"));
        }
        let now = Timestamp::from_micros(self.clock.now().as_micros() - 3_600_000_000);
        Ok((self.hosts.lock().unwrap().get(host).cloned().unwrap_or_default(), now))
    }

    fn swap(&self, host: &str, old: &[u8], new: &[u8], _: Duration) -> io::Result<bool> {
        let mut hosts = self.hosts.lock().unwrap();
        let bytes = hosts.entry(host.into()).or_default();
        let swaps = bytes == old && !count_down(&self.conflicts);
        if swaps {
            *bytes = new.into();
        }
        Ok(swaps)
    }
}

pub(crate) fn two_fetchers_are_as_polite_as_one(rig: &Rig) {
    rig.robots("Crawl-delay: 3\nDisallow: /no");
    rig.web.on(A, [ok(), later(429, "20"), ok()]);
    let store = Memory::on(rig);
    let [one, two] = [(); 2].map(|()| rig.with(|b| b.attempts(1).host_store(store.clone())));
    let words = [one.ask(A), two.ask("http://a.test/no"), two.ask(A), one.ask(A)];
    assert_eq!(words, ["200", "blocked", "429", "200"]);
    assert_eq!((rig.sleeps(), rig.count(ROBOTS)), (vec![3., 20.], 1));
}

pub(crate) fn a_failing_store_stops_requests(rig: &Rig) {
    let store = Memory::on(rig);
    let failures = Arc::clone(&store.failures);
    let fail_in_flight = move |event: &polite_fetch::Event| {
        if event.url().path() == "/busy" && matches!(event.kind(), EventKind::Sent(_)) {
            failures.store(u32::MAX, SeqCst);
        }
    };
    let fetcher = rig.with(|b| {
        b.attempts(1).timeout(secs(1)).host_store(store.clone()).observer(fail_in_flight)
    });
    store.failures.store(u32::MAX, SeqCst);
    assert_eq!((&*fetcher.ask(A), rig.web.urls().len()), ("Store", 0));
    store.failures.store(2, SeqCst);
    assert_eq!(fetcher.ask(A), "404");

    // An answer that cannot be stored is still returned, and its pause holds afterwards.
    rig.web.on("http://a.test/busy", [later(429, "100")]);
    assert_eq!(fetcher.ask("http://a.test/busy"), "429");
    store.failures.store(0, SeqCst);
    rig.clock.advance(secs(10));
    assert_eq!((&*fetcher.ask(A), rig.sleeps().last()), ("404", Some(&90.)));
}

pub(crate) fn a_lost_swap_is_decided_again(rig: &Rig) {
    let (store, events) = (Memory::on(rig), Arc::new(AtomicU32::new(0)));
    store.conflicts.store(3, SeqCst);
    let heard = Arc::clone(&events);
    let fetcher =
        rig.with(|b| b.host_store(store).observer(move |_| _ = heard.fetch_add(1, SeqCst)));
    assert_eq!((fetcher.get(A).attempts(), rig.web.urls().len(), events.load(SeqCst)), (1, 2, 4));
}

pub(crate) fn a_dead_workers_hold_lapses(rig: &Rig) {
    let store = Memory::on(rig);
    let fetcher = rig.with(|b| b.delay(secs(3)).timeout(secs(1)).host_store(store.clone()));
    let (mut host, now) = (Host::default(), store.load("a.test").unwrap().1);
    assert!(matches!(fetcher.policy().next(&mut job(A), &mut host, now), Step::Send(_)));
    assert!(store.swap("a.test", &[], &host.to_bytes(), secs(1)).unwrap());
    assert_eq!(fetcher.ask(A), "404");
    assert_eq!(rig.clock.elapsed(), secs(1 + 5 + 3), "the time-out, the grace and one interval");
}

pub(crate) fn a_host_survives_as_bytes(rig: &Rig) {
    rig.robots(
        "Crawl-delay: 3\nDisallow: /no\nSitemap: /map.xml\nUser-agent: other\nCrawl-delay: 9",
    );
    rig.web.on("https://a.test/robots.txt", [later(503, "1")]);
    let store = Memory::on(rig);
    let fetcher = rig.with(|b| b.host_store(store.clone()));
    assert_eq!([fetcher.ask(A), fetcher.ask("https://a.test/")], ["404", "unreachable"]);
    let ((bytes, now), policy) = (store.load("a.test").unwrap(), fetcher.policy());

    let mut host = policy.restore(&bytes).unwrap();
    assert_eq!((host.to_bytes(), policy.delay_owed(&host)), (bytes.clone(), secs(3)));
    assert_eq!(host.sitemaps(&A.parse().unwrap()).unwrap().0[0].path(), "/map.xml");
    for (url, outcome) in [("http://a.test/no", "blocked"), ("https://a.test/", "unreachable")] {
        let Step::Done(fetched) = policy.next(&mut job(url), &mut host, now) else { panic!() };
        assert_eq!(word(&fetched), outcome);
    }
    let other = rig.build(polite_fetch::Fetcher::builder("other")).unwrap();
    assert_eq!(other.policy().delay_owed(&other.policy().restore(&bytes).unwrap()), secs(9));

    let cuts = (1..bytes.len()).map(|at| policy.restore(&bytes[..at]));
    let refusals = cuts.filter(|cut| cut.as_ref().is_err_and(|e| e.kind() == ErrorKind::Store));
    assert_eq!(refusals.count(), bytes.len() - 1);
    for at in 1..bytes.len() {
        let mut damaged = bytes.clone();
        damaged[at] ^= 0xFF;
        if let Ok(mut host) = policy.restore(&damaged) {
            let mut job = job(A);
            let _ = policy.next(&mut job, &mut host, now);
            let _ = policy.settle(&mut job, &mut host, now, Ok(Response::default()));
        }
    }
    assert!(policy.restore(&[&[3], &bytes[1..]].concat()).is_err(), "a later version");
}

#[cfg(feature = "async")]
#[tokio::test]
async fn a_dropped_job_gives_a_shared_host_back_with_its_pause() {
    let ([one, two], _, asked) = pausing_without_end(1);
    tokio::select! {
        fetched = one.get(A) => panic!("{fetched:?}"),
        () = asked.notified() => {}
    }
    // The store's clock stands still, so the hold cannot lapse.
    let fetched = tokio::time::timeout(secs(60), two.get(A)).await.expect("the host is held");
    assert_eq!(word(&fetched), "deferred");
}

#[cfg(feature = "async")]
#[tokio::test]
async fn a_pause_is_shared_while_its_body_is_still_arriving() {
    let ([one, two], store, _) = pausing_without_end(2);
    let is_stored = || {
        let (bytes, now) = store.load("a.test").unwrap();
        two.policy().restore(&bytes).unwrap().paused_until() > now
    };
    let later = async {
        while !is_stored() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        two.get(A).await
    };
    tokio::select! {
        fetched = one.get(A) => panic!("{fetched:?}"),
        fetched = later => assert_eq!(word(&fetched), "deferred"),
    }
}

/// Two fetchers on one store, for a site that asks for a pause and never ends that answer. The
/// site tells when it is asked.
#[cfg(feature = "async")]
fn pausing_without_end(
    per_host: u32,
) -> ([polite_fetch::AsyncFetcher; 2], Memory, Arc<tokio::sync::Notify>) {
    use polite_fetch::{AsyncBody, AsyncFetcher, Request, http};

    let (store, asked) = (Memory::default(), Arc::new(tokio::sync::Notify::new()));
    let tell = Arc::clone(&asked);
    let transport = move |request: Request| {
        let mut answer = http::Response::new(AsyncBody::default());
        if !request.is_for_robots() {
            let head = http::Response::builder().status(429).header("retry-after", "600");
            answer = head.body(AsyncBody::from_stream(futures_util::stream::pending())).unwrap();
            tell.notify_one();
        }
        std::future::ready(Ok(answer))
    };
    let builder = AsyncFetcher::builder("mybot/1.0").per_host(per_host).host_store(store.clone());
    let builder = builder.async_transport(transport);
    ([(); 2].map(|()| builder.clone().build_async().unwrap()), store, asked)
}

#[test]
fn a_late_job_does_not_release_the_hold_of_another() {
    let policy =
        polite_fetch::Fetcher::builder("mybot").delay(Duration::ZERO).build_policy().unwrap();
    let (now, ok) = (Timestamp::from_micros(1), || Ok(Response::default()));
    let [mut late, mut holder, mut third] = [(); 3].map(|()| Job::get(A.parse().unwrap()));
    let mut host = policy.restore(&[]).unwrap();
    let _robots = policy.next(&mut late, &mut host, now);
    let _ = policy.settle(&mut late, &mut host, now, ok());
    assert!(matches!(policy.next(&mut late, &mut host, now), Step::Send(_)));

    host.recover(now);
    let mut host = policy.restore(&host.to_bytes()).unwrap();
    assert!(matches!(policy.next(&mut holder, &mut host, now), Step::Send(_)));
    assert!(matches!(policy.settle(&mut late, &mut host, now, ok()).step, Step::Done(_)));
    assert!(matches!(policy.next(&mut third, &mut host, now), Step::Busy));
}

pub(crate) fn a_clock_that_is_set_back_lengthens_no_wait(rig: &Rig) {
    let fetcher = rig.with(|b| b.attempts(1));
    let (policy, now) = (fetcher.policy(), rig.clock.now());
    let ahead = now + secs(365 * 24 * 60 * 60);
    let (mut host, mut first) = (Host::default(), job(A));
    let pause = polite_fetch::http::Response::builder().status(429).header("retry-after", "7");
    for answer in [Response::default(), pause.body("").unwrap().into()] {
        assert!(matches!(policy.next(&mut first, &mut host, ahead), Step::Send(_)));
        let _ = policy.settle(&mut first, &mut host, ahead, Ok(answer));
    }
    let mut host = policy.restore(&host.to_bytes()).unwrap();
    policy.resume(&mut host, now, now, now);
    assert_eq!(policy.ready_at(&host), now + secs(7));
    let tomorrow = policy.next(&mut job(A), &mut host, now + secs(25 * 60 * 60));
    assert!(matches!(tomorrow, Step::Send(request) if request.is_for_robots()));
}

pub(crate) fn fetchers_share_the_pace_of_a_domain(rig: &Rig) {
    let store = Memory::on(rig);
    let [one, two] =
        [(); 2].map(|()| rig.with(|b| b.delay(secs(1)).attempts(1).host_store(store.clone())));
    for host in ["x", "y"] {
        rig.web.on(&format!("http://{host}.a.test/"), [later(429, "20")]);
    }
    one.ask("http://x.a.test/");
    two.ask("http://y.a.test/");
    one.ask("http://z.a.test/");
    assert_eq!(rig.sleeps(), [0.2, 20.]);
}

#[test]
fn a_fetcher_that_ends_leaves_no_host_held() {
    struct Slow(Memory);

    impl HostStore for Slow {
        fn load(&self, host: &str) -> io::Result<(Vec<u8>, Timestamp)> {
            std::thread::sleep(Duration::from_millis(10));
            self.0.load(host)
        }

        fn swap(&self, host: &str, old: &[u8], new: &[u8], keep: Duration) -> io::Result<bool> {
            self.0.swap(host, old, new, keep)
        }
    }

    let store = Memory::default();
    let builder = || {
        polite_fetch::Fetcher::builder("mybot")
            .delay(Duration::ZERO)
            .clock(store.clock.clone())
            .transport(polite_fetch::testing::Script::new())
    };
    let intent = || polite_fetch::Intent::get(A.parse().unwrap());
    drop(builder().host_store(Slow(store.clone())).build().unwrap().permit(intent()).unwrap());
    drop(builder().host_store(store.clone()).build().unwrap().permit(intent()).unwrap());
    assert!(store.clock.sleeps().is_empty());
}
