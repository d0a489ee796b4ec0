//! The suite that every [`Frontier`] must pass. Give [`run`] a [`Harness`] for your store.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a test suite reports by panicking")]

use std::time::{Duration, UNIX_EPOCH};

use crate::{
    Claim, Claimed, Entry, Frontier, Lease, Link, Mark, Notice, Outcome, Outlook, Postponed,
    Queued, Release, Report, Result, Session, Visit,
};

/// The suite's unit of time: long enough for a store that runs on a real clock.
const TICK: Duration = Duration::from_millis(700);
const HOUR: Duration = Duration::from_secs(3600);
const READY_AT_ONCE: Option<Release> = Some(Release::ReadyAt(UNIX_EPOCH));

/// Gives the suite a store to try.
pub trait Harness {
    /// Makes the next [`open`](Self::open) find an empty crawl.
    fn reset(&mut self);

    /// Opens the crawl. Any earlier handle has been dropped without a word, as by a crash.
    fn open(&mut self) -> Box<dyn Frontier>;

    /// Lets time pass on the store's clock.
    fn pass(&mut self, time: Duration);
}

/// Runs every case.
///
/// # Panics
/// If the store fails one.
pub fn run(harness: &mut dyn Harness) {
    type Case = fn(&mut dyn Harness) -> Result<()>;
    let cases: [Case; _] = [
        urls_come_once_and_breadth_first,
        a_host_has_one_holder_and_waits_its_turn,
        a_late_report_counts_only_for_links_and_pauses,
        reports_renew_and_may_be_repeated,
        postponed_urls_return_on_time,
        what_is_parked_is_not_awaited,
        urls_set_aside_wake_at_their_depth,
        urls_set_aside_wake_beside_others,
        urls_set_aside_wake_under_a_lease,
        a_parked_host_wakes_with_an_empty_queue,
        thousands_of_urls_set_aside_all_wake,
        a_crash_loses_nothing,
        notices_and_notes_are_shared,
        page_limits_count_over_sessions,
        a_page_can_be_queued_again,
        a_host_is_leased_by_name_to_one_holder,
        a_worker_does_not_count_itself_as_idle,
        a_url_that_goes_last_is_left_until_a_link_promotes_it,
        the_first_url_of_a_page_stands,
        the_first_page_of_a_mark_stands,
        a_domain_keeps_its_bytes,
    ];
    for case in cases {
        harness.reset();
        case(harness).unwrap();
    }
}

fn begin(
    harness: &mut dyn Harness,
    term: Duration,
    urls: &[(&str, u32)],
) -> Result<Box<dyn Frontier>> {
    let mut frontier = harness.open();
    frontier.begin(&Session { watches_depth: true, ..Session::new(term) })?;
    frontier.add(&links(urls))?;
    Ok(frontier)
}

fn links(urls: &[(&str, u32)]) -> Vec<Link> {
    let link = |&(url, depth)| Link { tag: 7, ..Link::new(format!("http://{url}"), depth) };
    urls.iter().map(link).collect()
}

fn names(urls: &[Queued]) -> Vec<&str> {
    urls.iter().map(|queued| &queued.url["http://".len()..]).collect()
}

fn only(frontier: &mut dyn Frontier, urls: usize) -> Result<Lease> {
    let mut leases = frontier.lease(10, urls)?;
    assert_eq!(leases.len(), 1, "one host should be due");
    Ok(leases.remove(0))
}

/// The further URLs that a report gets.
fn renew(frontier: &mut dyn Frontier, report: Report) -> Result<Vec<Queued>> {
    Ok(frontier.report(&[report])?.remove(0).unwrap().urls)
}

/// Says that the lease's first URL was fetched.
fn fetched(lease: &Lease, found: &[(&str, u32)]) -> Report {
    let visit = Visit::new(lease.urls[0].clone(), Outcome::Fetched, UNIX_EPOCH);
    Report { visits: vec![Visit { links: links(found), ..visit }], ..Report::new(lease) }
}

