//! What goes wrong with Redis, and on the way to it.

use crawl_frontier::{ErrorKind, Frontier, Notice, RedisFrontier, RedisHosts, Result, Session};

use crate::proxy::Proxy;
use crate::server::{Redis, wait_for};
use crate::{HOUR, begin, finished, links, queued};

/// Repeats a call while the store is unavailable, as a worker does.
#[track_caller]
fn insist<T>(mut call: impl FnMut() -> Result<T>) -> T {
    wait_for("Redis to serve", || match call() {
        Err(error) if error.kind() == ErrorKind::Unavailable => None,
        result => Some(result.unwrap()),
    })
}

fn lose_replies(proxy: &Proxy) {
    let url = format!("redis://127.0.0.1:{}", proxy.port);
    let mut frontier = begin(&url, "test");
    proxy.losing("add", || insist(|| frontier.add(&links(1, 0..3))));
    assert_eq!(queued(&mut frontier), 3);

    let leases = proxy.losing("lease", || insist(|| frontier.lease(5, 2)));
    assert_eq!(leases.iter().map(|lease| lease.urls.len()).collect::<Vec<_>>(), [2]);
    assert!(frontier.lease(5, 2).unwrap().is_empty());

    let mut report = finished(&leases[0]);
    report.release = None;
    report.want = 1;
    report.visits[0].links = links(1, 2..5);
    let reports = [report];
    let renewal = proxy.losing("report", || insist(|| frontier.report(&reports))).remove(0);
    let mut lease = leases[0].clone();
    lease.urls = renewal.unwrap().urls;
    assert!(lease.urls.len() == 1 && lease.urls[0].url.ends_with("/2"));
    proxy.losing("report", || insist(|| frontier.report(&[finished(&lease)])));
    let outlook = frontier.outlook().unwrap();
    assert_eq!((outlook.counts.fetched, outlook.counts.queued, outlook.leased), (3, 2, 0));
    assert_eq!(frontier.lease(5, 2).unwrap()[0].pages, 3);

    assert_eq!(proxy.losing("reserve", || insist(|| frontier.reserve(4, Some(10)))), 4);
    assert_eq!(begin(&url, "test").reserve(10, Some(10)).unwrap(), 6);

    let hosts = RedisHosts::connect(&url, "test").unwrap();
    assert!(proxy.losing("mine", || hosts.swap("a", b"", b"mine", HOUR)).unwrap());
    assert!(!proxy.losing("late", || hosts.swap("a", b"", b"late", HOUR)).unwrap());
    assert_eq!(hosts.load("a").unwrap().0, b"mine");
}

#[test]
#[ignore = "needs redis-server"]
fn a_lost_reply_does_no_harm() {
    let redis = Redis::start("");
    lose_replies(&Proxy::to(redis.port));
}

#[test]
#[ignore = "needs redis-server"]
fn a_lost_reply_does_no_harm_in_a_cluster() {
    let node = Redis::node();
    let proxy = Proxy::to(node.port);
    node.ok(&format!("CONFIG SET cluster-announce-port {}", proxy.port));
    node.ok("CLUSTER ADDSLOTSRANGE 0 16383");
    node.wait_to_say("CLUSTER INFO", "cluster_state:ok");
    lose_replies(&proxy);
}

#[test]
#[ignore = "needs redis-server"]
fn flushed_scripts_are_loaded_again() {
    let redis = Redis::start("");
    let mut frontier = begin(&redis.url(), "test");
    redis.ok("SCRIPT FLUSH");
    frontier.add(&links(40, 0..40)).unwrap();
    redis.ok("SCRIPT FLUSH");
    let reports: Vec<_> = frontier.lease(40, 1).unwrap().iter().map(finished).collect();
    redis.ok("SCRIPT FLUSH");
    frontier.report(&reports).unwrap();
    frontier.now().unwrap();
    assert_eq!(frontier.outlook().unwrap().counts.fetched, 40);
}

#[test]
#[ignore = "needs redis-server"]
fn out_of_memory_is_waited_out_and_can_be_looked_at() {
    let redis = Redis::start("");
    let (mut frontier, other) = (begin(&redis.url(), "test"), begin(&redis.url(), "other"));
    redis.ok(&format!("CONFIG SET maxmemory {}", redis.figure("used_memory") + 1e6));
    let many = links(30, 0..20_000);
    assert_eq!(frontier.add(&many).unwrap_err().kind(), ErrorKind::Unavailable);

    redis.ok("CONFIG SET maxmemory 1");
    assert_eq!(frontier.lease(1, 1).unwrap_err().kind(), ErrorKind::Unavailable);
    let mut reader = RedisFrontier::connect(&redis.url(), "test").unwrap();
    assert!(reader.now().is_ok() && reader.workers().is_ok() && queued(&mut reader) > 0);
    other.delete().unwrap();

    redis.ok("CONFIG SET maxmemory 0");
    assert_eq!(frontier.lease(1, 1).unwrap().len(), 1);
    frontier.add(&many).unwrap();
    assert_eq!(queued(&mut frontier), 20_000);
}

