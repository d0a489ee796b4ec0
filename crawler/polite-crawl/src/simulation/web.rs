//! How the sites answer, and their log.

use std::fmt;
use std::time::Duration;

use polite_fetch::{Error, ErrorKind, Request, Response, Timestamp, http};
use rand::{RngExt, rngs::SmallRng, seq::IndexedRandom};

use super::clock::{DAY, START, millis};
use super::site::{Failure, Page, Robots, Site, url};

/// The length of each window of a quota, in seconds.
const WINDOW: u64 = 4;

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
    pub(super) is_over_quota: bool,
    /// How its answer hides that the site does not serve the page.
    pub(super) disguise: Option<Failure>,
    pub(super) is_from_cache: bool,
    /// Its answer is only for a diagnosis, and is not recorded.
    pub(super) is_probe: bool,
}

impl Hit {
    pub(super) fn is_page(&self) -> bool {
        self.robots_of.is_none()
    }

    /// Whether it got the page, or the robots.txt, that it asked for.
    pub(super) fn is_good(&self) -> bool {
        self.status == Some(200) && self.disguise.is_none()
    }
}

impl fmt::Display for Hit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [start, end] = [self.start, self.end].map(|time| time.since(START).as_secs_f64());
        let Self { run, status, pause, .. } = self;
        write!(f, "{start:.4}-{end:.4} run {run} {}", url(self.site, &self.path))?;
        status.map_or(Ok(()), |status| write!(f, " {status}"))?;
        self.disguise.map_or(Ok(()), |disguise| write!(f, " {disguise:?}"))?;
        f.write_str(if self.is_probe { " probe" } else { "" })?;
        f.write_str(if self.is_from_cache { " cached" } else { "" })?;
        pause.map_or(Ok(()), |pause| write!(f, " pause {pause:?}"))
    }
}