fn urls_come_once_and_breadth_first(harness: &mut dyn Harness) -> Result<()> {
    let mut frontier =
        begin(harness, HOUR, &[("a/deep", 2), ("a/z", 1), ("a:81/b", 1), ("a/z", 1)])?;
    frontier.add(&[Link { skip: Some("no".into()), ..Link::new("http://a/later", 1) }])?;
    let lease = only(&mut *frontier, 2)?;
    assert_eq!((&*lease.host, names(&lease.urls)), ("a", vec!["a/z", "a:81/b"]));

    let report = Report { want: 10, ..fetched(&lease, &[("a/z", 2), ("a/later", 2)]) };
    let more = renew(&mut *frontier, report)?;
    let mut sorted = names(&more);
    sorted.sort_unstable();
    assert_eq!(sorted, ["a/deep", "a/later"]);
    let later = more.iter().find(|queued| queued.url.ends_with("later")).unwrap();
    assert_eq!((later.depth, later.tag, later.referrer.as_deref()), (2, 7, Some("http://a/z")));
    let counts = frontier.outlook()?.counts;
    assert_eq!((counts.fetched, counts.queued), (1, 3));
    Ok(())
}

fn a_host_has_one_holder_and_waits_its_turn(harness: &mut dyn Harness) -> Result<()> {
    let mut frontier = begin(harness, HOUR, &[("a/1", 0), ("a/2", 0)])?;
    let lease = only(&mut *frontier, 2)?;
    frontier.add(&links(&[("a/3", 0)]))?;
    assert!(frontier.lease(10, 1)?.is_empty() && frontier.outlook()?.leased == 1);

    let release = Some(Release::ReadyAt(frontier.now()? + 2 * TICK));
    let state = Some(b"\0state\xFF".into());
    frontier.report(&[Report { release, state, ..fetched(&lease, &[("a/4", 1)]) }])?;
    assert!(frontier.lease(10, 1)?.is_empty());
    assert_eq!(frontier.outlook()?.awaited.unwrap().0, "a");
    harness.pass(2 * TICK);
    let next = only(&mut *frontier, 1)?;
    assert_eq!((names(&next.urls), next.lapsed, next.pages), (vec!["a/2"], false, 1));
    assert_eq!(next.state, b"\0state\xFF");
    Ok(())
}

fn a_late_report_counts_only_for_links_and_pauses(harness: &mut dyn Harness) -> Result<()> {
    let mut frontier = begin(harness, 2 * TICK, &[("a/1", 0)])?;
    let late = only(&mut *frontier, 1)?;
    harness.pass(3 * TICK);
    let next = only(&mut *frontier, 1)?;
    assert!(next.lapsed && next.token != late.token && next.urls[0].attempts == 0);

    let paused_until = UNIX_EPOCH + 1_000_000 * HOUR;
    let report = Report { paused_until, state: Some(vec![1]), ..fetched(&late, &[("a/2", 1)]) };
    assert!(frontier.report(&[report])?[0].is_none());
    assert_eq!(frontier.outlook()?.counts.fetched, 0);
    let renewal = frontier.report(&[Report { want: 5, ..Report::new(&next) }])?.remove(0).unwrap();
    assert_eq!((names(&renewal.urls), renewal.paused_until), (vec!["a/2"], paused_until));
    assert_eq!(frontier.pause("a", UNIX_EPOCH + HOUR)?, paused_until);
    Ok(())
}

fn reports_renew_and_may_be_repeated(harness: &mut dyn Harness) -> Result<()> {
    let mut frontier = begin(harness, 3 * TICK, &[("a/1", 0)])?;
    let lease = only(&mut *frontier, 1)?;
    for _ in 0..4 {
        harness.pass(TICK);
        assert!(frontier.report(&[fetched(&lease, &[])])?[0].is_some());
    }
    frontier.report(&[Report { release: READY_AT_ONCE, ..Report::new(&lease) }])?;
    let Outlook { counts, leased, next_due, .. } = frontier.outlook()?;
    assert_eq!((counts.fetched, counts.queued, leased, next_due), (1, 0, 0, None));
    Ok(())
}

