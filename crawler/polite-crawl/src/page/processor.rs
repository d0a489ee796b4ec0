//! Reads an answer: finds its links, compares it with the last, and runs the user's hooks.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crawl_frontier::{Outcome, Queued, Visit};
use page_links::{Directives, Extractor, LinkKind, Sitemap};
use polite_fetch::http::{StatusCode, header};
use polite_fetch::{Request, Response, Timestamp};
use xxhash_rust::xxh3::xxh3_128;

use super::details::{Change, Details};
use super::hooks::{Hook, Page};
use super::output::{Output, distinct};
use super::packed::{LINK_WEIGHT, PackedLinks};
use crate::archive::{self, Records};
use crate::plan::Plan;
use crate::tag::{Kind, Tag};

/// Longer values of a header are not worth keeping.
const MAX_HEADER: usize = 1000;
/// A larger body takes long enough to hold up other hosts.
const LARGE: usize = 1 << 20;
/// A page is cut at so many bytes of URLs, or so many links.
const MAX_LINK_BYTES: usize = 32 << 20;
const MAX_LINKS: usize = 1_000_000;
/// A page's links are few if they take no more memory than this, or than its body.
const FEW_LINKS: usize = 512 << 10;

/// A URL with its final answer.
#[derive(Debug)]
pub(crate) struct Answer {
    pub(crate) queued: Queued,
    pub(crate) request: Request,
    pub(crate) response: Response,
    pub(crate) at: Timestamp,
}

pub(crate) struct Processor {
    product_token: String,
    extractor: Extractor,
    hooks: Vec<Hook>,
    archive: bool,
    sitemaps: bool,
    has_sink: bool,
}

impl Processor {
    pub(crate) fn new(product_token: &str, plan: &Plan, hooks: Vec<Hook>, has_sink: bool) -> Self {
        Self {
            product_token: product_token.into(),
            extractor: Extractor::new(product_token)
                .assets(plan.assets == Some(true))
                .max_link_bytes(MAX_LINK_BYTES)
                .max_links(MAX_LINKS),
            hooks,
            archive: plan.archives(),
            sitemaps: plan.reads_sitemaps(),
            has_sink,
        }
    }

    /// Whether processing may take long: the body is large, or the user's hooks may block.
    pub(crate) fn may_block(&self, answer: &Answer) -> bool {
        answer.response.body().len() > LARGE || !self.hooks.is_empty()
    }

    /// Processes an answer in memory that is in proportion to its body. It gives back, untouched,
    /// one that may need far more: a sitemap, or a page with many links.
    pub(crate) fn process_if_modest(&self, answer: Box<Answer>) -> Result<Output, Box<Answer>> {
        let Answer { queued, request, response, .. } = &*answer;
        if !response.status().is_success() {
            return Ok(self.process(*answer));
        }
        if self.is_sitemap(queued.tag.into(), response) {
            return Err(answer);
        }
        let room = response.body().len().clamp(FEW_LINKS, MAX_LINK_BYTES);
        let extractor = self.extractor.clone().max_link_bytes(room).max_links(room / LINK_WEIGHT);
        let content_type = text(response, header::CONTENT_TYPE);
        let find = || extractor.page(request.url(), content_type.as_deref(), response.body());
        match catch_unwind(AssertUnwindSafe(find)) {
            Ok(found) if !found.is_cut() => Ok(self.process_with(*answer, Some(found))),
            _ => Err(answer),
        }
    }

    pub(crate) fn process(&self, answer: Answer) -> Output {
        self.process_with(answer, None)
    }

