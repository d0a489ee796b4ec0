//! From an answer to all that is kept of it: details, links and archive records.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use crawl_frontier::{Link, Outcome, Queued, Visit};
use foldhash::HashSet;
use page_links::{Directives, Extractor, LinkKind, Sitemap};
use polite_fetch::http::{StatusCode, header};
use polite_fetch::{Request, Response, Timestamp, Url};
use xxhash_rust::xxh3::xxh3_128;

use crate::archive::{self, Records};
use crate::details::{Change, Details};
use crate::page::{Page, normalised};
use crate::parcel::Parcel;
use crate::tag::{Kind, Tag};

/// Longer values of a header are not worth keeping.
const MAX_HEADER: usize = 1000;

pub(crate) type Hook = Arc<dyn Fn(&mut Page) + Send + Sync>;

/// A URL that has ended, on its way to the scribe.
#[derive(Debug)]
pub(crate) struct Finished {
    /// Without its links.
    pub(crate) visit: Visit,
    pub(crate) links: Parcel,
    /// With the details, which will say where they were put.
    pub(crate) records: Option<Box<(Records, Details)>>,
    /// For the sink.
    pub(crate) page: Option<Box<Page>>,
}

impl Finished {
    /// A URL without an answer. That of an earlier visit stays.
    pub(crate) fn unanswered(
        mut queued: Queued,
        outcome: Outcome,
        reason: String,
        now: Timestamp,
    ) -> Self {
        let details = std::mem::take(&mut queued.previous);
        let mut visit = Visit::new(queued, outcome, now.into());
        visit.reason = Some(reason);
        visit.details = details;
        visit.keeps_links = true;
        Self { visit, links: Parcel::default(), records: None, page: None }
    }

    /// A robots.txt is queued only so that its sitemaps have a referrer.
    pub(crate) fn robots(
        queued: Queued,
        url: &Url,
        named: (Vec<Url>, bool),
        now: Timestamp,
    ) -> Self {
        let (mut sitemaps, private) = named;
        if sitemaps.is_empty() {
            sitemaps.extend(url.join("/sitemap.xml"));
        }
        let tag: u32 = Tag { kind: Kind::Sitemap, private, seed: false, hops: 1 }.into();
        let depth = queued.depth;
        let mut finished = Self::unanswered(
            queued,
            Outcome::Skipped,
            "no page: it was read for its sitemaps".into(),
            now,
        );
        let mut links: Vec<Link> =
            sitemaps.into_iter().filter_map(normalised).map(|url| Link::new(url, depth)).collect();
        links.iter_mut().for_each(|link| link.tag = tag);
        distinct(&mut links);
        finished.links = Parcel::pack(&links);
        finished.visit.keeps_links = false;
        finished
    }

    /// About how much memory it holds.
    pub(crate) fn weight(&self) -> usize {
        self.records.as_deref().map_or(0, |(records, _)| records.len())
            + self.page.as_deref().map_or(0, |page| page.response.body().len())
            + self.links.weight()
    }
}

/// Reads answers.
pub(crate) struct Examiner {
    pub(crate) product_token: String,
    pub(crate) extractor: Extractor,
    pub(crate) hooks: Vec<Hook>,
    pub(crate) archive: bool,
    pub(crate) sitemaps: bool,
    pub(crate) keeps_pages: bool,
}

impl Examiner {
    /// A panic over a page fails only that URL.
    pub(crate) fn examine(
        &self,
        queued: Queued,
        request: &Request,
        response: Response,
        now: Timestamp,
    ) -> Finished {
        let mut visit = Visit::new(queued, Outcome::Fetched, now.into());
        match catch_unwind(AssertUnwindSafe(|| self.read(&mut visit, request, response, now))) {
            Ok((details, records, page)) => {
                if records.is_none() {
                    visit.details = details.to_bytes();
                }
                Finished {
                    visit,
                    links: page.as_ref().map(|page| Parcel::pack(&page.links)).unwrap_or_default(),
                    records: records.map(|records| Box::new((records, details))),
                    page: page.filter(|_| self.keeps_pages).map(Box::new),
                }
            }
            Err(panic) => {
                let text = panic.downcast_ref::<String>().map(String::as_str);
                let cause = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
                Finished::unanswered(
                    visit.queued,
                    Outcome::Failed,
                    format!("a panic over the page: {cause}"),
                    now,
                )
            }
        }
    }

