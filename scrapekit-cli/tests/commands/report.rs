//! The audit's report.

use std::fs;
use std::time::{Duration, SystemTime};

use polite_crawl::crawl_frontier::{Folder, Frontier, Link, LoggedRequest, Outcome, Queued, Visit};
use tempfile::tempdir;

use crate::{scrapekit, site};

#[test]
fn the_worst_report_stays_under_5_mb_and_shows_violations() {
    let dir = tempdir().unwrap();
    let (mut folder, now) = (Folder::open(dir.path().join("c")).unwrap(), SystemTime::now());
    let url =
        |host, page| format!("http://{host}.{}.test/{}{page}", "h".repeat(200), "&".repeat(300));
    // More than it shows of everything, so that a larger crawl adds nothing.
    for (host, page) in (0..520).flat_map(|host| (0..10).map(move |page| (host, page))) {
        let outcome = if page < 5 { Outcome::Failed } else { Outcome::Blocked };
        let mut visit = Visit::new(Queued::new(url(host, page), 0), outcome, now);
        visit.reason = Some(url(page, host));
        visit.links = (0..3).map(|to| Link::new(url(host, to), 1)).collect();
        folder.record(&visit).unwrap();
        let mut request =
            LoggedRequest::new(now + Duration::from_millis(100) * page * page, Duration::ZERO);
        request.delay = Duration::from_secs(1);
        folder.log(polite_crawl::crawl_frontier::host_of(&visit.queued.url), &request).unwrap();
    }
    folder.commit().unwrap();

    let run = scrapekit(&dir, "audit --dir c --html report.html");
    assert_eq!((run.code, run.records()[0]["violations"].as_u64()), (1, Some(5)));
    let report = fs::read_to_string(dir.path().join("report.html")).unwrap();
    assert!(
        report.contains("Violations: 2,600") && report.len() < 5_000_000,
        "{} bytes",
        report.len()
    );
}

#[test]
fn only_a_violation_is_drawn_before_the_line() {
    for (last_gap, is_early) in [(100, false), (50, true)] {
        let dir = tempdir().unwrap();
        let (mut folder, mut at) = (Folder::open(dir.path().join("c")).unwrap(), SystemTime::now());
        for (gap, delay) in [(0, 2000), (2000, 2000), (100, 100), (last_gap, 100)] {
            at += Duration::from_millis(gap);
            let mut request = LoggedRequest::new(at, Duration::ZERO);
            request.delay = Duration::from_millis(delay);
            folder.log("a.test", &request).unwrap();
        }
        folder.commit().unwrap();
        scrapekit(&dir, "audit --dir c --html report.html");
        let report = fs::read_to_string(dir.path().join("report.html")).unwrap();
        let chart = report.split_once("Gaps against the delay owed").unwrap().1;
        let number = |after: &str| -> f64 {
            chart.split_once(after).unwrap().1.split([' ', '"']).next().unwrap().parse().unwrap()
        };
        assert_eq!(number("d=\"M") < number("x1=\""), is_early);
    }
}

/// Shows the report in a frame as narrow as a phone, and writes down what it finds there.
const PROBE: &str = r#"<iframe src="report.html" width="340" onload="
    const page = this.contentDocument, root = page.documentElement;
    document.title = JSON.stringify([root.scrollWidth <= root.clientWidth, page.querySelectorAll('#injected, script').length,
        page.body.innerText.includes('<img id=injected>'), page.querySelectorAll('svg path').length,
        getComputedStyle(page.body).backgroundColor]).replaceAll(' ', '')"></iframe>"#;

#[cfg(unix)]
#[test]
#[ignore = "needs chromium"]
fn it_fits_a_phone_in_light_and_dark() {
    let (dir, site) = (tempdir().unwrap(), site::start());
    scrapekit(&dir, &format!("crawl {site} --dir c --delay 0.05")).ok();
    scrapekit(&dir, "audit --dir c --html report.html").ok();
    fs::write(dir.path().join("probe.html"), PROBE).unwrap();
    for (scheme, background) in [(1, "rgb(255,255,255)"), (0, "rgb(17,20,24)")] {
        let flags = format!(
            "--allow-file-access-from-files --blink-settings=preferredColorScheme={scheme}"
        );
        let page = crate::chromium(&dir.path().join("probe.html"), &flags);
        assert!(
            page.contains(&format!("<title>[true,0,true,2,\"{background}\"]</title>")),
            "{page}"
        );
    }
}
