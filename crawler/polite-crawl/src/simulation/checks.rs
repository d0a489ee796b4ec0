//! The promise, checked against the sites' log and the crawl's folders.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::time::Duration;

use polite_fetch::Timestamp;
use polite_fetch::protocol::Policy;

use super::clock::{DAY, START};
use super::scenario::TRAP_LIMIT;
use super::site::{FAMILY, Failure, Page, Robots, Site, url};
use super::web::{Hit, Web};
use super::worker::TICK;
use crate::{Outcome, PageRecord, Reader, Reason};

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
    /// When the refresh began, if there was one.
    pub(super) refreshed: Option<Timestamp>,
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
            self.keeps_the_domains_pace(hit, earlier)?;
            if hit.is_page() {
                let delay = obeys_robots(hit, earlier, !self.crashes.is_empty())?;
                self.keeps_pace(hit, &on_site, delay.max(self.policy.delay()))?;
                self.is_no_repeat(hit, &on_site)?;
                self.grants_rests(hit, &on_site)?;
                require(!hit.is_over_quota || !self.crashes.is_empty(), || {
                    format!("[{hit}] is over the quota")
                })?;
            }
        }
        self.spares_hosts_that_are_down()?;
        self.leaves_traps_and_nothing_else()?;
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

    /// A hop of robots.txt to another host takes no turn.
    fn keeps_the_domains_pace(&self, hit: &Hit, earlier: &[Hit]) -> Verdict {
        let takes_turn = |it: &&Hit| {
            FAMILY.contains(&it.site) && it.robots_of.is_none_or(|owner| owner == it.site)
        };
        if !takes_turn(&hit) {
            return Ok(());
        }
        let family: Vec<_> = earlier.iter().filter(takes_turn).collect();
        let in_flight = family.iter().filter(|other| other.end > hit.start).count();
        require(in_flight < 5 * self.policy.per_host() as usize, || {
            format!("[{hit}] came beside {in_flight} of its domain")
        })?;
        let holds = |other: &&&Hit| {
            other.site != hit.site && hit.start < other.start + self.policy.delay() / 5
        };
        if let Some(other) = family.iter().find(holds) {
            return Err(format!("[{hit}] came too soon after [{other}]"));
        }
        let end = |asked: &Hit| asked.head + asked.pause.unwrap_or_default();
        let pauses: Vec<_> =
            family.iter().filter(|it| it.pause.is_some() && self.crashes.is_empty()).collect();
        let holds_for_all = |asked: &Hit| {
            pauses.iter().any(|other| {
                other.site != asked.site && other.head < asked.head && asked.head < end(other)
            })
        };
        let broken = pauses
            .iter()
            .find(|asked| holds_for_all(asked) && asked.head < hit.start && hit.start < end(asked));
        broken.map_or(Ok(()), |asked| {
            Err(format!("[{hit}] came during its domain's pause [{asked}]"))
        })
    }

    /// An outage's answers, and pages that a crash undid, may lengthen a trial a little.
    fn leaves_traps_and_nothing_else(&self) -> Verdict {
        let pages: Vec<_> = self.reader.pages().map(Result::unwrap).collect();
        for (number, site) in self.web.sites.iter().enumerate() {
            let days = pages.iter().filter(|page| {
                page.outcome == Outcome::Fetched && page.url.starts_with(&url(number, "/day"))
            });
            require(days.clone().all(|page| !page.url.contains('?')), || {
                format!("a page of site {number} was fetched under two URLs")
            })?;
            let days = days.count();
            require(days <= 4 * TRAP_LIMIT as usize, || format!("{days} days of site {number}"))?;
            let is_left = |link: &&String| {
                pages.iter().any(|page| page.url == **link && page.cause == Some(Reason::Trap))
            };
            for (path, served) in site.pages.iter().enumerate().filter(|_| !site.is_shell) {
                let own = url(number, &format!("/{path}"));
                let is_read = |page: &PageRecord| {
                    page.url == own && page.status == Some(200) && !is_disguise(page, served)
                };
                if let Page::Links(links) = served
                    && pages.iter().any(is_read)
                    && let Some(link) = links.iter().find(is_left)
                {
                    return Err(format!("{link} was left, though {own} links to it"));
                }
            }
        }
        Ok(())
    }

    /// Only a crash may undo a good answer, and only one that follows soon.
    fn is_kept(&self, hit: &Hit) -> bool {
        hit.is_page() && hit.is_good() && !self.crashed_before(hit, hit.end + 2 * TICK)
    }

    /// A good page is asked for again only in a refresh or as a probe, and each probe needs an answer
    /// that is no page. A changed page that is held when its run ends is asked for by the next.
    fn is_no_repeat(&self, hit: &Hit, earlier: &[&Hit]) -> Verdict {
        let repeats = earlier.iter().filter(|other| other.path == hit.path && self.is_kept(other));
        let failures = earlier.iter().filter(|other| other.is_page() && !other.is_good());
        let runs = self.refreshed.map_or(0, |_| hit.run - 1);
        let may_be_spell = self.web.sites[hit.site].is_shell;
        require(may_be_spell || repeats.count() <= failures.count() + runs, || {
            format!("[{hit}] is a repeat")
        })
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
            // A host that has shown nothing else cannot be told to be down, and a login's is not.
            let has_shown_pages =
                |outage: &Range<_>| !site.is_shell && self.was_well(number, outage.start);
            let is_noticed = |(outage, failure): &&(Range<_>, Failure)| match failure {
                Failure::Login => false,
                _ if site.outages.iter().any(|(_, other)| *other == Failure::Login) => false,
                // What a cache still serves of a refresh counts as a sign of life.
                _ if site.has_cache && self.refreshed.is_some() => false,
                Failure::Status(403) => !site.has_cache,
                Failure::Status(404) | Failure::Notice { .. } | Failure::Detour => {
                    has_shown_pages(outage) && !site.has_cache
                }
                _ => true,
            };
            for (outage, _) in site.outages.iter().filter(is_noticed) {
                let start = outage.start..outage.end.min(outage.start + Duration::from_secs(60));
                let hits = self.web.log.iter().filter(|hit| hit.site == number && hit.is_page());
                let requests =
                    hits.filter(|hit| start.contains(&hit.start) && !hit.is_from_cache).count();
                require(requests <= 25 + 5 * self.crashes.len(), || {
                    format!(
                        "site {number} got {requests} requests in the first minute of an outage"
                    )
                })?;
            }
        }
        Ok(())
    }

    fn was_well(&self, site: usize, time: Timestamp) -> bool {
        self.web.log.iter().any(|hit| hit.site == site && hit.end < time && self.is_kept(hit))
    }

    /// An answer in disguise may stand only if its spell was too short to be probed, or the host had
    /// shown nothing else. With a login, a page is never replaced by the way to the login page.
    fn had_reason_to_believe(&self, number: usize, path: &str) -> Verdict {
        let site = &self.web.sites[number];
        let answered = |hit: &&Hit| hit.site == number && hit.is_page() && hit.status.is_some();
        let hits: Vec<_> = self.web.log.iter().filter(answered).collect();
        // Any later request for it was a probe, or is lost in a crash.
        let is_in_last_run = |hit: &Hit| self.refreshed.is_none_or(|began| began <= hit.start);
        let own = |hit: &&Hit| hit.path == path && hit.disguise.is_some() && is_in_last_run(hit);
        let Some(at) = hits.iter().position(own) else { return Ok(()) };
        let hit = hits[at];
        if hit.disguise == Some(Failure::Login) && self.policy.header_names().next().is_some() {
            let was_served =
                hits[..at].iter().any(|other| other.path == path && self.is_kept(other));
            return require(!was_served, || format!("[{hit}] replaced a page"));
        }
        let is_alike = |other: &&&Hit| other.disguise == hit.disguise && other.run == hit.run;
        let before = hits[..at].iter().rev().take_while(is_alike).count();
        let row = &hits[at - before..][..before + hits[at..].iter().take_while(is_alike).count()];
        let urls: BTreeSet<_> = row.iter().map(|hit| &hit.path).collect();
        let is_long = urls.len() >= 5 + 3 + 2 * self.policy.per_host() as usize;
        let can_be_probed = self.was_well(number, row[0].start)
            && self.crashes.is_empty()
            && hit.disguise != Some(Failure::Login)
            && !(site.is_shell || site.has_cache);
        require(!is_long || !can_be_probed, || format!("[{hit}] was believed"))
    }

    /// A failure may stand only if the host has answered well after it, or never before.
    fn is_its_own_failure(&self, site: usize, path: &str, page: &PageRecord) -> Verdict {
        // A fleet may have queued it again since, which its first worker's folder does not show.
        let is_recorded =
            |hit: &Hit| !hit.is_probe && page.time.is_some_and(|at| hit.start <= at.into());
        let hits = || self.web.log.iter().filter(|hit| hit.site == site && hit.is_page());
        let Some(last) = hits().rfind(|hit| hit.path == path && !hit.is_good() && is_recorded(hit))
        else {
            return Ok(());
        };
        let was_well = hits().any(|hit| hit.end < last.start && self.is_kept(hit));
        let is_well =
            hits().any(|hit| hit.start >= last.end && matches!(hit.status, Some(..400 | 404)));
        // A crash, a cache, or a robots.txt or pages that have changed, may take away every page to probe.
        let may_lack_probes = !self.crashes.is_empty()
            || self.web.sites[site].has_cache
            || hits().any(|hit| hit.disguise.is_some())
            || last.start > START + DAY / 2;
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
                let path = format!("/{path}");
                match (pages.get(&url(number, &path)), served) {
                    (Some(page), _) if is_disguise(page, served) => {
                        self.had_reason_to_believe(number, &path)?
                    }
                    (Some(page @ PageRecord { status: Some(200), .. }), Page::Links(links)) => {
                        links.iter().try_for_each(knows)?;
                        self.has_body(page, site, &path, links)?;
                    }
                    (Some(PageRecord { status: Some(302), .. }), Page::Redirect(to)) => knows(to)?,
                    (Some(page), Page::Links(_)) if page.outcome.is_page() => {
                        self.is_its_own_failure(number, &path, page)?;
                    }
                    _ => {}
                }
            }
        }
        for hit in self.web.log.iter().filter(|hit| self.is_kept(hit) && !hit.is_probe) {
            // Pages that are all alike may be taken for a part of an outage that follows them. So may
            // a page that is like its own answer which a crash undid.
            let is_undone = |it: &Hit| {
                (it.site, &it.path) == (hit.site, &hit.path) && it.is_good() && !self.is_kept(it)
            };
            let may_wait = self.web.sites[hit.site].is_shell || self.web.log.iter().any(is_undone);
            // A refresh may leave it queued with its answer, or find it forbidden.
            let stands = |page: &PageRecord| match page.outcome {
                Outcome::Fetched => true,
                Outcome::Queued if may_wait => true,
                other => {
                    self.refreshed.is_some() && (page.status.is_some() || other == Outcome::Blocked)
                }
            };
            let is_there = pages.get(&url(hit.site, &hit.path)).is_some_and(stands);
            require(is_there, || format!("[{hit}] is lost"))?;
        }
        Ok(())
    }

    fn has_body(&self, page: &PageRecord, site: &Site, path: &str, links: &[String]) -> Verdict {
        let mut body = Vec::new();
        let found = self.reader.write_body(&page.url.parse().unwrap(), &mut body).unwrap();
        let is_served = |time| body == site.html(path, links, time).as_bytes();
        require(!self.archives || found && [START, site.revised].into_iter().any(is_served), || {
            format!("the archive lacks the body of {}", page.url)
        })
    }
}

