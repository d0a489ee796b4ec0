//! Traps, a page's URLs and a domain's pace, as workers share them.

use crate::*;

#[test]
#[ignore = "needs redis-server"]
fn a_trap_ends_whichever_worker_goes_on() {
    let next = |path: &str| {
        let n = path[1..].split('?').next().unwrap().parse().unwrap_or(0) + 1;
        vec![format!("/{n}?utm_id=1"), format!("/{n}")]
    };
    let (fleet, site) = (Fleet::new(""), Site::new("localhost", next));
    finish([fleet.worker("a", &format!("{} --trap-limit 40 --max-pages 25", site.url("/")))]);
    finish([fleet.worker("b", "--max-pages 1000")]);
    finish([fleet.worker("c", "")]);
    site.assert_asked_once(42);
    finish([fleet.worker("b", "--trap-limit 0 --max-pages 60")]);
    site.assert_asked_once(60);
}

#[test]
#[ignore = "needs redis-server"]
fn workers_share_the_pace_of_a_domain() {
    let fleet = Fleet::new("");
    let proxy =
        Site::new("127.0.0.1", |_| (0..12).map(|n| format!("//u{n}.blogs.test/")).collect());
    let worker = |dir| {
        let line = format!(
            "crawl http://blogs.test/ --dir {dir} --scope domain --delay 0.5 --concurrency 2"
        );
        let mut command = Command::new(env!("CARGO_BIN_EXE_scrapekit"));
        command.current_dir(&fleet.home).args(line.split(' '));
        Process(
            command
                .args(["--redis", &fleet.redis.url(), "--proxy", &proxy.url("")])
                .spawn()
                .unwrap(),
        )
    };
    let began = std::time::Instant::now();
    finish(["a", "b", "c"].map(worker));
    let pages: Vec<_> = proxy.pages().into_iter().filter(|(url, _)| url.ends_with('/')).collect();
    assert_eq!(pages.len(), 13);
    // A request may be slow to arrive, but none can come before its turn.
    assert!(
        pages.iter().zip(0..).all(|((_, at), n)| *at >= began + n * Duration::from_millis(100))
    );
}
