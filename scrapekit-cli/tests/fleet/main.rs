//! Several processes of the command on one real Redis. Run with `-- --ignored`.

mod mending;
#[path = "../../../crawler/crawl-frontier/tests/redis/server.rs"]
mod server;
mod site;
mod traps;

use std::process::{Command, Output, Stdio};
use std::time::Duration;

use serde_json::Value;
use server::{Process, Redis, wait_for, wait_until};
use site::Site;
use tempfile::{TempDir, tempdir};

struct Fleet {
    redis: Redis,
    home: TempDir,
}

impl Fleet {
    fn new(settings: &str) -> Self {
        Self { redis: Redis::start(settings), home: tempdir().unwrap() }
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_scrapekit"));
        command.current_dir(&self.home).args(line.split_whitespace());
        if !line.contains("--redis") {
            command.args(["--redis", &self.redis.url()]);
        }
        if line.starts_with("crawl") || line.starts_with("fetch") {
            command.args(["--proxy", ""]);
        }
        command
    }

    fn run(&self, line: &str) -> Output {
        self.command(line).output().unwrap()
    }

    fn spawn(&self, line: &str) -> Process {
        Process(self.command(line).stdout(Stdio::null()).spawn().unwrap())
    }

    fn worker(&self, dir: &str, rest: &str) -> Process {
        self.spawn(&format!("crawl --dir {dir} --delay 0 {rest}"))
    }

    fn status(&self) -> Value {
        serde_json::from_slice(&self.run("status").stdout).unwrap_or_default()
    }

    #[track_caller]
    fn assert_fails(&self, line: &str, code: i32, text: &str) {
        let output = self.run(line);
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(code) && message.contains(text), "{output:?}");
    }
}

#[track_caller]
fn finish(workers: impl IntoIterator<Item = Process>) {
    for mut worker in workers {
        assert!(wait_for("a worker to end", || worker.0.try_wait().unwrap()).success());
    }
}

#[test]
#[ignore = "needs redis-server"]
fn a_worker_joins_without_seeds_and_status_shows_both() {
    let (fleet, slow, other) = (Fleet::new(""), Site::of("127.0.0.1", 5), Site::of("localhost", 9));
    fleet.assert_fails("crawl --dir early", 2, "give a URL");
    assert!(fleet.redis.keys().is_empty());

    // The first worker's only slot is taken, so the other host is left to the second.
    slow.hold(Some("/"));
    let first = fleet.worker("a", &format!("{} --concurrency 1", slow.url("/")));
    slow.wait_for("/");
    let mut seeder = fleet.worker("b", &format!("{} --max-time 0", other.url("/")));
    wait_for("the seeder to end", || seeder.0.try_wait().unwrap());
    let joiner = fleet.worker("c", "");
    wait_until("the joiner's work", || {
        let status = fleet.status();
        let workers = status["workers"].as_array().unwrap();
        let did = |pages| workers.iter().any(|w| w["running"] == true && w["pages"] == pages);
        status["fetched"] == 9 && status["leased_hosts"] == 1 && workers.len() == 3 && did(9)
    });
    slow.hold(None);
    finish([first, joiner]);
    slow.assert_asked_once(5);
    other.assert_asked_once(9);
    let status = fleet.status();
    assert!(status["fetched"] == 14 && status["queued"] == 0, "{status}");
}

#[test]
#[ignore = "needs redis-server"]
fn a_seed_added_to_a_running_crawl_admits_what_was_skipped() {
    let (fleet, added) = (Fleet::new(""), Site::of("localhost", 3));
    let outside = added.url("/outside");
    let site = Site::new("127.0.0.1", move |_| vec![outside.clone(), "/last".into()]);
    site.hold(Some("/last"));
    let first = fleet.worker("a", &site.url("/"));
    site.wait_for("/last");
    assert_eq!(added.count("/robots.txt"), 0);
    let second = fleet.worker("b", &added.url("/"));
    added.wait_for("/outside");
    site.hold(None);
    finish([first, second]);
    added.assert_asked_once(4);
}

