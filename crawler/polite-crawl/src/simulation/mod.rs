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
mod worker;

use std::ops::Range;

use scenario::Scenario;

#[test]
fn random_crawls_keep_the_promise() {
    let parse = |text: &str| -> Option<Range<u64>> {
        let (from, to) = text.split_once("..")?;
        Some(from.parse().ok()?..to.parse().ok()?)
    };
    let seeds = std::env::var("SEEDS").map_or(0..100, |text| parse(&text).expect("FROM..TO"));
    seeds.for_each(|seed| drop(Scenario::random(seed).run()));
}

/// Their findings expire before each host's next turn.
#[test]
fn many_silent_hosts_keep_no_run_going() {
    let mut scenario = Scenario::calm(81);
    scenario.web.sites[..80].iter_mut().for_each(site::Site::fall_silent);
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
