//! Whole crawls on virtual time.
//!
//! The engine, the scope, the pages and the folders are the real ones. The simulation plays the
//! rest: the network, the clocks, the threads, and crashes between any two actions. A seed decides
//! all of it. `SEEDS=1000..2000` chooses other seeds, and a failure prints the sites' log.

mod checks;
mod clock;
mod fleet;
mod scenario;
mod site;
mod web;
mod worker;

use std::ops::Range;
use std::time::Duration;

use clock::START;
use scenario::Scenario;
use site::{Failure, Page, Site, url};

#[test]
fn random_crawls_keep_the_promise() {
    let parse = |text: &str| -> Option<Range<u64>> {
        let (from, to) = text.split_once("..")?;
        Some(from.parse().ok()?..to.parse().ok()?)
    };
    let seeds = std::env::var("SEEDS").map_or(0..100, |text| parse(&text).expect("FROM..TO"));
    let fails = |seed: &u64| std::panic::catch_unwind(|| Scenario::random(*seed).run()).is_err();
    assert_eq!(seeds.filter(fails).take(20).collect::<Vec<_>>(), [0; 0]);
}

/// Their findings expire before each host's next turn.
#[test]
fn many_silent_hosts_keep_no_run_going() {
    let mut scenario = Scenario::calm(81);
    scenario.web.sites[..80].iter_mut().for_each(Site::fall_silent);
    scenario.fetcher = scenario.fetcher.attempts(1);
    scenario.concurrency = 1;
    let web = scenario.run();
    assert!((80..=160).contains(&web.log.iter().filter(|hit| hit.site < 80).count()));
    assert!(web.log.iter().any(|hit| hit.site == 80 && hit.is_page()));
}

#[test]
fn a_chain_of_sitemaps_ends() {
    let mut scenario = Scenario::calm(3);
    scenario.web.sites[0].has_endless_sitemaps = true;
    scenario.plan.sitemaps = Some(true);
    scenario.plan.max_depth = Some(0);
    let sitemaps = scenario.run().log.iter().filter(|hit| hit.path.starts_with("/map")).count();
    assert!((2..=11).contains(&sitemaps), "{sitemaps}");
}

/// A site whose first page links to all the others.
fn index(pages: usize) -> Site {
    let mut site = Site::calm(0, pages);
    site.pages[0] = Page::Links((1..pages).map(|n| url(0, &format!("/{n}"))).collect());
    site
}

fn good_pages(web: &web::Web) -> usize {
    let good = web.log.iter().filter(|hit| hit.is_page() && hit.is_good());
    good.map(|hit| &hit.path).collect::<std::collections::BTreeSet<_>>().len()
}

#[test]
fn an_outage_or_a_refusal_costs_no_page() {
    use Failure::{HangUp, Silence, Status};
    for failure in [Status(403), Status(429), Status(500), Status(503), HangUp, Silence] {
        for (site, workers) in [(Site::calm(0, 30), 1), (index(30), 1), (Site::calm(0, 30), 3)] {
            let mut scenario = Scenario::calm(0);
            scenario.web.sites.push(site);
            let from = START + Duration::from_secs(5);
            scenario.web.sites[0].outages.push((from..from + Duration::from_secs(100), failure));
            scenario.workers = workers;
            assert_eq!(good_pages(&scenario.run()), 30, "{failure:?}");
        }
    }
}

#[test]
fn a_broken_section_is_no_outage() {
    for (status, requests) in [(500, 400), (522, 100), (403, 104), (404, 100)] {
        let mut scenario = Scenario::calm(0);
        scenario.web.sites.push(index(121));
        scenario.web.sites[0].pages[1..=100].fill(Page::Status(status));
        let web = scenario.run();
        assert_eq!(web.log.iter().filter(|hit| hit.status == Some(status)).count(), requests);
        assert_eq!(good_pages(&web), 21);
        let took = web.log.last().unwrap().end.since(START);
        assert!(took.as_secs() < (requests as u64 + 21) * 3 / 2, "{took:?}");
    }
}

#[test]
fn nobody_waits_long_for_a_host_that_never_answered_well() {
    for (status, good) in [(500, 0), (403, 0), (500, 20), (403, 20)] {
        let mut scenario = Scenario::calm(2);
        let pages = (0..100 + good).map(|n| url(1, &format!("/{n}")));
        scenario.web.sites[0].pages[0] = Page::Links(pages.collect());
        scenario.web.sites[1].pages = vec![Page::Status(status); 100];
        scenario.web.sites[1].pages.resize(100 + good, Page::Links(Vec::new()));
        let web = scenario.run();
        let hits = || web.log.iter().filter(|hit| hit.site == 1 && hit.is_page());
        match good {
            0 => assert!(
                hits().count() <= 8 && hits().all(|hit| hit.end.since(START).as_secs() < 30)
            ),
            _ => assert!(hits().filter(|hit| hit.status == Some(200)).count() >= good),
        }
    }
}