fn postpone(frontier: &mut dyn Frontier, time: Duration, awaited: bool) -> Result<()> {
    let lease = only(frontier, 1)?;
    let queued =
        Queued { attempts: 2, not_before: frontier.now()? + time, ..lease.urls[0].clone() };
    let postponed = vec![Postponed::new(queued, "later", awaited)];
    frontier
        .report(&[Report { postponed, release: READY_AT_ONCE, ..Report::new(&lease) }])
        .map(drop)
}

fn postponed_urls_return_on_time(harness: &mut dyn Harness) -> Result<()> {
    let mut frontier = begin(harness, HOUR, &[("a/1", 0)])?;
    postpone(&mut *frontier, 2 * TICK, true)?;
    assert!(frontier.lease(10, 1)?.is_empty() && frontier.outlook()?.awaited.is_some());
    frontier.add(&links(&[("a/2", 0)]))?;
    let lease = only(&mut *frontier, 5)?;
    assert_eq!(names(&lease.urls), ["a/2"]);
    harness.pass(2 * TICK);
    let again = renew(&mut *frontier, Report { want: 5, ..Report::new(&lease) })?;
    assert_eq!((names(&again), again[0].attempts), (vec!["a/1"], 2));
    Ok(())
}

fn what_is_parked_is_not_awaited(harness: &mut dyn Harness) -> Result<()> {
    let mut frontier = begin(harness, HOUR, &[("a/1", 0)])?;
    postpone(&mut *frontier, HOUR, false)?;
    frontier.add(&links(&[("b/1", 0)]))?;
    let lease = only(&mut *frontier, 1)?;
    let release = Some(Release::ParkedUntil(frontier.now()? + HOUR));
    frontier.report(&[Report { release, ..Report::new(&lease) }])?;
    frontier.add(&links(&[("b/2", 0)]))?;
    let outlook = frontier.outlook()?;
    assert!(outlook.awaited.is_none() && outlook.next_due.is_some());
    assert!(frontier.lease(10, 1)?.is_empty());

    let mut frontier = restart(harness, frontier)?;
    let mut leases = frontier.lease(10, 1)?;
    leases.sort_by(|a, b| a.host.cmp(&b.host));
    let urls: Vec<_> = leases.iter().flat_map(|lease| names(&lease.urls)).collect();
    assert_eq!(urls, ["a/1", "b/1"]);
    assert!(leases[0].urls[0].not_before > frontier.now()?);
    Ok(())
}

/// Says that `urls` are postponed for an hour, and not awaited.
fn set_aside(frontier: &mut dyn Frontier, lease: &Lease, urls: &[Queued]) -> Result<Report> {
    let not_before = frontier.now()? + HOUR;
    let postpone =
        |queued: &Queued| Postponed::new(Queued { not_before, ..queued.clone() }, "later", false);
    Ok(Report { postponed: urls.iter().map(postpone).collect(), ..Report::new(lease) })
}

/// Sets aside all that the one host has ready, and releases the host.
fn set_all_aside(frontier: &mut dyn Frontier) -> Result<()> {
    let lease = only(frontier, 1000)?;
    let mut urls = lease.urls.clone();
    while !urls.is_empty() {
        let report = Report { want: 1000, ..set_aside(frontier, &lease, &urls)? };
        urls = renew(frontier, report)?;
    }
    frontier.report(&[Report { release: READY_AT_ONCE, ..Report::new(&lease) }]).map(drop)
}

/// Ends one session and begins the next.
fn restart(
    harness: &mut dyn Harness,
    mut frontier: Box<dyn Frontier>,
) -> Result<Box<dyn Frontier>> {
    frontier.commit()?;
    drop(frontier);
    begin(harness, HOUR, &[])
}

fn urls_set_aside_wake_at_their_depth(harness: &mut dyn Harness) -> Result<()> {
    // A long URL and a great depth each take more than a byte to count.
    let long = format!("a/{}", "x".repeat(300));
    let mut frontier = begin(harness, HOUR, &[(&long, 300), ("a/2", 2)])?;
    set_all_aside(&mut *frontier)?;

    let mut frontier = restart(harness, frontier)?;
    frontier.add(&links(&[("a/301", 301), ("a/299", 299), ("a/1", 1)]))?;
    assert_eq!(names(&only(&mut *frontier, 9)?.urls), ["a/1", "a/2", "a/299", &long, "a/301"]);
    Ok(())
}

