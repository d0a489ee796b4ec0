//! Follows a check's links through what its folder holds, and judges each.

use std::collections::VecDeque;
use std::rc::Rc;

use crawl_frontier::{Entry, FolderReader, Outcome, host_of};
use foldhash::{HashMap, HashSet};
use polite_fetch::Cause;
use polite_fetch::protocol::{Look, MAX_REDIRECTS};
use xxhash_rust::xxh3::xxh3_128;

use super::findings::Findings;
use super::flaw::Flaw;
use super::report::Judgement;
use super::targets::Targets;
use super::verdict;
use crate::page::{Anchors, Class, Details, Outline, Reference, route_of};
use crate::scope::Patterns;
use crate::store::notes;
use crate::tag::{Kind, Tag};
use crate::{Reason, Result};

/// Each URL on the way of a link may be stood for by another.
const MAX_STEPS: u32 = 2 * (MAX_REDIRECTS + 1);
/// About how many bytes of standings are remembered.
const REMEMBERED: usize = 32 << 20;

/// What became of a URL.
enum Standing {
    There {
        status: Option<u16>,
        anchors: Anchors,
        is_login_page: bool,
    },
    Redirect {
        to: String,
        drops_fragment: bool,
        may_lead_to_private: bool,
    },
    /// This other URL stands for its page.
    Same(String),
    Faulty(Judgement),
    /// Nobody has asked for it. The crawl may know what it is to be.
    Unasked(Option<Kind>),
    /// The user wants it left alone, or it is part of a trap.
    Filtered,
}

impl Standing {
    fn there(status: Option<u16>, anchors: Anchors) -> Self {
        Self::There { status, anchors, is_login_page: false }
    }

    fn weight(&self) -> usize {
        let held = match self {
            Self::There { anchors: Anchors::These(hashes), .. } => size_of_val(&hashes[..]),
            Self::Redirect { to: url, .. } | Self::Same(url) => url.len(),
            _ => 0,
        };
        size_of::<Self>() + 64 + held
    }
}

/// The page that holds a link.
#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    /// `None` for a seed.
    pub(super) name: Option<&'a str>,
    pub(super) depth: u32,
    pub(super) may_lead_to_private: bool,
    pub(super) says_nofollow: bool,
}

impl<'a> Source<'a> {
    /// A seed or a file, whose links the user vouches for.
    pub(super) fn of_user(name: Option<&'a str>) -> Self {
        Self { name, depth: 0, may_lead_to_private: true, says_nofollow: false }
    }
}

pub(super) struct Walk<'a> {
    folder: FolderReader,
    patterns: &'a Patterns,
    /// Takes the URLs that are unasked. Without it, they count as left out.
    targets: Option<&'a mut Targets>,
    standings: HashMap<String, Rc<Standing>>,
    weight: usize,
    /// The hashes of the crawled pages that were reached.
    reached: HashSet<u128>,
    /// Those of them whose links are still to be judged.
    pages: VecDeque<String>,
    /// The hosts of the seeds, and of the pages that were crawled.
    own_hosts: HashSet<String>,
}

impl<'a> Walk<'a> {
    pub(super) fn new(
        folder: FolderReader,
        patterns: &'a Patterns,
        targets: Option<&'a mut Targets>,
    ) -> Self {
        let (standings, reached, pages, own_hosts) = Default::default();
        Self { folder, patterns, targets, standings, weight: 0, reached, pages, own_hosts }
    }

    /// Judges the seeds, and the links of each page that they lead to. A page of an earlier check
    /// that nothing leads to any more is not looked at.
    pub(super) fn site(
        &mut self,
        seeds: &[Reference],
        reads_sitemaps: bool,
        findings: &mut Findings,
    ) -> Result<()> {
        self.own_hosts.extend(seeds.iter().map(|seed| host_of(&seed.url).into()));
        for seed in seeds {
            self.link(Source::of_user(None), seed, Kind::Page, findings)?;
            if reads_sitemaps {
                self.reach_sitemaps(&seed.url, findings)?;
            }
        }
        while let Some(url) = self.pages.pop_front() {
            let Some(entry) = self.folder.entry(&url)? else { continue };
            let Details { outline, nofollow, error, .. } = Details::or_blank(&{ entry.details })?;
            let Outline { references, is_cut, may_lead_to_private, .. } =
                *outline.unwrap_or_default();
            let source = Source {
                name: Some(&url),
                depth: entry.depth,
                may_lead_to_private,
                says_nofollow: nofollow,
            };
            findings.report.pages += 1;
            for reference in references.unwrap_or_default() {
                findings.report.links += 1;
                self.reach_route(&reference)?;
                match self.patterns.excuses(&reference, str::to_owned) {
                    true => {
                        findings.report.left_out += 1;
                        self.reach(reference.url)?;
                    }
                    false => self.link(source, &reference, Kind::Page, findings)?,
                }
            }
            // What it lacks may have had links.
            let lack = error.filter(|_| Class::from(entry.class).is_incomplete).map(Flaw::from);
            for flaw in lack.into_iter().chain(is_cut.then_some(Flaw::TooManyLinks)) {
                findings.add(Judgement::unverified(flaw), source.name, &Reference::to(&url))?;
            }
        }
        Ok(())
    }