    fn read(
        &self,
        visit: &mut Visit,
        request: &Request,
        response: Response,
        now: Timestamp,
    ) -> (Details, Option<Records>, Option<Page>) {
        let previous = Details::from_bytes(&visit.queued.previous).ok().flatten();
        let url = request.url().clone();
        let depth = visit.queued.depth;
        let mut page =
            Page { url, depth, response, title: None, nofollow: false, links: Vec::new() };
        let not_modified = page.response.status() == StatusCode::NOT_MODIFIED && previous.is_some();
        let mut details = match previous.clone().filter(|_| not_modified) {
            Some(previous) => previous,
            None => self.describe(&mut page, visit),
        };
        if let Some(previous) = &previous {
            details.change = compare(previous, &details);
        }
        // The same body again needs only a pointer to the first.
        let same = previous.filter(|previous| {
            previous.location.is_some()
                && (previous.status, previous.digest) == (details.status, details.digest)
                && previous.redirect == details.redirect
        });
        if let Some(first) = &same {
            details.location = first.location;
            details.archived = first.archived;
        }
        let records = self.archive.then(|| match &same {
            Some(first) => archive::revisit(request, &page.response, now, first),
            None => archive::response(request, &page.response, now, &mut details),
        });
        visit.status = Some(details.status);
        visit.keeps_links = not_modified;
        if not_modified {
            return (details, records, None);
        }
        if !self.hooks.is_empty() {
            self.hooks.iter().for_each(|hook| hook(&mut page));
            // A link that was dropped and then added is followed.
            page.links.sort_by_key(|link| link.unfollowed);
            distinct(&mut page.links);
        }
        (details, records, Some(page))
    }

    /// Finds the page's links, and notes on the visit what is wrong with it.
    fn describe(&self, page: &mut Page, visit: &mut Visit) -> Details {
        let from: Tag = visit.queued.tag.into();
        let response = &page.response;
        let text = |name| -> Option<String> {
            let value = response.headers().get(name)?.as_bytes();
            (value.len() <= MAX_HEADER).then(|| String::from_utf8_lossy(value).into_owned())
        };
        let mut details = Details {
            status: response.status().as_u16(),
            content_type: text(header::CONTENT_TYPE),
            size: response.size(),
            digest: xxh3_128(response.body()).to_be_bytes(),
            etag: text(header::ETAG),
            last_modified: text(header::LAST_MODIFIED),
            ..Details::default()
        };
        let headers = response.headers().get_all("x-robots-tag").iter();
        let mut directives = headers
            .map(|value| {
                Directives::parse(&String::from_utf8_lossy(value.as_bytes()), &self.product_token)
            })
            .fold(Directives::default(), |all, one| all | one);
        let linked = Tag { private: from.private && response.is_from_private(), ..Tag::default() };
        let hopped = |kind| Tag { kind, hops: from.hops.saturating_add(1), ..linked };

        match response.redirect(&page.url) {
            Some(Ok(target)) => {
                details.redirect = Some(target.to_string());
                page.push(target.into(), 0, Tag { seed: from.seed, ..hopped(from.kind) });
            }
            Some(Err(error)) => visit.reason = Some(error.to_string()),
            // An error page's links are the site's navigation, resolved against the wrong place.
            None if !response.status().is_success() => {}
            None if from.kind == Kind::Sitemap || self.sitemaps && is_sitemap(response.body()) => {
                let sitemap = Sitemap::parse(&page.url, response.body());
                visit.reason = sitemap.error().map(ToString::to_string);
                sitemap
                    .sitemaps()
                    .iter()
                    .for_each(|url| page.push(url.clone(), 0, hopped(Kind::Sitemap)));
                sitemap.pages().iter().for_each(|url| page.push(url.clone(), 0, linked));
                distinct(&mut page.links);
            }
            None => {
                let found = self.extractor.page(
                    &page.url,
                    details.content_type.as_deref(),
                    response.body(),
                );
                directives = directives | found.directives();
                visit.reason = found
                    .is_cut()
                    .then(|| "its links come to over 256 MiB, and the rest were dropped".into());
                page.title = found.title().map(String::from);
                page.nofollow = directives.nofollow();
                page.links.reserve(found.links().len());
                for link in found.into_links() {
                    match link.kind() {
                        LinkKind::Asset if !page.nofollow => {
                            page.push(link.into_url(), 0, hopped(Kind::Asset))
                        }
                        _ => page.push(link.into_url(), 1, linked),
                    }
                }
            }
        }
        details.title.clone_from(&page.title);
        details.nofollow = directives.nofollow();
        details.noindex = directives.noindex();
        details.noarchive = directives.noarchive();
        details
    }
}

/// For a sitemap that was a seed, or that a page linked to.
fn is_sitemap(body: &[u8]) -> bool {
    let start = String::from_utf8_lossy(&body[..body.len().min(512)]);
    start.contains("<urlset") || start.contains("<sitemapindex")
}

fn compare(before: &Details, now: &Details) -> Change {
    if matches!(now.status, 404 | 410) && (before.status < 400 || before.change == Change::Gone) {
        Change::Gone
    } else if (before.status, before.digest, &before.redirect)
        == (now.status, now.digest, &now.redirect)
    {
        Change::Unchanged
    } else {
        Change::Changed
    }
}

fn distinct(links: &mut Vec<Link>) {
    let mut seen = HashSet::default();
    links.retain(|link| seen.insert(link.url.clone()));
}