fn urls_set_aside_wake_beside_others(harness: &mut dyn Harness) -> Result<()> {
    let mut frontier = begin(harness, HOUR, &[("a/aside", 0), ("a/awaited", 1)])?;
    postpone(&mut *frontier, HOUR, false)?;
    postpone(&mut *frontier, HOUR, true)?;

    let mut frontier = restart(harness, frontier)?;
    postpone(&mut *frontier, HOUR, false)?;
    frontier.add(&links(&[("a/ready", 2)]))?;

    let mut frontier = restart(harness, frontier)?;
    assert_eq!(names(&only(&mut *frontier, 9)?.urls), ["a/aside", "a/ready"]);
    Ok(())
}

fn urls_set_aside_wake_under_a_lease(harness: &mut dyn Harness) -> Result<()> {
    let mut frontier = begin(harness, 2 * TICK, &[("a/1", 0)])?;
    let lease = only(&mut *frontier, 1)?;
    let report = set_aside(&mut *frontier, &lease, &lease.urls)?;
    frontier.report(&[report])?;

    let mut frontier = restart(harness, frontier)?;
    harness.pass(3 * TICK);
    assert_eq!(names(&only(&mut *frontier, 9)?.urls), ["a/1"]);
    Ok(())
}

fn a_parked_host_wakes_with_an_empty_queue(harness: &mut dyn Harness) -> Result<()> {
    let mut frontier = begin(harness, HOUR, &[("a/1", 0)])?;
    let lease = only(&mut *frontier, 1)?;
    let release = Some(Release::ParkedUntil(frontier.now()? + HOUR));
    frontier.report(&[Report { release, ..fetched(&lease, &[]) }])?;

    let mut frontier = restart(harness, frontier)?;
    frontier.add(&links(&[("a/2", 0)]))?;
    assert!(frontier.outlook()?.awaited.is_some());
    assert_eq!(names(&only(&mut *frontier, 9)?.urls), ["a/2"]);
    Ok(())
}

fn thousands_of_urls_set_aside_all_wake(harness: &mut dyn Harness) -> Result<()> {
    const URLS: u32 = 3210;
    let mut frontier = begin(harness, HOUR, &[])?;
    let link = |n| Link::new(format!("http://a/{n}"), 2 * n);
    frontier.add(&(0..URLS).map(link).collect::<Vec<_>>())?;
    set_all_aside(&mut *frontier)?;
    frontier.add(&links(&[("a/ready", URLS + 1)]))?;

    let mut frontier = restart(harness, frontier)?;
    let lease = only(&mut *frontier, 1000)?;
    let mut urls = lease.urls.clone();
    let mut depths = Vec::new();
    while !urls.is_empty() {
        depths.extend(urls.iter().map(|queued| queued.depth));
        urls = renew(&mut *frontier, Report { want: 1000, ..Report::new(&lease) })?;
    }
    assert_eq!((depths.len(), depths.is_sorted()), (URLS as usize + 1, true));
    Ok(())
}

fn a_crash_loses_nothing(harness: &mut dyn Harness) -> Result<()> {
    let mut frontier = begin(harness, 2 * TICK, &[("a/1", 0), ("a/2", 0)])?;
    let lease = only(&mut *frontier, 2)?;
    frontier.report(&[Report { state: Some(vec![1]), ..fetched(&lease, &[("a/3", 1)]) }])?;
    frontier.commit()?;
    drop(frontier);
    harness.pass(3 * TICK);

    let mut frontier = begin(harness, HOUR, &[("a/1", 0)])?;
    let next = only(&mut *frontier, 5)?;
    assert_eq!((names(&next.urls), next.lapsed), (vec!["a/2", "a/3"], true));
    assert_eq!(next.state, [1]);
    Ok(())
}

