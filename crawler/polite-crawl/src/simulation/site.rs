//! What a simulated site holds, and how it behaves.

use std::ops::Range;
use std::time::Duration;

use polite_fetch::Timestamp;
use rand::{RngExt, rngs::SmallRng, seq::IndexedRandom};

use super::clock::{DAY, START, millis};

/// The sites that are hosts of one domain.
pub(super) const FAMILY: Range<usize> = 1..13;

pub(super) fn url(site: usize, path: &str) -> String {
    let domain = if FAMILY.contains(&site) { "family.test" } else { "test" };
    format!("http://site{site}.{domain}{path}")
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
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Failure {
    Status(u16),
    HangUp,
    Silence,
    /// Every URL is a page that says so, in the site's own template or in another.
    Notice {
        has_own_template: bool,
    },
    /// Every URL redirects to such a page.
    Detour,
    /// The login has expired. The pages with an odd number are public, and so is robots.txt.
    Login,
}

impl Failure {
    pub(super) fn random(r: &mut SmallRng) -> Self {
        use Failure::{Detour, HangUp, Login, Notice, Silence, Status};
        let notice = Notice { has_own_template: r.random() };
        let status = Status(*[403, 500, 502, 503, 522].choose(r).unwrap());
        *[status, status, status, HangUp, Silence, Status(404), notice, Detour, Login]
            .choose(r)
            .unwrap()
    }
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
    /// It answers this status, and names no wait, to a page that follows the last sooner than this.
    pub(super) limit: Option<(u16, Duration)>,
    /// A cache answers for each page that it has served once.
    pub(super) has_cache: bool,
    /// All its pages have the same text.
    pub(super) is_shell: bool,
    /// From then on, every third page has another text.
    pub(super) revised: Timestamp,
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
            limit: None,
            has_cache: false,
            is_shell: false,
            revised: Timestamp::MAX,
        }
    }

    /// One of `sites`. If it `may_take_days`, its robots.txt can expire during a run.
    pub(super) fn random(site: usize, sites: usize, may_take_days: bool, r: &mut SmallRng) -> Self {
        let size = if r.random_bool(0.2) { r.random_range(16..40) } else { r.random_range(1..16) };
        let link = |r: &mut SmallRng| {
            let to = if r.random_bool(0.8) { site } else { r.random_range(0..sites) };
            url(to, &format!("/{}", r.random_range(0..=size)))
        };
        let section = if r.random_bool(0.2) { r.random_range(1..4)..size - size / 4 } else { 0..0 };
        let pages = (0..size).map(|n| match r.random_range(0..12) {
            _ if n == 0 && !section.is_empty() => {
                Page::Links((1..size).map(|n| url(site, &format!("/{n}"))).collect())
            }
            _ if section.contains(&n) => Page::Status([403, 500, 404][size % 3]),
            2 if r.random_bool(0.1) => Page::Poison,
            0 => Page::Redirect(link(r)),
            1 if n > 0 => Page::Status(*[403, 404, 500, 503].choose(r).unwrap()),
            _ => Page::Links(vec![url(site, &format!("/{}", n + 1)), link(r), link(r)]),
        });
        let mut pages: Vec<_> = pages.collect();
        if let Some(Page::Links(links)) = pages.first_mut().filter(|_| r.random_bool(0.15)) {
            links.push(url(site, "/day0"));
        }
        let delays = [0, 0, 0, 1, 3, if may_take_days { 8 * 60 * 60 } else { 5 }];
        let robots = [(); 2].map(|()| Robots {
            forbidden_page: r.random_bool(0.6).then(|| r.random_range(1..=size)),
            delay: Duration::from_secs(*delays.choose(r).unwrap()),
        });
        Self {
            outages: Vec::new(),
            pages,
            robots,
            robots_kept_by: r.random_bool(0.15).then(|| r.random_range(0..sites)),
            has_endless_sitemaps: r.random_bool(0.2),
            latency: *[1, 20, 400, 2000].choose(r).unwrap(),
            pause_rate: *[0.0, 0.0, 0.05, 0.2].choose(r).unwrap(),
            quota: r.random_bool(0.2).then(|| r.random_range(3..6)),
            limit: r
                .random_bool(0.1)
                .then(|| (*[403, 429].choose(r).unwrap(), millis(r, 100..3000))),
            has_cache: r.random_bool(0.1),
            is_shell: r.random_bool(0.05),
            revised: Timestamp::MAX,
        }
    }

    /// Gives it none, one or two outages that begin soon after `start`.
    pub(super) fn add_outages(&mut self, start: Timestamp, r: &mut SmallRng) {
        for _ in 1..r.random_range(0..4) {
            let from = start + millis(r, 0..10_000);
            let length = if r.random_bool(0.7) { millis(r, 100..15_000) } else { 30 * DAY };
            self.outages.push((from..from + length, Failure::random(r)));
        }
    }

    /// The body of a page with links, at a time.
    pub(super) fn html(&self, path: &str, links: &[String], time: Timestamp) -> String {
        let is_revised =
            time >= self.revised && path[1..].parse().is_ok_and(|n: usize| n.is_multiple_of(3));
        // A page's own number does not make it new, so it is spelt in letters.
        let spelt = path.bytes().map(|byte| char::from(b'a' + byte % 16));
        let title: String = if self.is_shell { String::new() } else { spelt.collect() };
        let links: String = links.iter().map(|link| format!("<a href='{link}'></a>")).collect();
        format!(
            "<title>{title}</title>{}{links}",
            if is_revised && !self.is_shell { "new" } else { "old" }
        )
    }

    pub(super) fn fall_silent(&mut self) {
        self.outages.push((START..Timestamp::MAX, Failure::Silence));
    }

    pub(super) fn page(&self, path: &str) -> Option<&Page> {
        self.pages.get(path[1..].parse::<usize>().ok()?)
    }
}
