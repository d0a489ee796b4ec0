//! Reads an answer: finds its links, compares it with the last, and runs the user's hooks.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use crawl_frontier::{Link, Outcome, Queued, Visit};
use foldhash::{HashMap, HashSet};
use page_links::{Directives, Extractor, Sitemap, SitemapFormat};
use polite_fetch::http::{StatusCode, header};
use polite_fetch::protocol::{KnownRules, is_transient};
use polite_fetch::{Blocked, CleanParams, Fault, Purposes, Response, SiteFile, Timestamp, Url};
use xxhash_rust::xxh3::xxh3_128;

use super::details::{Class, Details};
use super::hooks::{Hook, Page};
use super::outline::Outline;
use super::output::{Findings, Output, Records, distinct, good_copy};
use super::packed::{LINK_WEIGHT, PackedLinks};
use super::reading::{
    MAX_LINK_BYTES, extractor, find_links, reserved_in, text, with_document, written_type,
};
use super::rendering::Rendering;
use super::route::split_route;
use super::shown::Shown;
use crate::plan::Plan;
use crate::scope::{Identity, origin_of};
use crate::tag::{Kind, Tag};
use crate::{Reason, archive};

/// All of a page's links are written at once, so those with a longer reason wait for their turn.
const MAX_EARLY_REASON: usize = 256;

/// A larger body takes long enough to hold up other hosts.
const LARGE: usize = 1 << 20;
/// A page's links are few if they take no more memory than this, or than its body.
const FEW_LINKS: usize = 512 << 10;

/// A URL with its final answer.
#[derive(Debug)]
pub(crate) struct Answer {
    pub(crate) queued: Queued,
    pub(crate) url: Url,
    pub(crate) response: Response,
    pub(crate) at: Timestamp,
    /// Its request carried a login.
    pub(crate) has_login: bool,
    pub(crate) findings: Findings,
    /// Once it has been rendered.
    pub(crate) shown: Option<Shown>,
}

pub(crate) struct Processor {
    product_token: String,
    extractor: Extractor,
    identity: Identity,
    hooks: Vec<Hook>,
    plan: Plan,
    has_sink: bool,
    pub(crate) rendering: Option<Rendering>,
}

impl Processor {
    pub(crate) fn new(product_token: &str, plan: &Plan, hooks: Vec<Hook>, has_sink: bool) -> Self {
        let extractor = extractor(product_token).assets(plan.assets == Some(true));
        let (product_token, plan) = (product_token.into(), plan.clone());
        Self {
            product_token,
            extractor,
            identity: Identity::new(&plan),
            hooks,
            plan,
            has_sink,
            rendering: None,
        }
    }

    /// Whether processing may take long: the body is large, it is rendered, or the user's hooks may block.
    pub(crate) fn may_block(&self, answer: &Answer) -> bool {
        answer.response.body().len() > LARGE
            || answer.findings.content.needs_browser
            || !self.hooks.is_empty()
    }

    /// Processes an answer in memory that is in proportion to its body. It gives back, untouched,
    /// one that may need far more: a sitemap, or a page with many links.
    pub(crate) fn process_if_modest(&self, answer: Box<Answer>) -> Result<Output, Box<Answer>> {
        let Answer { queued, url, response, .. } = &*answer;
        if !response.status().is_success() {
            return Ok(self.process(*answer));
        }
        if self.is_sitemap(queued.tag.into(), response) {
            return Err(answer);
        }
        let room = response.body().len().clamp(FEW_LINKS, MAX_LINK_BYTES);
        let extractor = self.extractor.clone().max_link_bytes(room).max_links(room / LINK_WEIGHT);
        let find = || find_links(&extractor, url, queued.tag.into(), response);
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
        let Answer { queued, url, response, at, has_login, mut findings, shown } = answer;
        let status = response.status().as_u16();
        if is_transient(status)
            && let Some(copy) = good_copy(&queued)
        {
            return Output::kept(
                queued,
                copy,
                &Reason::RefreshFailed(Fault::of_status(status)),
                at,
            );
        }
        if has_login
            && response.leads_to_login()
            && let Some(copy) = good_copy(&queued).filter(|copy| copy.status < 300)
        {
            return Output::kept(queued, copy, &Reason::LeadsToLogin, at);
        }
        let mut visit = Visit::new(queued, Outcome::Fetched, at.into());
        match catch_unwind(AssertUnwindSafe(|| {
            self.read(&mut visit, url, response, (found, shown), at)
        })) {
            Ok(Err(refusal)) => Output::blocked(visit.queued, &refusal, self.plan.purposes(), at),
            Ok(Ok((records, mut page))) => {
                let links = page.as_mut().map_or(&mut [][..], |page| &mut page.links);
                if let Some(rules) = findings.rules.take() {
                    self.mark_forbidden(links, &visit.queued.url, &rules, &findings.clean_params);
                }
                Output {
                    visit,
                    findings,
                    links: PackedLinks::pack(links),
                    is_abandoned: page.as_ref().is_some_and(|page| page.is_abandoned),
                    records: records.map(Box::new),
                    page: page.filter(|_| self.has_sink).map(Box::new),
                }
            }
            Err(panic) => {
                let text = panic.downcast_ref::<String>().map(String::as_str);
                let cause = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
                Output::unanswered(visit.queued, Outcome::Failed, &Reason::Panic(cause.into()), at)
            }
        }
    }