/// Whether what is on record for a page is a bad day's answer.
fn is_disguise(page: &PageRecord, served: &Page) -> bool {
    page.title.as_deref() == Some("Notice")
        || page.redirect.as_ref().is_some_and(|target| target.contains("?from="))
        || page.status == Some(404) && matches!(served, Page::Links(_) | Page::Redirect(_))
}

/// Returns the least delay that the site's robots.txt asks for. A crash may leave the crawler with
/// any copy that still holds: one under a day old, or an older one that could not be renewed.
fn obeys_robots(hit: &Hit, earlier: &[Hit], has_crashed: bool) -> Result<Duration, String> {
    let asked = || {
        earlier.iter().filter(|other| other.robots_of == Some(hit.site) && other.end <= hit.start)
    };
    let failed = asked().filter(|other| other.robots.is_none());
    let last_failure = failed.map(|other| other.end).max().unwrap_or_default();
    let holds = |copy: &&Hit| {
        let expires = copy.end.max(last_failure) + DAY;
        copy.status.is_some()
            && (hit.start < expires + STORED_WITHIN || copy.end + DAY <= last_failure)
    };
    // An answer that is no robots.txt replaces rules only if it comes again after a page.
    let is_blank = |it: &&Hit| it.robots.is_none() && matches!(it.status, Some(200 | 403 | 404));
    let has_rules = |it: &Robots| it.forbidden_page.is_some() || !it.delay.is_zero();
    let is_believed = |blank: &Hit| {
        let last_copy =
            asked().rfind(|it| it.end < blank.end && it.status.is_some() && it.robots.is_some());
        let Some(rules) = last_copy.filter(|it| it.robots.as_ref().is_some_and(has_rules)) else {
            return true;
        };
        let first = asked().filter(is_blank).find(|it| it.end > rules.end).unwrap_or(blank);
        let between = |it: &&Hit| {
            it.site == hit.site && it.is_page() && first.end <= it.end && it.end <= blank.start
        };
        has_crashed || earlier.iter().filter(between).any(|it| it.status == Some(200))
    };
    let allows =
        |robots: &Robots| robots.forbidden_page.is_none_or(|n| hit.path != format!("/{n}"));
    let rules = |copy: &Hit| {
        copy.robots.or_else(|| (is_blank(&copy) && is_believed(copy)).then(Robots::default))
    };
    let copies = asked().filter(holds).filter_map(rules).filter(allows);
    copies.map(|robots| robots.delay).min().ok_or_else(|| format!("no robots.txt allows [{hit}]"))
}