    /// A link to a route is judged as one to its document, but the route has links of its own.
    fn reach_route(&mut self, reference: &Reference) -> Result<()> {
        let route = reference.fragment.as_ref().and_then(|it| route_of(&reference.url, it));
        if let Some(route) = route
            && self.folder.entry(&route)?.is_some()
        {
            self.reach(route)?;
        }
        Ok(())
    }

    /// Goes on to the page of an excused link, which is crawled if only the anchor is excused.
    fn reach(&mut self, mut url: String) -> Result<()> {
        for _ in 0..MAX_STEPS {
            match &*self.standing(&url)? {
                Standing::Redirect { to: next, .. } | Standing::Same(next) => url.clone_from(next),
                _ => break,
            }
        }
        Ok(())
    }

    /// A site need have no sitemap, so one that is missing is no finding.
    fn reach_sitemaps(&mut self, seed: &str, findings: &mut Findings) -> Result<()> {
        let robots = polite_fetch::Url::parse(seed).and_then(|seed| seed.join("/robots.txt"));
        let entry = robots.ok().map(|url| self.folder.entry(url.as_str())).transpose()?.flatten();
        for link in entry.map(|entry| self.folder.links(&entry)).transpose()?.unwrap_or_default() {
            self.fault(Source::of_user(None), &Reference::to(&link.to), Kind::Sitemap, findings)?;
        }
        Ok(())
    }

    /// `kind` is what its target is to be, unless the crawl knows better.
    pub(super) fn link(
        &mut self,
        source: Source<'_>,
        reference: &Reference,
        kind: Kind,
        findings: &mut Findings,
    ) -> Result<()> {
        let fault = self.fault(source, reference, kind, findings)?;
        fault.map_or(Ok(()), |fault| findings.add(fault, source.name, reference))
    }

    fn fault(
        &mut self,
        source: Source<'_>,
        reference: &Reference,
        kind: Kind,
        findings: &mut Findings,
    ) -> Result<Option<Judgement>> {
        if let Some(fault) = &reference.fault {
            return Ok(Some(Judgement::broken(Flaw::Malformed(fault.clone()))));
        }
        let mut url = reference.url.clone();
        let mut private = source.may_lead_to_private;
        let mut has_anchor = reference.anchor().is_some();
        let mut hops = 0;
        for _ in 0..MAX_STEPS {
            let fault = match &*self.standing(&url)? {
                Standing::Same(first) => {
                    url.clone_from(first);
                    continue;
                }
                Standing::Redirect { .. } if u32::from(hops) == MAX_REDIRECTS => break,
                Standing::Redirect { to, drops_fragment, may_lead_to_private } => {
                    hops += 1;
                    url.clone_from(to);
                    private = *may_lead_to_private;
                    has_anchor &= !drops_fragment;
                    continue;
                }
                Standing::There { status, is_login_page: true, .. } if hops > 0 => {
                    Some(Judgement {
                        status: *status,
                        ..Judgement::unverified(Reason::LeadsToLogin)
                    })
                }
                Standing::There { status, anchors, .. } => {
                    let fault = verdict::of_anchor(reference, anchors).filter(|_| has_anchor);
                    fault.map(|fault| Judgement { status: *status, ..fault })
                }
                Standing::Faulty(fault) => Some(fault.clone()),
                Standing::Unasked(_) if source.says_nofollow => {
                    Some(Judgement::unverified(Reason::Nofollow))
                }
                Standing::Unasked(known) if let Some(targets) = &mut self.targets => {
                    let tag = Tag { kind: known.unwrap_or(kind), private, hops, ..Tag::default() };
                    targets.add(url, source.depth.saturating_add(1), tag, has_anchor)?;
                    return Ok(None);
                }
                Standing::Unasked(_) | Standing::Filtered => {
                    findings.report.left_out += 1;
                    None
                }
            };
            let final_url = (hops > 0).then_some(url);
            return Ok(fault.map(|fault| Judgement { final_url, ..fault }));
        }
        Ok(Some(Judgement::broken(Flaw::RedirectLoop)))
    }

