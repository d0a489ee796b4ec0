//! The shared store, against real servers. Run with `--features redis -- --ignored --skip measure`.

#![cfg(feature = "redis")]

#[path = "../clock/mod.rs"]
mod clock;
mod faults;
mod jumps;
mod measure;
#[path = "../named/mod.rs"]
mod named;
#[path = "../order/mod.rs"]
mod order;
mod proxy;
#[path = "../sample/mod.rs"]
mod sample;
mod server;
mod wake;

use std::time::{Duration, UNIX_EPOCH};

use crawl_frontier::conformance::{self, Harness};
use crawl_frontier::{
    ErrorKind, Frontier, Lease, Link, Notice, Outcome, RedisFrontier, RedisHosts, Release, Report,
    Session, Visit,
};
use server::Redis;

const HOUR: Duration = Duration::from_secs(3600);

fn begin(url: &str, name: &str) -> RedisFrontier {
    let mut frontier = RedisFrontier::connect(url, name).unwrap();
    frontier.begin(&Session::new(HOUR)).unwrap();
    frontier
}

fn links(hosts: usize, urls: std::ops::Range<usize>) -> Vec<Link> {
    urls.map(|n| Link::new(format!("http://www.site-{}.example/page/{n}", n % hosts), 1)).collect()
}

/// Says that all of a lease's URLs were fetched, and releases it.
fn finished(lease: &Lease) -> Report {
    let mut report = Report::new(lease);
    report.visits = lease
        .urls
        .iter()
        .map(|url| Visit::new(url.clone(), Outcome::Fetched, UNIX_EPOCH))
        .collect();
    report.release = Some(Release::ReadyAt(UNIX_EPOCH));
    report
}

fn queued(frontier: &mut RedisFrontier) -> u64 {
    frontier.outlook().unwrap().counts.queued
}

fn refusal(url: &str) -> crawl_frontier::Error {
    RedisFrontier::connect(url, "test").unwrap_err()
}

struct At(String);

impl Harness for At {
    fn reset(&mut self) {
        RedisFrontier::connect(&self.0, "test").unwrap().delete().unwrap();
    }

    fn open(&mut self) -> Box<dyn Frontier> {
        Box::new(RedisFrontier::connect(&self.0, "test").unwrap())
    }

    fn pass(&mut self, time: Duration) {
        std::thread::sleep(time);
    }
}

#[test]
#[ignore = "needs redis-server"]
fn one_server_conforms() {
    let redis = Redis::start("");
    conformance::run(&mut At(redis.url()));
}

#[test]
#[ignore = "needs redis-server"]
fn hosts_are_served_as_they_fell_due() {
    let redis = Redis::start("");
    order::hosts_are_served_as_they_fell_due(&mut At(redis.url()));
}

#[test]
#[ignore = "needs redis-server"]
fn a_queue_can_be_sampled() {
    let redis = Redis::start("");
    sample::run(&mut At(redis.url()));
}

#[test]
#[ignore = "needs redis-server"]
fn a_cluster_conforms_and_all_its_nodes_are_used_and_checked() {
    let nodes = Redis::cluster();
    let mut harness = At(nodes[0].url());
    conformance::run(&mut harness);

    begin(&nodes[1].url(), "test").add(&links(200, 0..200)).unwrap();
    assert!(nodes.iter().all(|node| !node.keys().is_empty()));
    harness.reset();
    assert!(nodes.iter().all(|node| node.keys().is_empty()));

    let hosts = RedisHosts::connect(&nodes[0].url(), "test").unwrap();
    for host in ["a", "b", "c", "[::1]", "odd}{name"] {
        assert!(hosts.swap(host, b"", b"1", HOUR).unwrap());
        assert_eq!(hosts.load(host).unwrap().0, b"1");
    }

    nodes[2].ok("CONFIG SET maxmemory-policy allkeys-lru");
    let message = refusal(&nodes[0].url()).to_string();
    assert!(message.contains(&format!(":{} may drop keys", nodes[2].port)), "{message}");
}