#[test]
#[ignore = "needs redis-server"]
fn page_limits_are_exact_across_workers_and_runs() {
    let (fleet, sites) = (Fleet::new(""), ["127.0.0.1", "localhost"].map(|h| Site::of(h, 60)));
    let seeds = format!("{} {} --concurrency 1", sites[0].url("/"), sites[1].url("/"));
    let run =
        |limit: &str| finish(["a", "b", "c"].map(|d| fleet.worker(d, &format!("{seeds} {limit}"))));
    for limit in [17, 30] {
        run(&format!("--max-pages {limit}"));
        assert_eq!(sites[0].pages().len() + sites[1].pages().len(), limit);
    }
    run("--max-pages 1000 --max-pages-per-host 41");
    sites.iter().for_each(|site| site.assert_asked_once(41));
}

#[test]
#[ignore = "needs redis-server"]
fn a_shorter_path_that_another_worker_finds_admits_deeper_pages() {
    let fleet = Fleet::new("");
    let chain = Site::new("127.0.0.1", |path| {
        vec![format!("/{}", path[1..].parse::<u32>().unwrap_or(0) + 1)]
    });
    finish([fleet.worker("a", &format!("{} --max-depth 3", chain.url("/0")))]);
    chain.assert_asked_once(4);

    // Only the first worker's folder knows that /3 links to /4, and its slot is kept busy.
    let target = chain.url("/3");
    let shortcut = Site::new("localhost", move |_| vec![target.clone()]);
    chain.hold(Some("/0?busy"));
    let first =
        fleet.worker("a", &format!("{} --max-depth 3 --concurrency 1", chain.url("/0?busy")));
    chain.wait_for("/0?busy");
    let second = fleet.worker("b", &format!("{} --max-depth 3", shortcut.url("/")));
    wait_until("/4 to be queued", || {
        let status = fleet.status();
        status["fetched"] == 5 && status["queued"] == 2
    });
    chain.hold(None);
    finish([first, second]);
    assert_eq!([chain.count("/3"), chain.count("/5"), chain.count("/6")], [1, 1, 0]);
}

#[test]
#[ignore = "needs redis-server"]
fn a_worker_with_other_manners_is_refused() {
    let (fleet, site) = (Fleet::new(""), Site::of("127.0.0.1", 1));
    fleet.assert_fails(&format!("crawl --dir a --delay 0 {}", site.url("/")), 0, "appendonly");
    fleet.assert_fails("crawl --dir b --delay 2", 2, "delay is 0");
    fleet.assert_fails("crawl --dir b --delay 0 --user-agent other/1", 2, "product token");
    fleet.assert_fails("crawl --dir b --delay 0 --per-host 2", 2, "per-host");
    finish([fleet.worker("b", "--user-agent ScrapeKit/99")]);
    site.assert_asked_once(1);
}

#[test]
#[ignore = "needs redis-server"]
fn delete_removes_one_crawl_once_it_has_stopped() {
    let (fleet, site) = (Fleet::new(""), Site::of("127.0.0.1", 2));
    finish([fleet.worker("a", &format!("{} --name kept", site.url("/")))]);
    let before = fleet.redis.keys();
    site.hold(Some("/held"));
    let worker = fleet.worker("b", &site.url("/held"));
    site.wait_for("/held");
    fleet.assert_fails("delete", 1, "is running");
    site.hold(None);
    finish([worker]);
    assert!(fleet.run("delete").status.success());
    assert_eq!(fleet.redis.keys(), before);
    fleet.assert_fails("status", 1, "no crawl named default");
}

#[test]
#[ignore = "needs redis-server"]
fn a_worker_waits_out_a_restart_of_redis() {
    let mut fleet = Fleet::new("--appendonly yes --appendfsync always");
    let site = Site::of("127.0.0.1", 20);
    site.hold(Some("/3"));
    let worker = fleet.worker("a", &site.url("/"));
    site.wait_for("/3");
    fleet.redis.process.kill();
    site.hold(None);
    fleet.redis.restart();
    finish([worker]);
    site.assert_asked_once(20);
}

#[test]
#[ignore = "needs redis-server"]
fn the_host_of_a_killed_or_frozen_worker_passes_to_another() {
    for signal in ["KILL", "STOP"] {
        let (fleet, site) = (Fleet::new(""), Site::of("127.0.0.1", 20));
        let line = format!("{} --timeout 4 --lease 5", site.url("/"));
        site.hold(Some("/3"));
        let first = fleet.worker("a", &line);
        site.wait_for("/3");
        first.signal(signal);
        site.hold(None);
        finish([fleet.worker("b", &line)]);
        let asked = site.pages().len();
        if signal == "STOP" {
            first.signal("CONT");
            finish([first]);
        }
        assert_eq!((site.pages().len(), site.count("/3"), site.count("/19")), (asked, 2, 1));
        let status = fleet.status();
        assert!(status["fetched"] == 20 && status["queued"] == 0, "{status}");
    }
}