    /// `found` is the page's links, if they are known. A panic over a page fails only that URL.
    fn process_with(&self, answer: Answer, found: Option<page_links::Page>) -> Output {
        let Answer { queued, request, response, at } = answer;
        let mut visit = Visit::new(queued, Outcome::Fetched, at.into());
        match catch_unwind(AssertUnwindSafe(|| {
            self.read(&mut visit, &request, response, found, at)
        })) {
            Ok((details, records, page)) => {
                if records.is_none() {
                    visit.details = details.to_bytes();
                }
                Output {
                    visit,
                    links: PackedLinks::pack(page.as_ref().map_or(&[], |page| &page.links)),
                    records: records.map(|records| Box::new((records, details))),
                    page: page.filter(|_| self.has_sink).map(Box::new),
                }
            }
            Err(panic) => {
                let text = panic.downcast_ref::<String>().map(String::as_str);
                let cause = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
                let reason = format!("a panic over the page: {cause}");
                Output::unanswered(visit.queued, Outcome::Failed, reason, at)
            }
        }
    }

    fn read(
        &self,
        visit: &mut Visit,
        request: &Request,
        response: Response,
        found: Option<page_links::Page>,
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
            None => self.describe(&mut page, visit, found),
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

    /// Finds the page's links, and gives the visit a reason if something is wrong with it.
    fn describe(
        &self,
        page: &mut Page,
        visit: &mut Visit,
        found: Option<page_links::Page>,
    ) -> Details {
        let from: Tag = visit.queued.tag.into();
        let response = &page.response;
        let mut details = Details {
            status: response.status().as_u16(),
            content_type: text(response, header::CONTENT_TYPE),
            size: response.size(),
            digest: xxh3_128(response.body()).to_be_bytes(),
            etag: text(response, header::ETAG),
            last_modified: text(response, header::LAST_MODIFIED),
            ..Details::default()
        };
        let headers = response.headers().get_all("x-robots-tag").iter();
        let mut directives = headers
            .map(|value| {
                Directives::parse(&String::from_utf8_lossy(value.as_bytes()), &self.product_token)
            })
            .fold(Directives::default(), |all, one| all | one);
        let private = response.may_lead_to_private();
        let linked = Tag { private, ..Tag::default() };
        let hopped = |kind| from.hop(kind, private);

        match response.redirect(&page.url) {
            Some(Ok(target)) => {
                details.redirect = Some(target.to_string());
                page.push(target.into(), 0, Tag { seed: from.seed, ..hopped(from.kind) });
            }
            Some(Err(error)) => visit.reason = Some(error.to_string()),
            // An error page's links are the site's navigation, resolved against the wrong place.
            None if !response.status().is_success() => {}
            None if self.is_sitemap(from, response) => {
                let sitemap = Sitemap::parse(&page.url, response.body());
                visit.reason = sitemap.error().map(ToString::to_string);
                sitemap
                    .sitemaps()
                    .iter()
                    .for_each(|url| page.push(url.clone(), 0, hopped(Kind::Sitemap)));
                sitemap
                    .pages()
                    .iter()
                    .for_each(|url| page.push(url.clone(), 0, hopped(Kind::Page)));
                distinct(&mut page.links);
            }
            None => {
                let found = found.unwrap_or_else(|| {
                    self.extractor.page(&page.url, details.content_type.as_deref(), response.body())
                });
                directives = directives | found.directives();
                visit.reason = found.is_cut().then(|| match found.links().len() {
                    MAX_LINKS => {
                        format!("it has over {MAX_LINKS} links, and the rest were dropped")
                    }
                    _ => "its links come to over 32 MiB, and the rest were dropped".into(),
                });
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

    fn is_sitemap(&self, tag: Tag, response: &Response) -> bool {
        tag.kind == Kind::Sitemap || self.sitemaps && looks_like_sitemap(response.body())
    }
}

fn text(response: &Response, name: header::HeaderName) -> Option<String> {
    let value = response.headers().get(name)?.as_bytes();
    (value.len() <= MAX_HEADER).then(|| String::from_utf8_lossy(value).into_owned())
}

/// For a sitemap that was a seed, or that a page linked to.
fn looks_like_sitemap(body: &[u8]) -> bool {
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
