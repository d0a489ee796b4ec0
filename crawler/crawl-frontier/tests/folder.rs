//! The embedded store.

mod clock;
mod named;
mod order;
mod sample;

use std::fs;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use clock::{HOUR, YEAR};
use crawl_frontier::conformance::{self, Harness};
use crawl_frontier::{
    ErrorKind, Folder, FolderReader, Frontier, Link, LoggedRequest, Release, Report, Session,
};
use tempfile::{TempDir, tempdir};

struct OnVirtualTime(TempDir, Arc<Mutex<SystemTime>>);

impl Harness for OnVirtualTime {
    fn reset(&mut self) {
        self.0 = tempdir().unwrap();
    }

    fn open(&mut self) -> Box<dyn Frontier> {
        let time = Arc::clone(&self.1);
        Box::new(Folder::open(&self.0).unwrap().with_clock(move || *time.lock().unwrap()))
    }

    fn pass(&mut self, time: Duration) {
        *self.1.lock().unwrap() += time;
    }
}

fn harness() -> OnVirtualTime {
    OnVirtualTime(tempdir().unwrap(), Arc::new(Mutex::new(SystemTime::now())))
}

#[test]
fn it_conforms() {
    conformance::run(&mut harness());
}

#[test]
fn hosts_are_served_as_they_fell_due() {
    order::hosts_are_served_as_they_fell_due(&mut harness());
}

#[test]
fn a_queue_can_be_sampled() {
    sample::run(&mut harness());
}

#[test]
fn a_logged_request_keeps_its_tag() {
    let dir = tempdir().unwrap();
    let mut folder = Folder::open(&dir).unwrap();
    let requests = [(0, true), (1, false), (255, false), (255, true)].map(|kind| {
        let mut request = LoggedRequest::new(SystemTime::UNIX_EPOCH, Duration::ZERO);
        (request.tag, request.for_robots) = kind;
        folder.log("a", &request).unwrap();
        request
    });
    folder.commit().unwrap();
    let reader = FolderReader::open(&dir).unwrap();
    assert_eq!(reader.requests().map(|row| row.unwrap().1).collect::<Vec<_>>(), requests);
}

fn open_at(dir: &TempDir, time: SystemTime) -> Folder {
    Folder::open(dir).unwrap().with_clock(move || time)
}

#[test]
fn a_clock_set_back_lengthens_no_wait() {
    let (dir, now) = (tempdir().unwrap(), SystemTime::UNIX_EPOCH + 50 * YEAR);
    clock::store_waits(&mut open_at(&dir, now + YEAR));
    // Neither a commit without a session nor a session without a commit spoils it.
    let mut folder = open_at(&dir, now);
    folder.keep_note("name", "value", true).unwrap();
    folder.commit().unwrap();
    folder.begin(&Session::new(HOUR)).unwrap();
    drop(folder);
    for time in [now, now, now - HOUR] {
        clock::check_waits(&mut open_at(&dir, time));
    }
}

#[test]
fn without_a_kept_time_each_hosts_last_request_tells() {
    let (dir, now) = (tempdir().unwrap(), SystemTime::UNIX_EPOCH + 50 * YEAR);
    let mut folder = open_at(&dir, now + YEAR);
    folder.log("a", &LoggedRequest::new(now + YEAR, Duration::ZERO)).unwrap();
    clock::store_waits(&mut folder);
    folder.log("b", &LoggedRequest::new(now, Duration::ZERO)).unwrap();
    folder.pause("b", now + HOUR).unwrap();
    folder.commit().unwrap();
    drop(folder);
    let database = rusqlite::Connection::open(dir.path().join("crawl.db")).unwrap();
    database.execute("DELETE FROM notes", ()).unwrap();

    for _ in 0..2 {
        clock::check_waits(&mut open_at(&dir, now));
    }
    assert_eq!(open_at(&dir, now).pause("b", now).unwrap(), now + HOUR);
}

#[test]
fn a_clock_set_back_leaves_never_as_it_is() {
    let (dir, now) = (tempdir().unwrap(), SystemTime::UNIX_EPOCH + 50 * YEAR);
    let mut folder = open_at(&dir, now + YEAR);
    folder.begin(&Session::new(HOUR)).unwrap();
    folder.add(&[Link::new("http://a/", 0)]).unwrap();
    let never = folder.pause("a", now + 10_000 * YEAR).unwrap();
    let mut report = Report::new(&folder.lease(1, 1).unwrap()[0]);
    report.release = Some(Release::ParkedUntil(never));
    folder.report(&[report]).unwrap();
    folder.commit().unwrap();
    drop(folder);

    let mut folder = open_at(&dir, now);
    assert_eq!(folder.pause("a", now).unwrap(), never);
    assert_eq!(folder.outlook().unwrap().next_due, Some(never));
}