#[test]
#[ignore = "needs redis-server"]
fn the_seen_set_stays_exact_as_it_grows() {
    let redis = Redis::start("");
    for size in [1, 127, 128, 129, 255, 256, 257, 385, 1023, 1024, 1025, 4097, 20_000] {
        // A new handle remembers nothing, so Redis itself must know the earlier URLs.
        let mut frontier = begin(&redis.url(), "test");
        frontier.add(&links(1, 0..size)).unwrap();
        assert_eq!(queued(&mut frontier), size as u64);
    }
    let mut frontier = begin(&redis.url(), "test");
    let lease = frontier.lease(1, 30_000).unwrap().remove(0);
    assert!(lease.urls.iter().map(|url| &url.url).eq(links(1, 0..20_000).iter().map(|l| &l.url)));
    frontier.report(&[finished(&lease)]).unwrap();
    frontier.add(&links(1, 0..20_001)).unwrap();
    assert_eq!(queued(&mut frontier), 1);
}

#[test]
#[ignore = "needs redis-server"]
fn a_seed_that_was_heard_is_not_stored_again() {
    let redis = Redis::start("");
    let (mut first, mut second) = (begin(&redis.url(), "test"), begin(&redis.url(), "test"));
    first.announce(&["a".into()]).unwrap();
    assert_eq!(second.notices().unwrap(), [Notice::Seed("a".into())]);
    second.announce(&["a".into(), "b".into()]).unwrap();
    assert_eq!(first.notices().unwrap(), ["a", "b"].map(|seed| Notice::Seed(seed.into())));
}

#[test]
#[ignore = "needs redis-server"]
fn the_url_gives_password_user_and_database() {
    let redis = Redis::start("");
    redis.ok("ACL SETUSER bot on >other ~scrapekit:* +@all -config");
    redis.ok("CONFIG SET requirepass s3/cret");
    let url = |login, database| format!("redis://{login}127.0.0.1:{}/{database}", redis.port);
    begin(&url(":s3%2Fcret@", 3), "test").add(&links(1, 0..2)).unwrap();
    assert_eq!(queued(&mut begin(&url("bot:other@", 3), "test")), 2);
    assert_eq!(queued(&mut begin(&url("bot:other@", 4), "test")), 0);
    for wrong in [url("", 3), url(":hunter2@", 3), url("bot:other@", 99)] {
        let error = refusal(&wrong);
        assert_eq!(error.kind(), ErrorKind::Other, "{wrong}: {error}");
        assert!(!format!("{error:?}").contains("hunter2"));
    }
    assert_eq!(refusal("http://:hunter2@127.0.0.1").kind(), ErrorKind::Invalid);
}

#[test]
#[ignore = "needs redis-server"]
fn tls_checks_the_certificate_unless_told_not_to() {
    let redis = Redis::with_tls();
    let url = format!("rediss://127.0.0.1:{}/", redis.second_port);
    let message = refusal(&url).to_string();
    assert!(message.contains("certificate"), "{message}");
    let mut frontier = begin(&format!("{url}#insecure"), "test");
    frontier.add(&links(20, 0..100)).unwrap();
    assert_eq!(queued(&mut frontier), 100);
}

#[test]
#[ignore = "needs redis-server"]
fn names_are_kept_apart_and_deleted_alone() {
    let redis = Redis::start("");
    redis.ok("SET scrapekit:stranger 1");
    RedisHosts::connect(&redis.url(), "a").unwrap().swap("h", b"", b"1", HOUR).unwrap();
    let mut kept = begin(&redis.url(), "a.1");
    kept.add(&links(50, 0..70)).unwrap();
    let before = redis.keys();

    let mut doomed = begin(&redis.url(), "a");
    doomed.add(&links(50, 0..100)).unwrap();
    doomed.announce(&["seed".into()]).unwrap();
    doomed.now().unwrap();
    doomed.reserve(1, None).unwrap();
    doomed.lease(9, 1).unwrap();
    assert_eq!((queued(&mut doomed), queued(&mut kept)), (100, 70));
    RedisFrontier::connect(&redis.url(), "a").unwrap().delete().unwrap();
    assert_eq!((redis.keys(), queued(&mut kept)), (before, 70));
    assert_eq!(doomed.now().unwrap_err().kind(), ErrorKind::NotACrawl);

    // A worker that fails before it begins leaves a note, which `delete` must be able to find.
    doomed.keep_note("manners", "", false).unwrap();
    assert!(doomed.exists().unwrap());
    for name in ["", "a:1", "a}", "*"] {
        let error = RedisFrontier::connect(&redis.url(), name).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Invalid);
    }
}