    /// Notes in the links to the page's own origin which of them its robots.txt forbids, so that they need
    /// not go through the queue. A route is judged by its document, and a link with a session id or the
    /// like leads on to its page without that.
    fn mark_forbidden(
        &self,
        links: &mut [Link],
        page: &str,
        rules: &KnownRules,
        clean: &CleanParams,
    ) {
        let origin = origin_of(page);
        let mut reasons = HashMap::<Blocked, Arc<str>>::default();
        for link in links.iter_mut().filter(|link| !link.unfollowed) {
            let path = link.url.strip_prefix(origin).filter(|path| path.starts_with('/'));
            let Some(rule) = path.and_then(|path| rules.forbids(path)) else { continue };
            let stored = |rule: &Blocked| Reason::Blocked(rule.clone()).stored().into();
            let reason = reasons.entry(rule).or_insert_with_key(stored);
            if reason.len() > MAX_EARLY_REASON {
                return;
            }
            if split_route(&link.url).1.is_none()
                && self.identity.key(&link.url, Some(clean)) == link.url
            {
                link.forbidden = Some(Arc::clone(reason));
            }
        }
    }

    fn read(
        &self,
        visit: &mut Visit,
        url: Url,
        response: Response,
        (found, mut shown): (Option<page_links::Page>, Option<Shown>),
        now: Timestamp,
    ) -> Result<(Option<Records>, Option<Page>), Blocked> {
        let previous = Details::from_bytes(&visit.queued.previous).ok().flatten();
        let depth = visit.queued.depth;
        let mut page = Page {
            url,
            depth,
            response,
            dom: shown.as_mut().and_then(|shown| shown.dom.take()),
            title: None,
            nofollow: false,
            links: Vec::new(),
            is_abandoned: false,
        };
        let not_modified = page.response.status() == StatusCode::NOT_MODIFIED && previous.is_some();
        let is_incomplete = shown.as_ref().is_some_and(|shown| shown.error.is_some());
        let reserved_in_data = shown.as_ref().map(|shown| shown.reserved).unwrap_or_default();
        let mut details = match previous.clone().filter(|_| not_modified) {
            Some(previous) => previous,
            None => self.describe(&mut page, visit, (found, shown), previous.as_ref())?,
        };
        // An earlier check may have crawled a page that this one only asks for.
        if let Some(outline) = details.outline.as_mut().filter(|_| self.plan.only_asks) {
            outline.references = None;
        }
        let reservations = page.response.reservations();
        details.reserved.latest = reservations.purposes() | reserved_in_data;
        details.reserved.blocked_for = Purposes::default();
        details.reserved.asked_tdmrep = SiteFile::TdmRep.is_read_for(self.plan.purposes());
        // A redirect or an error that refuses a purpose has come without its body.
        let is_whole = reservations.refusal(self.plan.purposes()).is_none();
        details.replaced = None;
        if let Some(previous) = previous {
            details.change = details.compare(&previous);
            // The same body again may need only a pointer to the first.
            if details.is_same_answer(&previous) {
                details.location = previous.location;
                details.original = previous.original;
            } else {
                details.replaced = Some(previous.into_replaced());
            }
        }
        visit.reason = details.error.as_ref().map(Reason::stored);
        visit.status = Some(details.status);
        let leads_to_login = page.response.leads_to_login();
        visit.class =
            Class { change: details.change, leads_to_login, is_incomplete, ..Class::default() }
                .into();
        visit.keeps_links = not_modified;
        // A 304 that confirms a body which was never archived has nothing to point to.
        let has_records = match split_route(&visit.queued.url) {
            (_, Some(_)) => page.dom.is_some(),
            (_, None) => !not_modified || details.location.is_some(),
        };
        let records = if self.plan.archives() && has_records {
            Some(archive::page(&visit.queued.url, &page, is_whole, details, now, &self.plan))
        } else {
            visit.details = details.to_bytes();
            None
        };
        if not_modified {
            return Ok((records, None));
        }
        if !self.hooks.is_empty() {
            self.hooks.iter().for_each(|hook| hook(&mut page));
            // A link that was dropped and then added is followed.
            page.links.sort_by_key(|link| link.unfollowed);
            distinct(&mut page.links);
        }
        Ok((records, Some(page)))
    }