fn notices_and_notes_are_shared(harness: &mut dyn Harness) -> Result<()> {
    let mut frontier = begin(harness, HOUR, &[("a/1", 3)])?;
    frontier.announce(&["seed".into()])?;
    frontier.add(&links(&[("a/1", 3), ("a/1", 1), ("a/1", 2)]))?;
    let nearer = Notice::Nearer("http://a/1".into(), 1);
    assert_eq!(frontier.notices()?, [Notice::Seed("seed".into()), nearer]);
    assert!(frontier.notices()?.is_empty());
    assert_eq!(frontier.keep_note("n", "1", false)?, "1");
    assert_eq!(frontier.keep_note("n", "2", false)?, "1");
    frontier.keep_note("n", "3", true)?;

    let mut frontier = restart(harness, frontier)?;
    assert!(frontier.notices()?.contains(&Notice::Seed("seed".into())));
    assert_eq!((frontier.note("n")?, frontier.note("m")?), (Some("3".into()), None));
    Ok(())
}

fn page_limits_count_over_sessions(harness: &mut dyn Harness) -> Result<()> {
    let mut frontier = begin(harness, HOUR, &[("a/1", 0)])?;
    assert_eq!([frontier.reserve(5, Some(3))?, frontier.reserve(5, Some(3))?], [3, 3]);
    let lease = only(&mut *frontier, 1)?;
    frontier.report(&[fetched(&lease, &[])])?;
    assert_eq!(frontier.reserve(1, Some(3))?, 1);

    let mut frontier = restart(harness, frontier)?;
    assert_eq!([frontier.reserve(5, Some(3))?, frontier.reserve(5, None)?], [2, 5]);
    Ok(())
}

fn a_page_can_be_queued_again(harness: &mut dyn Harness) -> Result<()> {
    let mut frontier = begin(harness, HOUR, &[("a/1", 2)])?;
    let mut lease = frontier.lease(1, 1)?.remove(0);
    for outcome in [Outcome::Failed, Outcome::Skipped] {
        let queued = Queued { attempts: 4, ..lease.urls[0].clone() };
        let page = Entry { url: queued.url.clone(), outcome, depth: 2, tag: 7, ..Entry::default() };
        let visits = vec![Visit::new(queued, outcome, UNIX_EPOCH)];
        frontier.report(&[Report { visits, release: READY_AT_ONCE, ..Report::new(&lease) }])?;

        frontier.reopen(&[page.clone(), page])?;
        let counts = frontier.outlook()?.counts;
        assert_eq!((counts.queued, counts.failed, counts.skipped), (1, 0, 0));
        lease = frontier.lease(1, 9)?.remove(0);
        assert_eq!((names(&lease.urls), lease.pages), (vec!["a/1"], 0));
        assert_eq!((lease.urls[0].attempts, lease.urls[0].depth, lease.urls[0].tag), (0, 2, 7));
    }
    Ok(())
}

fn a_host_is_leased_by_name_to_one_holder(harness: &mut dyn Harness) -> Result<()> {
    let mut frontier = begin(harness, HOUR, &[("a/1", 0)])?;
    for host in ["a", "unknown"] {
        let lease = frontier.lease_host(host)?.unwrap();
        assert!(lease.host == host && lease.urls.is_empty());
        assert!(frontier.lease_host(host)?.is_none() && frontier.lease(9, 9)?.is_empty());
        let release = Some(Release::ReadyAt(frontier.now()? + HOUR));
        frontier.report(&[Report { state: Some(vec![1]), release, ..Report::new(&lease) }])?;
        assert_eq!(frontier.lease_host(host)?.unwrap().state, [1], "it need not be due");
    }
    Ok(())
}

fn a_worker_does_not_count_itself_as_idle(harness: &mut dyn Harness) -> Result<()> {
    let mut frontier = begin(harness, HOUR, &[])?;
    for term in [HOUR, HOUR, Duration::ZERO, TICK] {
        assert_eq!(frontier.idle_workers(term)?, 0);
    }
    drop(frontier);
    harness.pass(2 * TICK);
    assert_eq!(begin(harness, HOUR, &[])?.idle_workers(HOUR)?, 0, "a dead worker's word lapses");
    Ok(())
}

