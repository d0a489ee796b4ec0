//! The simulated sites, and their log.

use std::fmt;
use std::ops::Range;
use std::time::Duration;

use polite_fetch::{Error, ErrorKind, Request, Response, Timestamp, http};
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
    robots: [Robots; 2],
    /// The site that its robots.txt redirects to.
    robots_kept_by: Option<usize>,
    pub(super) has_endless_sitemaps: bool,
    /// The longest time to the head of an answer, and from there to its end, in milliseconds.
    latency: u64,
    pub(super) outages: Vec<(Range<Timestamp>, Failure)>,
    /// The share of its answers that ask for a pause.
    pause_rate: f64,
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
        }
    }

    /// One of `sites`. If it `may_take_days`, its robots.txt can expire during a run.
    pub(super) fn random(site: usize, sites: usize, may_take_days: bool, r: &mut SmallRng) -> Self {
        let size = r.random_range(1..12);
        let link = |r: &mut SmallRng| {
            let to = if r.random_bool(0.8) { site } else { r.random_range(0..sites) };
            url(to, &format!("/{}", r.random_range(0..=size)))
        };
        let pages = (0..size).map(|n| match r.random_range(0..12) {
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
        let failures = [500, 502, 503].map(Failure::Status);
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

/// A request, as its site saw it.
#[derive(Debug)]
pub(super) struct Hit {
    pub(super) site: usize,
    pub(super) path: String,
    /// The run that sent it.
    pub(super) run: usize,
    pub(super) start: Timestamp,
    pub(super) head: Timestamp,
    pub(super) end: Timestamp,
    /// `None` if the crawler got no whole answer.
    pub(super) status: Option<u16>,
    pub(super) pause: Option<Duration>,
    /// The site whose robots.txt it seeks.
    pub(super) robots_of: Option<usize>,
    /// The robots.txt that it got.
    pub(super) robots: Option<Robots>,
}

impl Hit {
    pub(super) fn is_page(&self) -> bool {
        self.robots_of.is_none()
    }
}

impl fmt::Display for Hit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [start, end] = [self.start, self.end].map(|time| time.since(START).as_secs_f64());
        let Self { run, status, pause, .. } = self;
        write!(f, "{start:.4}-{end:.4} run {run} {}", url(self.site, &self.path))?;
        status.map_or(Ok(()), |status| write!(f, " {status}"))?;
        pause.map_or(Ok(()), |pause| write!(f, " pause {pause:?}"))
    }
}

pub(super) struct Web {
    pub(super) sites: Vec<Site>,
    pub(super) log: Vec<Hit>,
}

impl Web {
    /// Logs a request, and returns the result that the crawler will get at the hit's end.
    pub(super) fn serve(
        &mut self,
        request: &Request,
        run: usize,
        now: Timestamp,
        random: &mut SmallRng,
    ) -> Result<Response, Error> {
        let host = request.url().host_str().unwrap();
        let site = host.trim_matches(|c: char| !c.is_ascii_digit()).parse().unwrap();
        let Site { latency, outages, pause_rate, .. }: &Site = &self.sites[site];
        let path = request.url().path().to_owned();
        let kept_for = path.strip_prefix("/robots-of/").map(|owner| owner.parse().unwrap());
        let head = now + millis(random, 0..*latency) + Duration::from_micros(1);
        let mut hit = Hit {
            robots_of: kept_for.or((path == "/robots.txt").then_some(site)),
            end: head + millis(random, 0..*latency),
            site,
            path,
            run,
            start: now,
            head,
            status: None,
            pause: None,
            robots: None,
        };
        let result = match outages.iter().find(|(time, _)| time.contains(&now)) {
            Some((_, Failure::Status(status))) => Ok(answer(*status, &[], "")),
            Some((_, Failure::HangUp)) => Err(Error::new(ErrorKind::Connection, "hung up")),
            Some((_, Failure::Silence)) => {
                hit.end = now + request.timeout();
                Err(Error::new(ErrorKind::Timeout, "timed out"))
            }
            None if kept_for.is_none() && random.random_bool(*pause_rate) => {
                let seconds = *[1, 2, 5, 20, 3 * 24 * 60 * 60].choose(random).unwrap();
                hit.pause = Some(Duration::from_secs(seconds));
                Ok(answer(429, &[("retry-after", &seconds.to_string())], ""))
            }
            None => Ok(self.usual_answer(&mut hit)),
        };
        hit.status = result.as_ref().ok().map(|response| response.status().as_u16());
        self.log.push(hit);
        result
    }

    fn usual_answer(&self, hit: &mut Hit) -> Response {
        let site = &self.sites[hit.site];
        let redirect = |target: &str| answer(302, &[("location", target)], "");
        if let Some(keeper) = site.robots_kept_by.filter(|_| hit.path == "/robots.txt") {
            return redirect(&url(keeper, &format!("/robots-of/{}", hit.site)));
        }
        if let Some(owner) = hit.robots_of {
            let Site { robots, has_endless_sitemaps, .. } = &self.sites[owner];
            let robots = *hit.robots.insert(robots[usize::from(hit.start > START + DAY / 2)]);
            let mut text = format!("User-agent: *\nCrawl-delay: {}\n", robots.delay.as_secs());
            text.extend(robots.forbidden_page.map(|page| format!("Disallow: /{page}$\n")));
            text.extend(has_endless_sitemaps.then(|| format!("Sitemap: {}", url(owner, "/map0"))));
            return answer(200, &[], &text);
        }
        if let Some(number) = hit.path.strip_prefix("/map") {
            let number = number.parse::<usize>().unwrap() + 1;
            let next = url(number / 2 % self.sites.len(), &format!("/map{number}"));
            return answer(200, &[], &format!("<urlset><url><loc>{next}</loc></url></urlset>"));
        }
        match site.page(&hit.path) {
            Some(Page::Links(links)) => answer(200, &[("content-type", "text/html")], &html(links)),
            Some(Page::Redirect(target)) => redirect(target),
            Some(Page::Status(status)) => answer(*status, &[], ""),
            None => answer(404, &[], ""),
        }
    }

    /// A crash closes the run's connections.
    pub(super) fn cut_off(&mut self, run: usize, now: Timestamp) {
        for hit in self.log.iter_mut().filter(|hit| hit.run == run && hit.end > now) {
            hit.end = now;
            hit.status = None;
        }
    }
}

fn answer(status: u16, headers: &[(&str, &str)], body: &str) -> Response {
    let head = http::Response::builder().status(status);
    let head = headers.iter().fold(head, |head, (name, value)| head.header(*name, *value));
    head.body(body.to_owned()).unwrap().into()
}