#[test]
#[ignore = "needs redis-server"]
fn a_new_pattern_skips_what_is_queued_already() {
    let (fleet, site) = (Fleet::new(""), Site::of("127.0.0.1", 20));
    finish([fleet.worker("a", &format!("{} --max-pages 1", site.url("/")))]);
    finish([fleet.worker("b", "--max-pages 99 --exclude /[0-9]$")]);
    site.assert_asked_once(11);
    let status: Value = serde_json::from_slice(&fleet.run("status -d a -d b").stdout).unwrap();
    assert!(status["skipped"] == 9 && status["queued"] == 0, "{status}");
}

#[test]
#[ignore = "needs redis-server"]
fn a_worker_that_is_refused_begins_no_crawl() {
    let (fleet, site) = (Fleet::new(""), Site::of("127.0.0.1", 1));
    finish([fleet.worker("a", &site.url("/"))]);
    fleet.assert_fails(&format!("crawl {} --dir a --name other", site.url("/")), 2, "another");
    assert!(fleet.redis.keys().iter().all(|key| !key.contains("other")));
}

#[test]
#[ignore = "needs redis-server"]
fn tls_trusts_the_certificates_that_the_environment_names() {
    let fleet = Fleet { redis: Redis::with_tls(), home: tempdir().unwrap() };
    let site = Site::of("127.0.0.1", 1);
    let line =
        format!("fetch {} --redis rediss://127.0.0.1:{}", site.url("/"), fleet.redis.second_port);
    let output = fleet.command(&line).env("SSL_CERT_FILE", fleet.redis.certificate()).output();
    assert!(output.as_ref().unwrap().status.success(), "{output:?}");
}

#[test]
#[ignore = "needs redis-server"]
fn two_fetches_share_the_pacing_and_robots_txt() {
    let (fleet, site) = (Fleet::new(""), Site::of("127.0.0.1", 1));
    finish(["a", "b"].map(|name| {
        let urls: Vec<String> = (0..4).map(|n| site.url(&format!("/{name}{n}"))).collect();
        fleet.spawn(&format!("fetch --delay 0.2 {}", urls.join(" ")))
    }));
    site.assert_asked_once(8);
    // A busy machine can only lengthen a gap.
    let pages = site.pages();
    assert!(pages.windows(2).all(|two| two[1].1 - two[0].1 >= Duration::from_millis(200)));
}

#[test]
#[ignore = "needs redis-server"]
fn the_manuals_acl_is_enough_to_crawl_join_look_and_delete() {
    let (fleet, site) = (Fleet::new(""), Site::of("127.0.0.1", 300));
    let manual = include_str!("../../../docs/fleet.md");
    let rule = manual.split("```").find_map(|block| block.strip_prefix("text\nACL")).unwrap();
    fleet.redis.ok(&format!("ACL {}", Vec::from_iter(rule.split_whitespace()).join(" ")));
    let url = fleet.redis.url().replace("//", "//crawler:PASSWORD@");
    let run = |line: &str| {
        let output = fleet.run(&format!("{line} --redis {url}"));
        assert!(output.status.success(), "{output:?}");
        serde_json::from_slice::<Value>(&output.stdout).unwrap_or_default()
    };
    run(&format!("crawl {} --dir a --delay 0 -A bot/1 --max-pages-per-host 9", site.url("/")));
    run("crawl --dir b --max-pages-per-host 300");
    assert_eq!(run("status --dir b")["missing"], 9);
    assert_eq!(run("status --dir a --dir b")["missing"], 0);
    wait_until("the deletion", || fleet.run(&format!("delete --redis {url}")).status.success());

    // No run reaches every line of the scripts.
    let scripts = concat!(env!("CARGO_MANIFEST_DIR"), "/../crawler/crawl-frontier/src/redis");
    for name in ["clock", "crawl", "scan", "shard"] {
        let script = std::fs::read_to_string(format!("{scripts}/{name}.lua")).unwrap();
        for call in script.split("redis.call('").skip(1) {
            let command = format!("+{}", call.split('\'').next().unwrap().to_lowercase());
            assert!(rule.split_whitespace().any(|word| word == command), "{command}");
        }
    }
}