#[test]
#[ignore = "needs redis-server"]
fn eviction_and_a_newer_format_are_refused() {
    let redis = Redis::start("--maxmemory-policy allkeys-lru");
    assert!(refusal(&redis.url()).to_string().contains("noeviction"));
    redis.ok("CONFIG SET maxmemory-policy volatile-lru");
    assert!(RedisFrontier::connect(&redis.url(), "test").is_ok());
    assert!(RedisHosts::connect(&redis.url(), "test").is_err());
    redis.ask("HSET scrapekit:{test:crawl}:notes format 3");
    assert_eq!(refusal(&redis.url()).kind(), ErrorKind::Newer);
    assert_eq!(redis.figure("rdb_changes_since_last_save"), 1.0);
}

#[test]
#[ignore = "needs redis-server"]
fn a_worker_marks_a_crawl_of_version_1_and_a_reader_does_not() {
    let redis = Redis::start("");
    redis.ask("HSET scrapekit:{test:crawl}:notes format 1");
    let mut frontier = RedisFrontier::connect(&redis.url(), "test").unwrap();
    assert_eq!((queued(&mut frontier), frontier.note("format").unwrap().unwrap()), (0, "1".into()));
    frontier.begin(&crawl_frontier::Session::new(Duration::from_secs(60))).unwrap();
    assert_eq!(frontier.note("format").unwrap().unwrap(), "2");
}

#[test]
#[ignore = "needs redis-server"]
fn a_server_with_too_many_clients_is_only_unavailable() {
    let redis = Redis::start("");
    let _first = RedisFrontier::connect(&redis.url(), "test").unwrap();
    redis.ok("CONFIG SET maxclients 1");
    assert_eq!(refusal(&redis.url()).kind(), ErrorKind::Unavailable);
}

#[test]
#[ignore = "needs redis-server"]
fn missing_persistence_draws_a_warning() {
    let warnings = |settings| {
        let redis = Redis::start(settings);
        RedisFrontier::connect(&redis.url(), "test").unwrap().warnings().join("\n")
    };
    assert!(warnings("").contains("appendonly off"));
    assert!(warnings("--appendonly yes").contains("appendfsync everysec"));
    assert_eq!(warnings("--appendonly yes --appendfsync always"), "");
}

#[test]
#[ignore = "needs redis-server"]
fn a_host_can_be_leased_by_name() {
    let redis = Redis::start("");
    named::run(&mut At(redis.url()));
}

#[test]
#[ignore = "needs redis-server"]
fn a_domain_has_one_holder() {
    use crawl_frontier::Claim::{Release, Renew, Take};
    let redis = Redis::start("");
    let [mut one, mut other] = [(); 2].map(|()| begin(&redis.url(), "test"));
    let state = |frontier: &mut RedisFrontier, claim| {
        frontier.claim(&[("site.example", claim)]).unwrap().remove(0).map(|claimed| claimed.state)
    };
    assert_eq!([state(&mut one, Take), state(&mut other, Take)], [Some(vec![]), None]);
    assert_eq!(state(&mut other, Release(vec![2])), None);
    state(&mut one, Release(vec![1]));
    assert_eq!([state(&mut other, Take), state(&mut one, Renew(vec![3]))], [Some(vec![1]), None]);
}
