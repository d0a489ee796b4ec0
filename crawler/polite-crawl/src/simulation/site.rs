//! What a simulated site holds, and how it behaves.

use std::ops::Range;
use std::time::Duration;

use polite_fetch::Timestamp;
use rand::{RngExt, rngs::SmallRng, seq::IndexedRandom};

use super::clock::{DAY, START, millis};

pub(super) fn url(site: usize, path: &str) -> String {
    format!("http://site{site}.test{path}")
}

/// One version of a robots.txt.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Robots {
    pub(super) forbidden_page: Option<usize>,
    pub(super) delay: Duration,
}

#[derive(Clone, Debug)]
pub(super) enum Page {
    Links(Vec<String>),
    Redirect(String),
    Status(u16),
    /// Asking for it takes the whole site down for ten seconds.
    Poison,
    /// It answers 429, and asks for this pause.
    Pause(Duration),
}

/// How a site fails.
#[derive(Clone, Copy, Debug)]
pub(super) enum Failure {
    Status(u16),
    HangUp,
    Silence,
}

#[derive(Debug)]
pub(super) struct Site {
    /// At `/0`, `/1` and so on.
    pub(super) pages: Vec<Page>,
    /// For the first hours, and for later.
    pub(super) robots: [Robots; 2],
    /// The site that its robots.txt redirects to.
    pub(super) robots_kept_by: Option<usize>,
    pub(super) has_endless_sitemaps: bool,
    /// The longest time to the head of an answer, and from there to its end, in milliseconds.
    pub(super) latency: u64,
    pub(super) outages: Vec<(Range<Timestamp>, Failure)>,
    /// The share of its answers that ask for a pause.
    pub(super) pause_rate: f64,
    /// How many pages it allows in each window of its quota.
    pub(super) quota: Option<usize>,
}

impl Site {
    /// A chain of pages that always answer.
    pub(super) fn calm(site: usize, pages: usize) -> Self {
        let page = |n| Page::Links(vec![url(site, &format!("/{}", (n + 1) % pages))]);
        Self {
            pages: (0..pages).map(page).collect(),
            robots: Default::default(),
            robots_kept_by: None,
            has_endless_sitemaps: false,
            latency: 20,
            outages: Vec::new(),
            pause_rate: 0.0,
            quota: None,
        }
    }

    /// One of `sites`. If it `may_take_days`, its robots.txt can expire during a run.
    pub(super) fn random(site: usize, sites: usize, may_take_days: bool, r: &mut SmallRng) -> Self {
        let size = r.random_range(1..16);
        let link = |r: &mut SmallRng| {
            let to = if r.random_bool(0.8) { site } else { r.random_range(0..sites) };
            url(to, &format!("/{}", r.random_range(0..=size)))
        };
        let section = if r.random_bool(0.2) { r.random_range(1..4)..size - size / 4 } else { 0..0 };
        let pages = (0..size).map(|n| match r.random_range(0..12) {
            _ if n == 0 && !section.is_empty() => {
                Page::Links((1..size).map(|n| url(site, &format!("/{n}"))).collect())
            }
            _ if section.contains(&n) => Page::Status([403, 500][size % 2]),
            2 if r.random_bool(0.1) => Page::Poison,
            0 => Page::Redirect(link(r)),
            1 if n > 0 => Page::Status(*[403, 404, 500, 503].choose(r).unwrap()),
            _ => Page::Links(vec![url(site, &format!("/{}", n + 1)), link(r), link(r)]),
        });
        let pages = pages.collect();
        let delays = [0, 0, 0, 1, 3, if may_take_days { 8 * 60 * 60 } else { 5 }];
        let robots = [(); 2].map(|()| Robots {
            forbidden_page: r.random_bool(0.6).then(|| r.random_range(1..=size)),
            delay: Duration::from_secs(*delays.choose(r).unwrap()),
        });
        let failures = [403, 500, 502, 503].map(Failure::Status);
        let failures = [&failures[..], &[Failure::HangUp, Failure::Silence]].concat();
        let outages = (0..r.random_range(0..4u32).saturating_sub(1)).map(|_| {
            let from = START + millis(r, 0..10_000);
            let length = if r.random_bool(0.8) { millis(r, 100..15_000) } else { 30 * DAY };
            (from..from + length, *failures.choose(r).unwrap())
        });
        Self {
            outages: outages.collect(),
            pages,
            robots,
            robots_kept_by: r.random_bool(0.15).then(|| r.random_range(0..sites)),
            has_endless_sitemaps: r.random_bool(0.2),
            latency: *[1, 20, 400, 2000].choose(r).unwrap(),
            pause_rate: *[0.0, 0.0, 0.05, 0.2].choose(r).unwrap(),
            quota: r.random_bool(0.2).then(|| r.random_range(3..6)),
        }
    }

    pub(super) fn fall_silent(&mut self) {
        self.outages.push((START..Timestamp::MAX, Failure::Silence));
    }

    pub(super) fn page(&self, path: &str) -> Option<&Page> {
        self.pages.get(path[1..].parse::<usize>().ok()?)
    }
}

pub(super) fn html(links: &[String]) -> String {
    links.iter().map(|link| format!("<a href='{link}'>link</a>")).collect()
}