#[test]
fn many_hosts_that_are_down_keep_no_run_going() {
    let mut scenario = Scenario::calm(40);
    for site in &mut scenario.web.sites {
        site.outages
            .push((START + Duration::from_secs(1)..START + 9 * clock::DAY, Failure::Silence));
    }
    scenario.concurrency = 2;
    assert!(scenario.run().log.iter().all(|hit| hit.end.since(START).as_secs() < 1200));
}

/// The robots.txt that a probe needs has expired, and lies on a host that asks for a long pause.
#[test]
fn a_probe_that_must_wait_for_another_host_ends_its_session() {
    let mut scenario = Scenario::calm(0);
    scenario.web.sites.extend([index(30), Site::calm(1, 1)]);
    let [site, keeper] = &mut scenario.web.sites[..] else { unreachable!() };
    site.pages[1..].fill(Page::Status(403));
    site.robots_kept_by = Some(1);
    site.robots.iter_mut().for_each(|robots| robots.delay = clock::DAY / 5);
    keeper.robots.iter_mut().for_each(|robots| robots.delay = clock::DAY / 5);
    keeper.pages[0] = Page::Links(vec![url(1, "/1")]);
    keeper.pages.push(Page::Pause(9 * clock::DAY));
    scenario.fetcher = scenario.fetcher.max_wait(clock::DAY / 2);
    let web = scenario.run();
    assert!(web.log.iter().all(|hit| hit.end < START + 2 * clock::DAY));
}

/// The same URL follows one that is to blame, in two outages.
#[test]
fn no_url_is_blamed_for_the_outage_of_another() {
    Scenario::random(7022).run();
}

#[test]
fn pages_that_bring_their_host_down_end_all_the_same() {
    let mut scenario = Scenario::calm(0);
    scenario.web.sites.push(index(30));
    scenario.web.sites[0].pages[10..13].fill(Page::Poison);
    assert_eq!(good_pages(&scenario.run()), 27);
}

const DISGUISES: [Failure; 5] = [
    Failure::Status(404),
    Failure::Status(522),
    Failure::Notice { has_own_template: true },
    Failure::Notice { has_own_template: false },
    Failure::Detour,
];

#[test]
fn an_outage_in_disguise_costs_no_page() {
    for failure in DISGUISES {
        for (workers, per_host) in [(1, 1), (1, 3), (3, 1)] {
            let mut scenario = Scenario::calm(0);
            scenario.web.sites.push(index(40));
            let from = START + Duration::from_secs(5);
            scenario.web.sites[0].outages.push((from..from + Duration::from_secs(100), failure));
            scenario.fetcher = scenario.fetcher.per_host(per_host);
            scenario.workers = workers;
            let web = scenario.run();
            assert_eq!(good_pages(&web), 40, "{failure:?}");
            assert!(web.log.iter().all(|hit| hit.path != "/status" && hit.path != "/notice"));
        }
    }
}

#[test]
fn a_limit_that_is_not_stated_is_learnt() {
    for status in [429, 403] {
        for (gap, delay) in [(2000, 1000), (1100, 1000), (5000, 1000), (200, 10)] {
            let mut scenario = Scenario::calm(0);
            scenario.web.sites.push(index(100));
            scenario.web.sites[0].limit = Some((status, Duration::from_millis(gap)));
            scenario.fetcher = scenario.fetcher.delay(Duration::from_millis(delay));
            let web = scenario.run();
            let refused = web.log.iter().filter(|hit| hit.status == Some(status)).count();
            let mut gaps: Vec<_> =
                web.log.windows(2).map(|two| two[1].start.since(two[0].start)).collect();
            gaps.sort();
            let usual = gaps[gaps.len() * 2 / 3].as_millis() as u64;
            assert_eq!(good_pages(&web), 100, "{status} {gap}");
            assert!(refused <= 20 && usual < gap * 3 / 2, "{status} {gap}: {refused}, {usual} ms");
        }
    }
}

#[test]
fn a_domain_gets_five_times_a_hosts_pace() {
    for (workers, delay) in [(1, 1000), (1, 0), (3, 1000), (3, 0)] {
        let mut scenario = Scenario::calm(0);
        scenario.web.sites.extend((0..site::FAMILY.end).map(|site| Site::calm(site, 10)));
        scenario.fetcher = scenario.fetcher.delay(Duration::from_millis(delay));
        scenario.workers = workers;
        let web = scenario.run();
        let took = web.log.last().unwrap().end.since(START).as_secs();
        assert!(web.log.iter().filter(|hit| hit.is_page()).count() == 130 && took < 45, "{took} s");
    }
}