type Answer = http::Response<String>;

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
        let site: usize = host.trim_matches(|c: char| !c.is_ascii_digit()).parse().unwrap();
        let path = request.url().path().to_owned();
        if matches!(self.sites[site].page(&path), Some(Page::Poison)) {
            self.sites[site]
                .outages
                .push((now..now + Duration::from_secs(10), Failure::Status(502)));
        }
        let Site { latency, outages, pause_rate, limit, has_cache, .. } = &self.sites[site];
        let kept_for = path.strip_prefix("/robots-of/").map(|owner| owner.parse().unwrap());
        // The way to robots.txt may lead on to a notice.
        let sought = || request.url().query()?.strip_prefix("robots=")?.parse().ok();
        let kept_for = kept_for.or_else(sought);
        let slow = random.random_bool(0.03).then_some(1100..2500);
        let head = now + millis(random, slow.unwrap_or(0..*latency)) + Duration::from_micros(1);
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
            is_over_quota: false,
            disguise: None,
            is_from_cache: false,
            is_probe: request.wants_new_connection(),
        };
        let mut served =
            self.log.iter().rev().filter(|it| it.site == site && it.is_page() && it.is_good());
        let is_too_soon = |gap| served.clone().next().is_some_and(|last| now < last.start + gap);
        let refusal = limit.filter(|(_, gap)| hit.is_page() && is_too_soon(*gap));
        hit.is_from_cache = *has_cache && served.any(|earlier| earlier.path == hit.path);
        let is_private = hit.path[1..].parse().is_ok_and(|n: usize| n.is_multiple_of(2));
        let mut failures =
            outages.iter().filter(|(time, _)| time.contains(&now)).map(|(_, it)| *it);
        let failure = failures.find(|it| *it != Failure::Login || is_private);
        let result = match failure {
            _ if hit.is_from_cache => {
                let mut answer = self.usual_answer(&mut hit);
                answer.headers_mut().insert("age", 1.into());
                Ok(answer)
            }
            Some(Failure::Status(status @ (403 | 500..))) => Ok(answer(status, &[], "")),
            Some(Failure::HangUp) => Err(Error::new(ErrorKind::Connection, "hung up")),
            Some(Failure::Silence) => {
                hit.end = now + request.timeout();
                Err(Error::new(ErrorKind::Timeout, "timed out"))
            }
            Some(disguise) => Ok(disguised(&mut hit, disguise)),
            None if hit.path == "/notice" => Ok(disguised(&mut hit, Failure::Detour)),
            None if let Some((status, _)) = refusal => Ok(answer(status, &[], "")),
            None if kept_for.is_none() && random.random_bool(*pause_rate) => {
                let seconds = *[1, 2, 5, 20, 3 * 24 * 60 * 60].choose(random).unwrap();
                hit.pause = Some(Duration::from_secs(seconds));
                let mut answer = match self.sites[site].page(&hit.path) {
                    Some(Page::Redirect(_)) => self.usual_answer(&mut hit),
                    _ => answer(429, &[], ""),
                };
                answer.headers_mut().insert("retry-after", seconds.into());
                Ok(answer)
            }
            None => Ok(self.usual_answer(&mut hit)),
        };
        let result = result.map(|answer| Response::from(self.state_quota(&mut hit, answer)));
        let result = result.map(|answer| answer.with_time_to_head(hit.head.since(now)));
        hit.status = result.as_ref().ok().map(|response| response.status().as_u16());
        self.log.push(hit);
        result
    }

    fn state_quota(&self, hit: &mut Hit, mut answer: Answer) -> Answer {
        let quota = self.sites[hit.site].quota;
        let Some(limit) =
            quota.filter(|_| hit.is_page() && answer.status() == 200 && hit.disguise.is_none())
        else {
            return answer;
        };
        let window = |hit: &Hit| hit.start.since(START).as_secs() / WINDOW;
        let alike = |other: &&Hit| other.site == hit.site && window(other) == window(hit);
        let counted = |other: &&Hit| other.is_page() && other.is_good();
        let used = self.log.iter().filter(alike).filter(counted).count() + 1;
        let reset = WINDOW - hit.start.since(START).as_secs() % WINDOW;
        let value =
            format!("limit={limit}, remaining={}, reset={reset}", limit.saturating_sub(used));
        answer.headers_mut().insert("ratelimit", value.parse().unwrap());
        hit.pause = (used >= limit).then_some(Duration::from_secs(reset));
        hit.is_over_quota = used > limit;
        answer
    }

    fn usual_answer(&self, hit: &mut Hit) -> Answer {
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
            return answer(
                200,
                &[("content-type", "text/xml")],
                &format!("<urlset><url><loc>{next}</loc></url></urlset>"),
            );
        }
        if let Some(day) = hit.path.strip_prefix("/day") {
            let next = day.parse::<usize>().unwrap() + 1;
            return answer(
                200,
                HTML,
                &format!(
                    "<title>Day {day}</title><a href=/day{next}></a><a href=/day{next}?utm_id={day}></a>"
                ),
            );
        }
        match site.page(&hit.path) {
            Some(Page::Links(links)) => answer(200, HTML, &site.html(&hit.path, links, hit.start)),
            Some(Page::Redirect(target)) => redirect(target),
            Some(Page::Pause(pause)) => {
                hit.pause = Some(*pause);
                answer(429, &[("retry-after", &pause.as_secs().to_string())], "")
            }
            Some(Page::Status(status)) => answer(*status, &[], ""),
            Some(Page::Poison) | None => answer(404, &[], ""),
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

const HTML: &[(&str, &str)] = &[("content-type", "text/html"), ("etag", "1")];

fn disguised(hit: &mut Hit, disguise: Failure) -> Answer {
    hit.disguise = Some(disguise);
    let from =
        hit.robots_of.map_or_else(|| format!("from={}", hit.path), |site| format!("robots={site}"));
    let redirect = |place| answer(302, &[("location", &format!("{place}?{from}"))], "");
    match disguise {
        Failure::Status(status) => answer(status, &[], ""),
        Failure::Detour if hit.path != "/notice" => redirect("/notice"),
        Failure::Login => redirect("/login"),
        Failure::Notice { has_own_template: false } => answer(200, HTML, "<title>Notice</title>"),
        _ => answer(200, HTML, "<!doctype html><title>Notice</title><a href=/status></a>"),
    }
}

fn answer(status: u16, headers: &[(&str, &str)], body: &str) -> Answer {
    let head = http::Response::builder().status(status);
    let head = headers.iter().fold(head, |head, (name, value)| head.header(*name, *value));
    head.body(body.to_owned()).unwrap()
}
