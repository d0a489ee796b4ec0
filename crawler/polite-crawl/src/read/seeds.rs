//! The seeds that led nowhere, and why.

use std::collections::BTreeMap;

use crawl_frontier::{Entry, Outcome, host_of};
use polite_fetch::Url;
use polite_fetch::protocol::MAX_REDIRECTS;

use super::reader::Reader;
use super::records::PageRecord;
use super::shell::is_shell;
use crate::page::normalised;
use crate::scope::domain;
use crate::tag::{Kind, Tag};
use crate::{Error, Reason, Result};

/// A larger page is not read to see whether it is a shell.
const MAX_SHELL: u64 = 2 << 20;

/// A seed that gave the crawl nothing to go on with.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeadSeed {
    /// The seed.
    pub url: String,
    /// Where its redirects end, or else the seed itself.
    pub page: PageRecord,
    /// Why that page leads nowhere, in words.
    pub reason: String,
    /// Another host of its domain, to which it has links that are out of scope.
    pub(super) sibling_host: Option<String>,
}

impl DeadSeed {
    pub(super) fn has_content(&self) -> bool {
        self.page.status.is_some_and(|status| status < 300)
    }
}

/// What became of the links of a page, none of which was taken.
#[derive(Default)]
struct Refused {
    /// By their stored form.
    reasons: BTreeMap<String, u64>,
    sibling_host: Option<String>,
}

impl Reader {
    /// The seeds among the first `urls` URLs that each folder saw.
    pub(super) fn first_seeds(&self, urls: usize) -> Result<Vec<Url>> {
        let mut seeds = Vec::new();
        for (_, folder) in &self.folders {
            let mut roots = folder.roots(urls.try_into().unwrap_or(u32::MAX))?;
            roots.retain(|entry| matches!(entry.tag.into(), Tag { seed: true, hops: 0, .. }));
            seeds.extend(roots.iter().flat_map(|entry| Url::parse(&entry.url)));
        }
        Ok(seeds)
    }

    /// Why a seed led nowhere. `None` if it led somewhere or still may, or if it is a file that was
    /// fetched and can have no links.
    /// It counts down the `links` that it reads, and once they are used up judges no seed by its links.
    pub(super) fn dead_seed(&self, seed: &Url, links: &mut usize) -> Result<Option<DeadSeed>> {
        let url = normalised(seed.clone()).unwrap_or_default();
        let mut next = url.clone();
        let mut hops = 0;
        let (place, entry, page) = loop {
            let Some((place, entry)) = self.find(&next)? else { return Ok(None) };
            let page = PageRecord::new(entry.clone())?;
            match &page.redirect {
                Some(target) if page.outcome == Outcome::Fetched && hops <= MAX_REDIRECTS => {
                    next.clone_from(target);
                    hops += 1;
                }
                _ => break (place, entry, page),
            }
        };
        let mut sibling_host = None;
        let told = page.cause.as_ref().map(Reason::to_string);
        let reason = match (page.outcome, page.status) {
            (Outcome::Queued, _) => return Ok(None),
            (Outcome::Fetched, _) if page.redirect.is_some() => {
                told.unwrap_or_else(|| "its redirects do not end".into())
            }
            (Outcome::Fetched, Some(status @ 300..)) => {
                let detail = told.map(|error| format!("; {error}")).unwrap_or_default();
                format!("the site answered {status}{detail}")
            }
            (Outcome::Fetched, _) if page.nofollow => {
                "it says nofollow, so its links are not followed".into()
            }
            (Outcome::Fetched, _) => {
                let Some(refused) = self.refused_links(place, &entry, &url, links)? else {
                    return Ok(None);
                };
                sibling_host = refused.sibling_host;
                let links: u64 = refused.reasons.values().sum();
                let is_html = page.content_type.as_deref().is_none_or(|t| t.contains("html"));
                let commonest = refused.reasons.into_iter().max_by_key(|(_, links)| *links);
                match commonest.map(|(why, most)| (Reason::restore(why), most)) {
                    Some((why, _)) if links == 1 => format!("its only link was not taken: {why}"),
                    Some((why, most)) if most == links => {
                        format!("none of its {links} links was taken: {why}")
                    }
                    Some((why, most)) => {
                        format!("none of its {links} links was taken; for {most}: {why}")
                    }
                    None if told.is_none() && !is_html => return Ok(None),
                    None => told.unwrap_or_else(|| "it has no links".into()),
                }
            }
            (Outcome::Blocked, _) => told.unwrap_or_else(|| "blocked".into()),
            (outcome, _) => format!("{outcome}: {}", told.unwrap_or_default()),
        };
        Ok(Some(DeadSeed { url, page, reason, sibling_host }))
    }

    /// Whether an archived HTML page has a script and next to no content, so that it needs
    /// JavaScript to show anything.
    pub(super) fn is_shell(&self, page: &PageRecord) -> Result<bool> {
        let is_small_html = page.status == Some(200)
            && !page.rendered
            && page.bytes.is_some_and(|bytes| bytes <= MAX_SHELL)
            && page.content_type.as_deref().is_none_or(|name| name.contains("html"));
        let Some(url) = Url::parse(&page.url).ok().filter(|_| is_small_html) else {
            return Ok(false);
        };
        let mut body = Vec::new();
        Ok(self.write_body(&url, &mut body)? && is_shell(&body))
    }

    /// `None` as soon as one link to another page turns out to be taken.
    fn refused_links(
        &self,
        place: usize,
        from: &Entry,
        seed: &str,
        left: &mut usize,
    ) -> Result<Option<Refused>> {
        if *left == 0 {
            return Ok(None);
        }
        let mut refused = Refused::default();
        let own_host = host_of(&from.url);
        for target in self.folders[place].1.link_targets(from)? {
            let target = target.map_err(Error::from)?;
            let is_page = matches!(Tag::from(target.tag).kind, Kind::Page | Kind::Sitemap);
            if !is_page || target.url == from.url || target.url == seed {
                continue;
            }
            // Another worker's folder may know better.
            let other = if self.folders.len() > 1 { self.find(&target.url)? } else { None };
            let target = other.map_or(target, |(_, entry)| entry);
            if !matches!(target.outcome, Outcome::Skipped | Outcome::Blocked) {
                return Ok(None);
            }
            *left = left.saturating_sub(1);
            let reason = target.reason.unwrap_or_default();
            let host = host_of(&target.url);
            if host != own_host
                && domain(host) == domain(own_host)
                && Reason::restore(&reason) == Reason::OutOfScope
            {
                refused.sibling_host.get_or_insert_with(|| host.into());
            }
            *refused.reasons.entry(reason).or_default() += 1;
        }
        Ok(Some(refused))
    }
}