#[test]
fn only_commits_are_seen_and_kept() {
    let dir = tempdir().unwrap();
    let mut folder = Folder::open(&dir).unwrap();
    folder.begin(&Session::new(Duration::MAX)).unwrap();
    folder.add(&[Link::new("http://a/1", 0)]).unwrap();
    folder.commit().unwrap();
    folder.add(&[Link::new("http://a/2", 0)]).unwrap();
    assert_eq!(FolderReader::open(&dir).unwrap().entries().count(), 1);
    assert_eq!(Folder::open(&dir).unwrap_err().kind(), ErrorKind::Busy);
    drop(folder);
    assert_eq!(Folder::open(&dir).unwrap().counts().queued, 1);
}

#[test]
fn a_wrong_folder_is_refused_untouched() {
    type Spoil = fn(&mut Vec<u8>);
    let cases: [(Spoil, _); 5] = [
        (|bytes| bytes[63] = 3, ErrorKind::Newer),
        (|bytes| bytes[68] = 0, ErrorKind::NotACrawl),
        (|bytes| bytes.clear(), ErrorKind::Damaged),
        (|bytes| bytes.truncate(5000), ErrorKind::Damaged),
        (|bytes| bytes[4096..12288].fill(0xAB), ErrorKind::Damaged),
    ];
    for (spoil, kind) in cases {
        let dir = tempdir().unwrap();
        drop(Folder::open(&dir).unwrap());
        let file = dir.path().join("crawl.db");
        let mut bytes = fs::read(&file).unwrap();
        spoil(&mut bytes);
        fs::write(&file, &bytes).unwrap();
        assert_eq!(Folder::open(&dir).unwrap_err().kind(), kind);
        assert_eq!((fs::read(&file).unwrap(), fs::read_dir(&dir).unwrap().count()), (bytes, 2));
    }
    let dir = tempdir().unwrap();
    fs::write(dir.path().join("thesis.txt"), "mine").unwrap();
    assert_eq!(Folder::open(&dir).unwrap_err().kind(), ErrorKind::NotACrawl);
    assert_eq!(fs::read_dir(&dir).unwrap().count(), 1);
}

fn hosts_under(folder: &mut Folder, domain: &str) -> Vec<String> {
    let mut hosts = folder.hosts_under(domain).unwrap();
    hosts.sort();
    hosts
}

#[test]
fn a_domain_has_itself_and_its_subdomains() {
    let dir = tempdir().unwrap();
    let mut folder = Folder::open(&dir).unwrap();
    assert!(hosts_under(&mut folder, "a.org").is_empty());
    let urls = [
        "http://a.org/",
        "https://a.org.:8443/",
        "http://x.y.a.org/",
        "http://not-a.org/",
        "http://ba.org/",
        "http://a.org.uk/",
        "http://b.org/www.a.org",
        "http://[::1]:81/",
    ];
    folder.add(&urls.map(|url| Link::new(url, 0))).unwrap();
    let mut skipped = Link::new("http://www.a.org/", 1);
    skipped.skip = Some("out of scope".into());
    folder.add(&[skipped]).unwrap();

    assert_eq!(hosts_under(&mut folder, "a.org"), ["a.org", "www.a.org", "x.y.a.org"]);
    assert_eq!(hosts_under(&mut folder, "y.a.org"), ["x.y.a.org"]);
    assert_eq!(hosts_under(&mut folder, "[::1]"), ["[::1]"]);
    for stranger in ["", "rg", "_.org", "%"] {
        assert!(hosts_under(&mut folder, stranger).is_empty(), "{stranger}");
    }
}

#[test]
fn a_domain_grows_with_the_crawl_and_leaves_no_trace() {
    let dir = tempdir().unwrap();
    let mut folder = Folder::open(&dir).unwrap();
    let link = |n| Link::new(format!("http://{}.a.org/{n}", n / 2), 0);
    folder.add(&(0..5000).map(link).collect::<Vec<_>>()).unwrap();
    assert_eq!(hosts_under(&mut folder, "a.org").len(), 2500);
    folder.commit().unwrap();
    folder.add(&[link(5000)]).unwrap();
    assert_eq!(hosts_under(&mut folder, "a.org").len(), 2501);
    drop(folder);

    let stored = fs::read(dir.path().join("crawl.db")).unwrap();
    assert!(!String::from_utf8_lossy(&stored).contains("reversed_hosts"));
    assert_eq!(hosts_under(&mut Folder::open(&dir).unwrap(), "a.org").len(), 2500);
}

#[test]
fn a_host_can_be_leased_by_name() {
    named::run(&mut harness());
}