    fn standing(&mut self, url: &str) -> Result<Rc<Standing>> {
        if let Some(known) = self.standings.get(url) {
            return Ok(Rc::clone(known));
        }
        let standing = Rc::new(match self.folder.entry(url)? {
            Some(entry) => self.read(entry)?,
            None => Standing::Unasked(None),
        });
        if self.weight > REMEMBERED {
            self.standings.clear();
            self.weight = 0;
        }
        self.weight += url.len() + standing.weight();
        self.standings.insert(url.into(), Rc::clone(&standing));
        Ok(standing)
    }

    fn read(&mut self, entry: Entry) -> Result<Standing> {
        let host = host_of(&entry.url);
        let is_own = self.own_hosts.contains(host);
        let fault = match (entry.outcome, entry.reason.map(Reason::restore)) {
            (Outcome::Fetched, _)
                if Class::from(entry.class).leads_to_login && entry.status != Some(401) =>
            {
                Judgement { status: entry.status, ..Judgement::unverified(Reason::LeadsToLogin) }
            }
            (Outcome::Fetched, reason) => {
                let details = Details::from_bytes(&entry.details)?.unwrap_or_default();
                return Ok(self.answered(entry.url, details, reason));
            }
            (Outcome::Skipped, Some(Reason::SamePage(first))) => return Ok(Standing::Same(first)),
            (Outcome::Skipped, Some(Reason::Filtered | Reason::Harmful | Reason::Trap)) => {
                return Ok(Standing::Filtered);
            }
            (Outcome::Skipped, _) => return Ok(Standing::Unasked(Some(Tag::from(entry.tag).kind))),
            // Only the body of a 2xx is read, and the links of an outside page are not wanted.
            (Outcome::Failed, Some(Reason::Failed(fault)))
                if !is_own && fault.cause == Cause::TooLarge =>
            {
                return Ok(Standing::there(None, Anchors::Unknown));
            }
            (Outcome::Blocked | Outcome::Failed, Some(reason)) => {
                verdict::of_failure(reason, is_own)
            }
            (_, reason) => match notes::hosts_reason(&self.folder, host)?.or(reason) {
                Some(reason) => verdict::of_failure(reason, is_own),
                None => Judgement::unverified(Flaw::NotReached),
            },
        };
        Ok(Standing::Faulty(fault))
    }

    fn answered(&mut self, url: String, details: Details, reason: Option<Reason>) -> Standing {
        let Details { status, redirect, outline, error, look, .. } = details;
        let Outline { references, anchors, may_lead_to_private, .. } = *outline.unwrap_or_default();
        match (status, redirect, error) {
            // The reason is a loop that sets cookies, which a browser may get through.
            (_, Some(_), _) if let Some(reason) = reason => Standing::Faulty(Judgement {
                status: Some(status),
                ..Judgement::unverified(reason)
            }),
            (_, Some(to), _) => Standing::Redirect {
                to,
                drops_fragment: matches!(anchors, Anchors::Any),
                may_lead_to_private,
            },
            (200..300, ..) => {
                // An image has an outline too, with nothing in it.
                if references.is_some_and(|all| !all.is_empty() || !matches!(anchors, Anchors::Any))
                    && self.reached.insert(xxh3_128(url.as_bytes()))
                {
                    self.own_hosts.insert(host_of(&url).into());
                    self.pages.push_back(url);
                }
                let is_login_page = look.is_some_and(Look::is_login_page);
                Standing::There { status: Some(status), anchors, is_login_page }
            }
            // A browser hands a redirect to `mailto:` or to an app on.
            (.., Some(Reason::Failed(fault))) if fault.cause == Cause::RedirectToOtherScheme => {
                Standing::there(Some(status), Anchors::Any)
            }
            (.., Some(error)) => {
                Standing::Faulty(Judgement { status: Some(status), ..Judgement::broken(error) })
            }
            // A list of choices is a page.
            (300, ..) => Standing::there(Some(status), Anchors::Any),
            _ => {
                Standing::Faulty(verdict::of_status(status, self.own_hosts.contains(host_of(&url))))
            }
        }
    }
}