#[test]
#[ignore = "needs redis-server"]
fn what_a_restart_undid_is_sent_again() {
    let mut redis = Redis::start("");
    let mut frontier = begin(&redis.url(), "test");
    frontier.add(&links(1, 0..1)).unwrap();
    redis.ok("SAVE");
    let crawl_a_page = |frontier: &mut RedisFrontier| {
        let mut report = finished(&insist(|| frontier.lease(1, 1))[0]);
        report.visits[0].links = links(1, 1..5);
        frontier.report(&[report]).unwrap();
        assert_eq!(queued(frontier), 4);
    };
    crawl_a_page(&mut frontier);
    frontier.announce(&["undone".into()]).unwrap();
    assert_eq!(frontier.notices().unwrap().len(), 1);

    redis.restart();
    crawl_a_page(&mut frontier);
    begin(&redis.url(), "test").announce(&["new".into()]).unwrap();
    assert_eq!(frontier.notices().unwrap(), [Notice::Seed("new".into())]);
}

/// On a busy machine, a replica may lag at any time.
fn begin_patiently(primary: &Redis, name: &str) -> RedisFrontier {
    let mut frontier = RedisFrontier::connect(&primary.url(), name).unwrap();
    insist(|| frontier.begin(&Session::new(HOUR)));
    frontier
}

/// While the replica is frozen, nothing that a failover could undo counts as done.
fn wait_for_the_replica(primary: &Redis, replica: &Redis) {
    primary.wait_to_say("INFO replication", "state=online");
    let mut frontier = begin_patiently(primary, "lag");
    insist(|| frontier.add(&links(60, 0..60)));
    let reports: Vec<_> = insist(|| frontier.lease(30, 1)).iter().map(finished).collect();

    replica.process.signal("STOP");
    let refused = [
        frontier.add(&links(60, 60..120)).err(),
        frontier.report(&reports).err(),
        frontier.lease(30, 1).err(),
    ];
    replica.process.signal("CONT");
    for error in refused.map(Option::unwrap) {
        assert!(error.kind() == ErrorKind::Unavailable && error.to_string().contains("replica"));
    }
    insist(|| frontier.add(&links(60, 60..120)));
    insist(|| frontier.report(&reports));
    assert_eq!(insist(|| frontier.lease(30, 1)).len(), 30);
    assert_eq!(queued(&mut frontier), 90);
}

#[test]
#[ignore = "needs redis-server"]
fn a_write_waits_for_the_replica() {
    let primary = Redis::start("--repl-diskless-sync-delay 0");
    let replica = Redis::start(&format!("--replicaof 127.0.0.1 {}", primary.port));
    wait_for_the_replica(&primary, &replica);

    // One that is gone holds nothing up.
    let mut frontier = begin_patiently(&primary, "test");
    drop(replica);
    insist(|| frontier.add(&links(1, 0..1)));
}

#[test]
#[ignore = "needs redis-server"]
fn a_server_that_forbids_waiting_draws_a_warning() {
    let primary = Redis::start("--repl-diskless-sync-delay 0");
    let _replica = Redis::start(&format!("--replicaof 127.0.0.1 {}", primary.port));
    primary.wait_to_say("INFO replication", "state=online");
    primary.ask("ACL SETUSER default -wait");
    let mut frontier = begin(&primary.url(), "test");
    frontier.add(&links(1, 0..1)).unwrap();
    assert!(frontier.warnings().iter().any(|warning| warning.contains("WAIT")));
}

#[test]
#[ignore = "needs redis-server"]
fn a_worker_follows_a_failover_of_the_node_it_was_given() {
    let (mut nodes, replica) = (Redis::cluster(), Redis::node());
    nodes.iter().for_each(|node| replica.meet(node));
    let primary = nodes[0].ask("CLUSTER MYID");
    replica.wait_to_say(&format!("CLUSTER REPLICATE {primary}"), "OK");
    replica.wait_to_say("INFO replication", "master_link_status:up");
    for node in &nodes {
        node.wait_to_say("CLUSTER NODES", &format!("slave {primary}"));
    }
    wait_for_the_replica(&nodes[0], &replica);

    let mut frontier = begin_patiently(&nodes[0], "test");
    insist(|| frontier.add(&links(100, 0..100)));
    let held = insist(|| frontier.lease(50, 1));
    nodes[0].process.kill();

    let reports: Vec<_> = held.iter().map(finished).collect();
    insist(|| frontier.report(&reports));
    let reports: Vec<_> = insist(|| frontier.lease(100, 1)).iter().map(finished).collect();
    insist(|| frontier.report(&reports));
    let outlook = insist(|| frontier.outlook());
    assert_eq!((outlook.counts.fetched, outlook.counts.queued, outlook.leased), (100, 0, 0));
    assert!(replica.ask("ROLE").starts_with("master"));
}
