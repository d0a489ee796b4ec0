//! The promise, checked against the sites' log and the crawl's folders.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use polite_fetch::Timestamp;
use polite_fetch::protocol::Policy;

use super::clock::{DAY, START};
use super::site::{Page, Robots, html, url};
use super::web::{Hit, Web};
use super::worker::TICK;
use crate::{Outcome, PageRecord, Reader};

/// A wish is in the store this soon after it was read.
const STORED_WITHIN: Duration = Duration::from_millis(100);

/// Says what went wrong.
type Verdict = Result<(), String>;

pub(super) struct Evidence<'a> {
    pub(super) web: &'a Web,
    /// Each run that was killed, with the time.
    pub(super) crashes: &'a [(usize, Timestamp)],
    pub(super) policy: Policy,
    pub(super) reader: Reader,
    pub(super) archives: bool,
}

fn require(holds: bool, fault: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(fault()) }
}

impl Evidence<'_> {
    pub(super) fn check(&self) -> Verdict {
        for (place, hit) in self.web.log.iter().enumerate() {
            let earlier = &self.web.log[..place];
            let on_site: Vec<_> = earlier.iter().filter(|other| other.site == hit.site).collect();
            self.keeps_pauses(hit, &on_site)?;
            if hit.is_page() {
                let delay = obeys_robots(hit, earlier)?;
                self.keeps_pace(hit, &on_site, delay.max(self.policy.delay()))?;
                self.is_no_repeat(hit, &on_site)?;
                self.grants_rests(hit, &on_site)?;
                require(!hit.is_over_quota || !self.crashes.is_empty(), || {
                    format!("[{hit}] is over the quota")
                })?;
            }
        }
        self.spares_hosts_that_are_down()?;
        self.accounts_for_every_url()
    }

    fn crashed_before(&self, hit: &Hit, time: Timestamp) -> bool {
        self.crashes.iter().any(|(run, at)| *run == hit.run && *at <= time)
    }

    fn keeps_pauses(&self, hit: &Hit, earlier: &[&Hit]) -> Verdict {
        // Another host's session learns of a pause through the store.
        let is_visitor = hit.robots_of.is_some_and(|owner| owner != hit.site);
        let grace = if is_visitor { STORED_WITHIN } else { Duration::ZERO };
        let broken = earlier.iter().find(|asked| {
            let during = |pause| asked.head + grace < hit.start && hit.start < asked.head + pause;
            asked.pause.is_some_and(during)
                && !self.crashed_before(asked, asked.head + STORED_WITHIN)
        });
        broken.map_or(Ok(()), |asked| Err(format!("[{hit}] came during the pause of [{asked}]")))
    }

    fn keeps_pace(&self, hit: &Hit, earlier: &[&Hit], delay: Duration) -> Verdict {
        let pages = || earlier.iter().filter(|other| other.is_page());
        let per_host = self.policy.per_host() as usize;
        let in_flight = pages().filter(|other| other.end > hit.start).count();
        require(in_flight < per_host, || format!("[{hit}] came beside {in_flight} others"))?;
        let from = pages().map(|other| if per_host == 1 { other.end } else { other.start }).max();
        require(from.is_none_or(|from| from + delay <= hit.start), || {
            format!("[{hit}] came before its delay of {delay:?} had passed")
        })
    }

    /// Only a crash may undo a good answer, and only one that follows soon.
    fn is_kept(&self, hit: &Hit) -> bool {
        hit.is_page() && hit.status == Some(200) && !self.crashed_before(hit, hit.end + 2 * TICK)
    }

    /// A good page is asked for again only as a probe, and each probe needs a failure.
    fn is_no_repeat(&self, hit: &Hit, earlier: &[&Hit]) -> Verdict {
        let repeats = earlier.iter().filter(|other| other.path == hit.path && self.is_kept(other));
        let failures = earlier.iter().filter(|other| other.is_page() && other.has_failed());
        require(repeats.count() <= failures.count(), || format!("[{hit}] is a repeat"))
    }

    /// It takes only the answers that are slow by any median.
    fn grants_rests(&self, hit: &Hit, earlier: &[&Hit]) -> Verdict {
        let took = |hit: &Hit| hit.head.since(hit.start);
        let answers = || earlier.iter().filter(|other| other.is_page() && other.status.is_some());
        let slow = answers().find(|slow| {
            let before = || answers().filter(|other| other.end < slow.end);
            self.crashes.is_empty()
                && (slow.end + Duration::from_micros(1)..slow.end + took(slow)).contains(&hit.start)
                && took(slow) > Duration::from_secs(1)
                && before().count() >= 5
                && before().all(|other| 4 * took(other) + Duration::from_millis(4) < took(slow))
        });
        slow.map_or(Ok(()), |slow| Err(format!("[{hit}] came during the rest after [{slow}]")))
    }

    fn spares_hosts_that_are_down(&self) -> Verdict {
        for (number, site) in self.web.sites.iter().enumerate() {
            for (outage, _) in &site.outages {
                let start = outage.start..outage.end.min(outage.start + Duration::from_secs(60));
                let hits = self.web.log.iter().filter(|hit| hit.site == number && hit.is_page());
                let requests = hits.filter(|hit| start.contains(&hit.start)).count();
                require(requests <= 25 + 5 * self.crashes.len(), || {
                    format!(
                        "site {number} got {requests} requests in the first minute of an outage"
                    )
                })?;
            }
        }
        Ok(())
    }

    /// A failure may stand only if the host has answered well after it, or never before.
    fn is_its_own_failure(&self, site: usize, path: &str) -> Verdict {
        let hits = || self.web.log.iter().filter(|hit| hit.site == site && hit.is_page());
        let Some(last) = hits().rfind(|hit| hit.path == path) else { return Ok(()) };
        let was_well = hits().any(|hit| hit.end < last.start && self.is_kept(hit));
        let is_well = hits().any(|hit| hit.start >= last.end && hit.status == Some(200));
        // A crash, or a robots.txt that has changed, may take away every page to probe.
        let may_lack_probes = !self.crashes.is_empty() || last.start > START + DAY / 2;
        let is_too_slow = self.web.sites[site].robots[0].delay > self.policy.max_wait();
        let first_in = |outage: &Range<_>| hits().find(|hit| outage.contains(&hit.start));
        let firsts = self.web.sites[site].outages.iter().filter_map(|(outage, _)| first_in(outage));
        let is_to_blame = firsts.filter(|hit| hit.path == path).count() >= 2;
        require(is_well || is_to_blame || !was_well || may_lack_probes || is_too_slow, || {
            format!("[{last}] used its URL up")
        })
    }

    fn accounts_for_every_url(&self) -> Verdict {
        let pages = self.reader.pages().map(Result::unwrap);
        let pages: BTreeMap<_, _> = pages.map(|page| (page.url.clone(), page)).collect();
        let knows = |url: &String| require(pages.contains_key(url), || format!("{url} is lost"));
        for page in pages.values() {
            let is_explained =
                page.status.is_some() || page.reason.is_some() || page.error.is_some();
            require(is_explained, || format!("{} is {} with no reason", page.url, page.outcome))?;
        }
        for (number, site) in self.web.sites.iter().enumerate() {
            knows(&url(number, "/0"))?;
            for (path, served) in site.pages.iter().enumerate() {
                match (pages.get(&url(number, &format!("/{path}"))), served) {
                    (Some(page @ PageRecord { status: Some(200), .. }), Page::Links(links)) => {
                        links.iter().try_for_each(knows)?;
                        self.has_body(page, &html(links))?;
                    }
                    (Some(PageRecord { status: Some(302), .. }), Page::Redirect(to)) => knows(to)?,
                    (Some(page), Page::Links(_)) if page.outcome.is_page() => {
                        self.is_its_own_failure(number, &format!("/{path}"))?;
                    }
                    _ => {}
                }
            }
        }
        for hit in self.web.log.iter().filter(|hit| self.is_kept(hit)) {
            let outcome = pages.get(&url(hit.site, &hit.path)).map(|page| page.outcome);
            require(outcome == Some(Outcome::Fetched), || format!("[{hit}] is lost"))?;
        }
        Ok(())
    }

    fn has_body(&self, page: &PageRecord, served: &str) -> Verdict {
        let mut body = Vec::new();
        let found = self.reader.write_body(&page.url.parse().unwrap(), &mut body).unwrap();
        require(!self.archives || found && body == served.as_bytes(), || {
            format!("the archive lacks the body of {}", page.url)
        })
    }
}

/// Returns the least delay that the site's robots.txt asks for. A crash may leave the crawler with
/// any copy that still holds: one under a day old, or an older one that could not be renewed.
fn obeys_robots(hit: &Hit, earlier: &[Hit]) -> Result<Duration, String> {
    let asked = || earlier.iter().filter(|other| other.robots_of == Some(hit.site));
    let failed = asked().filter(|other| other.status.is_none_or(|status| status >= 400));
    let last_failure = failed.map(|other| other.end).max().unwrap_or_default();
    let holds = |copy: &&Hit| {
        let expires = copy.end + DAY;
        copy.status.is_some()
            && copy.end <= hit.start
            && (hit.start < expires + STORED_WITHIN || expires <= last_failure)
    };
    let allows =
        |robots: &Robots| robots.forbidden_page.is_none_or(|n| hit.path != format!("/{n}"));
    let copies = asked().filter(holds).filter_map(|copy| copy.robots).filter(allows);
    copies.map(|robots| robots.delay).min().ok_or_else(|| format!("no robots.txt allows [{hit}]"))
}
