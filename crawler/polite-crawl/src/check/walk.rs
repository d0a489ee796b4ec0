//! Follows a check's links through what its folder holds, and judges each.

use std::collections::VecDeque;
use std::rc::Rc;

use crawl_frontier::{Entry, FolderReader, Link, Outcome, host_of};
use foldhash::{HashMap, HashSet};
use polite_fetch::Cause;
use polite_fetch::protocol::{Look, MAX_REDIRECTS};

use super::flaw::Flaw;
use super::report::{CheckReport, Judgement};
use super::verdict;
use crate::page::{Anchors, Class, Details, Outline, Reference};
use crate::store::notes;
use crate::tag::{Kind, Tag};
use crate::{Reason, Result};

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
    /// Nobody has asked for it.
    Unasked,
    /// The user wants it left alone, or it is part of a trap.
    Filtered,
}

impl Standing {
    fn there(status: Option<u16>, anchors: Anchors) -> Self {
        Self::There { status, anchors, is_login_page: false }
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

pub(super) struct Walk {
    folder: FolderReader,
    standings: HashMap<String, Rc<Standing>>,
    /// The crawled pages that were reached, and whose links are still to be judged.
    pages: VecDeque<String>,
    /// The hosts of the seeds, and of the pages that were crawled.
    own_hosts: HashSet<String>,
    /// By URL, with the order in which they came up.
    unasked: HashMap<String, (usize, Link)>,
    /// The hosts where a link names an anchor in a page that is unasked. Since that page may
    /// redirect to any other, all their pages are read.
    hosts_to_read: HashSet<String>,
    report: CheckReport,
}

impl Walk {
    pub(super) fn new(folder: FolderReader) -> Self {
        Self {
            folder,
            standings: HashMap::default(),
            pages: VecDeque::new(),
            own_hosts: HashSet::default(),
            unasked: HashMap::default(),
            hosts_to_read: HashSet::default(),
            report: CheckReport::default(),
        }
    }

    /// Judges the seeds, and the links of each page that they lead to. A page of an earlier check
    /// that nothing leads to any more is not looked at.
    pub(super) fn site(&mut self, seeds: &[Reference], reads_sitemaps: bool) -> Result<()> {
        self.own_hosts.extend(seeds.iter().map(|seed| host_of(&seed.url).into()));
        for seed in seeds {
            self.link(Source::of_user(None), seed)?;
            if reads_sitemaps {
                self.reach_sitemaps(&seed.url)?;
            }
        }
        while let Some(url) = self.pages.pop_front() {
            let Some(entry) = self.folder.entry(&url)? else { continue };
            let details = Details::from_bytes(&entry.details)?.unwrap_or_default();
            let Outline { references, is_cut, may_lead_to_private, .. } =
                *details.outline.unwrap_or_default();
            let references = references.unwrap_or_default();
            let source = Source {
                name: Some(&url),
                depth: entry.depth,
                may_lead_to_private,
                says_nofollow: details.nofollow,
            };
            self.report.pages += 1;
            self.report.links += references.len() as u64;
            references.iter().try_for_each(|reference| self.link(source, reference))?;
            if is_cut {
                let fault = Judgement::unverified(Flaw::TooManyLinks);
                self.report.findings.push(fault.at(source.name, &Reference::to(&url)));
            }
        }
        Ok(())
    }

    /// A site need have no sitemap, so one that is missing is no finding.
    fn reach_sitemaps(&mut self, seed: &str) -> Result<()> {
        let robots = polite_fetch::Url::parse(seed).and_then(|seed| seed.join("/robots.txt"));
        let entry = robots.ok().map(|url| self.folder.entry(url.as_str())).transpose()?.flatten();
        for link in entry.map(|entry| self.folder.links(&entry)).transpose()?.unwrap_or_default() {
            self.fault(Source::of_user(None), &Reference::to(&link.to))?;
        }
        Ok(())
    }

    pub(super) fn link(&mut self, source: Source<'_>, reference: &Reference) -> Result<()> {
        let fault = self.fault(source, reference)?;
        self.report.findings.extend(fault.map(|fault| fault.at(source.name, reference)));
        Ok(())
    }

    fn fault(&mut self, source: Source<'_>, reference: &Reference) -> Result<Option<Judgement>> {
        if let Some(fault) = &reference.fault {
            return Ok(Some(Judgement::broken(Flaw::Malformed(fault.clone()))));
        }
        let mut url = reference.url.clone();
        let mut private = source.may_lead_to_private;
        let mut has_anchor = reference.anchor().is_some();
        let mut hops = 0;
        for _ in 0..=2 * MAX_REDIRECTS + 1 {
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
                Standing::Unasked if source.says_nofollow => {
                    Some(Judgement::unverified(Reason::Nofollow))
                }
                Standing::Unasked => {
                    self.hosts_to_read.extend(has_anchor.then(|| host_of(&url).into()));
                    let link = Tag { private, hops, ..Tag::default() }
                        .link(&url, source.depth.saturating_add(1));
                    let place = self.unasked.len();
                    self.unasked.entry(url).or_insert((place, link));
                    self.report.left_out += 1;
                    return Ok(None);
                }
                Standing::Filtered => {
                    self.report.left_out += 1;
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
            None => Standing::Unasked,
        });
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
            (Outcome::Skipped, _) => return Ok(Standing::Unasked),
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

    /// What is to be asked for. One whose body is not needed is tagged as an asset.
    pub(super) fn into_targets(self) -> Vec<Link> {
        let mut targets: Vec<_> = self.unasked.into_values().collect();
        targets.sort_unstable_by_key(|(place, _)| *place);
        let tagged = |(_, link): (usize, Link)| {
            let is_read = self.hosts_to_read.contains(host_of(&link.url));
            let kind = if is_read { Kind::Page } else { Kind::Asset };
            Tag { kind, ..link.tag.into() }.link(link.url, link.depth)
        };
        targets.into_iter().map(tagged).collect()
    }

    /// What is unasked even now was out of an offline check's scope, or excluded.
    pub(super) fn into_report(self) -> CheckReport {
        self.report
    }
}