    /// Finds the page's links, and notes in its details if something is wrong with it.
    fn describe(
        &self,
        page: &mut Page,
        visit: &Visit,
        (found, shown): (Option<page_links::Page>, Option<Shown>),
        previous: Option<&Details>,
    ) -> Result<Details, Blocked> {
        let from: Tag = visit.queued.tag.into();
        let response = &page.response;
        let mut details = Details {
            status: response.status().as_u16(),
            content_type: written_type(response),
            size: response.size(),
            digest: xxh3_128(response.body()).to_be_bytes(),
            etag: text(response, header::ETAG),
            last_modified: text(response, header::LAST_MODIFIED),
            look: response.look(),
            render: self.plan.render,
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
            Some(Ok(mut target)) => {
                // As in a browser, a route outlasts the redirects of its document.
                target.set_fragment(split_route(&visit.queued.url).1);
                details.redirect = Some(target.to_string());
                details.is_detour = !matches!(details.status, 301 | 308)
                    && previous.filter(|it| !is_transient(it.status)).is_some_and(|previous| {
                        previous.is_detour || previous.redirect != details.redirect
                    });
                let seed = from.seed && !details.is_detour;
                page.push(target.into(), 0, Tag { seed, ..hopped(from.kind) });
            }
            Some(Err(error)) => details.error = Some(Reason::Failed(error.fault().clone())),
            // An error page's links are the site's navigation, resolved against the wrong place.
            None if !response.status().is_success() || self.plan.only_asks => {}
            None if self.is_sitemap(from, response) => {
                let sitemap = Sitemap::parse(&page.url, response.body());
                let is_empty = sitemap.pages().is_empty() && sitemap.sitemaps().is_empty();
                details.error = match sitemap.error() {
                    Some(error) => Some(Reason::BadSitemap(error.to_string())),
                    None => is_empty.then_some(Reason::EmptySitemap),
                };
                for (urls, kind) in
                    [(sitemap.sitemaps(), Kind::Sitemap), (sitemap.pages(), Kind::Page)]
                {
                    urls.iter().for_each(|url| page.push(url.clone(), 0, hopped(kind)));
                }
                distinct(&mut page.links);
            }
            None => {
                let found =
                    found.unwrap_or_else(|| find_links(&self.extractor, &page.url, from, response));
                let in_dom = page.dom_document().map(|document| self.extractor.read(&document));
                let all = || std::iter::once(&found).chain(&in_dom);
                directives = all().fold(directives, |all, one| all | one.directives());
                details.error = all().any(page_links::Page::is_cut).then_some(Reason::TooManyLinks);
                page.title =
                    all().filter_map(page_links::Page::title).next_back().map(String::from);
                page.nofollow = directives.nofollow();
                page.links.reserve(found.links().len());
                for link in
                    std::iter::once(found).chain(in_dom).flat_map(page_links::Page::into_links)
                {
                    let kind = if page.nofollow { Kind::Page } else { link.kind().into() };
                    let (steps, tag) =
                        if kind == Kind::Page { (1, linked) } else { (0, hopped(kind)) };
                    let rel_nofollow = link.rel_nofollow();
                    page.push(link.into_url(), steps, tag);
                    if let Some(pushed) = page.links.last_mut() {
                        pushed.rel_nofollow = rel_nofollow;
                    }
                }
                if let Some(shown) = shown {
                    page.add_shown(shown, from, &mut details);
                }
                if self.plan.render.is_some() {
                    page.add_routes(&visit.queued.url, from, &self.extractor);
                    distinct(&mut page.links);
                }
            }
        }
        details.title.clone_from(&page.title);
        details.nofollow = directives.nofollow();
        details.noindex = directives.noindex();
        details.noarchive = directives.noarchive();
        details.reserved.in_copy = Some(reserved_in(
            &page.response,
            directives,
            &self.product_token,
            self.plan.purposes(),
        )?);
        if self.plan.keeps_outlines {
            let outline = self.outline(page, from);
            // What a template holds is not checked, and so is not asked for either.
            if let Some(references) = outline.references.as_ref().filter(|_| !outline.is_cut) {
                let checked: HashSet<_> = references.iter().map(|it| &*it.url).collect();
                let is_target = |url: &String| details.redirect.as_ref() == Some(url);
                page.links.retain(|link| {
                    checked.contains(split_route(&link.url).0) || is_target(&link.url)
                });
            }
            details.outline = Some(Box::new(outline));
        }
        Ok(details)
    }

    fn outline(&self, page: &Page, from: Tag) -> Outline {
        let response = &page.response;
        if !response.status().is_success() || self.plan.only_asks && from.kind != Kind::Page {
            return Outline::without_body(response);
        } else if !self.plan.only_asks && self.is_sitemap(from, response) {
            return Outline::of_sitemap(page);
        }
        let found =
            with_document(&page.url, from, response, |document| self.extractor.outline(document));
        let outline = Outline::new(&found, !self.plan.only_asks, response.may_lead_to_private());
        match page.dom_document() {
            Some(document) => outline.with_dom(&self.extractor.outline(&document)),
            None => outline,
        }
    }

    fn is_sitemap(&self, tag: Tag, response: &Response) -> bool {
        let format = || SitemapFormat::of(response.body());
        match (self.plan.reads_sitemaps(), tag.seed) {
            _ if tag.kind == Kind::Sitemap => true,
            // A feed or a list stands in for a sitemap only where it is given as one.
            (true, true) => format().is_some(),
            (true, false) | (false, true) => format() == Some(SitemapFormat::Xml),
            (false, false) => false,
        }
    }
}