fn a_url_that_goes_last_is_left_until_a_link_promotes_it(harness: &mut dyn Harness) -> Result<()> {
    let last: Vec<_> = links(&[("a/1", 1), ("a/2", 1), ("a/3", 1), ("a/4", 1)])
        .into_iter()
        .map(|link| Link { is_last: true, ..link })
        .collect();
    let mut frontier = begin(harness, HOUR, &[])?;
    frontier.add(&last)?;
    frontier.add(&links(&[("a/deep", 9)]))?;
    let lease = only(&mut *frontier, 9)?;
    assert_eq!(names(&lease.urls), ["a/deep", "a/1", "a/2", "a/3", "a/4"]);
    assert!(lease.urls.iter().map(|url| url.is_last).eq([false, true, true, true, true]));

    // One is promoted while it is handed out, and one after it was left.
    let mut report = Report { release: READY_AT_ONCE, ..fetched(&lease, &[("a/1", 10)]) };
    let leave = |queued: &Queued| Visit::new(queued.clone(), Outcome::Skipped, UNIX_EPOCH);
    report.visits.extend(lease.urls[1..].iter().map(leave));
    frontier.report(&[report])?;
    let mut frontier = restart(harness, frontier)?;
    frontier.add(&last)?;
    frontier.add(&links(&[("a/2", 2)]))?;
    let left = Entry {
        url: "http://a/3".into(),
        outcome: Outcome::Skipped,
        depth: 1,
        is_left: true,
        ..Entry::default()
    };
    frontier.reopen(&[left.clone(), left])?;
    let lease = only(&mut *frontier, 9)?;
    assert_eq!((names(&lease.urls), lease.pages), (vec!["a/1", "a/2", "a/3"], 1));
    assert!(lease.urls.iter().map(|url| url.is_last).eq([false, false, true]));
    Ok(())
}

fn the_first_url_of_a_page_stands(harness: &mut dyn Harness) -> Result<()> {
    let [plain, other, key, one, two] =
        ["http://b/", "http://b/?1", "http://a/", "http://a/?1", "http://a/?2"];
    let mut frontier = begin(harness, HOUR, &[("b/", 0)])?;
    assert_eq!(frontier.first_urls(&[(key, key), (key, one)])?, [None, None]);
    let mut frontier = restart(harness, frontier)?;
    let firsts = frontier.first_urls(&[
        (key, two),
        (plain, other),
        (key, one),
        (plain, plain),
        (key, key),
    ])?;
    assert!(firsts.iter().map(Option::as_deref).eq([
        Some(one),
        Some(plain),
        None,
        None,
        Some(one)
    ]));
    Ok(())
}

fn the_first_page_of_a_mark_stands(harness: &mut dyn Harness) -> Result<()> {
    let marks = |page, all: std::ops::Range<u64>| {
        ("a", all.map(|n| Mark { content: u64::MAX / (n + 1), page }).collect())
    };
    let mut frontier = begin(harness, HOUR, &[])?;
    for _repeat in 0..2 {
        assert_eq!(frontier.keep_marks(&[marks(u32::MAX, 0..5)], 2)?, [[u32::MAX; 2]]);
    }
    let mut frontier = restart(harness, frontier)?;
    let pages = frontier.keep_marks(&[marks(7, 1..5), marks(8, 2..4)], 2)?;
    assert_eq!(pages, [vec![u32::MAX, 7, 7], vec![7, 7]]);
    Ok(())
}

fn a_domain_keeps_its_bytes(harness: &mut dyn Harness) -> Result<()> {
    let claimed = |state: &[u8], lapsed| Some(Claimed { state: state.into(), lapsed });
    let takes = [("a", Claim::Take), ("b", Claim::Take)];
    let mut frontier = begin(harness, TICK, &[])?;
    assert_eq!(frontier.claim(&takes)?, [claimed(&[], false), claimed(&[], false)]);
    frontier.claim(&[("a", Claim::Renew(vec![0, 1])), ("b", Claim::Release(vec![2]))])?;
    let mut frontier = restart(harness, frontier)?;
    harness.pass(2 * TICK);
    assert_eq!(frontier.claim(&takes)?, [claimed(&[0, 1], true), claimed(&[2], false)]);
    Ok(())
}
