//! A session's jobs, and where their results go.

use std::sync::Arc;

use crawl_frontier::Queued;
use page_links::Sitemap;
use polite_fetch::http::{HeaderValue, header};
use polite_fetch::protocol::Background;
use polite_fetch::{ContentType, Job, Timestamp, Url, host_name, keeps_credentials};

use super::message::Ticket;
use super::settings::Settings;
use crate::Render;
use crate::page::{
    Content, Details, Outline, is_html, may_have_links, may_have_links_or_is_xml, split_route,
};
use crate::plan::Plan;
use crate::tag::{Kind, Tag, label};

/// A job that a session has taken up.
#[derive(Debug)]
pub(super) struct Work {
    pub(super) job: Job,
    pub(super) source: Source,
    /// The local time of its retry, while it waits for that in the session.
    pub(super) due: Option<Timestamp>,
    /// It is known to stand for its page, or need not.
    pub(super) is_first: bool,
    /// What its last answer shows.
    pub(super) content: Content,
}

/// Where a job comes from, and so where its result goes. In all else, jobs are alike.
#[derive(Debug)]
pub(super) enum Source {
    Queue(Queued),
    /// Its result is only a diagnosis.
    Probe,
    /// Someone waits for its result.
    Reply(Ticket),
}

impl Work {
    pub(super) fn new(job: Job, source: Source) -> Box<Self> {
        Box::new(Self { job, source, due: None, is_first: false, content: Content::default() })
    }

    /// `seeds` are those on its host, with their credentials.
    pub(super) fn for_url(
        queued: Queued,
        url: Url,
        seeds: &[Url],
        settings: &Settings,
        has_login: bool,
    ) -> Box<Self> {
        let (tag, plan) = (Tag::from(queued.tag), &settings.plan);
        let before = Details::from_bytes(&queued.previous).ok().flatten();
        let background = Background {
            earlier: before.as_ref().and_then(|before| before.look),
            is_seed: tag.seed,
            has_login,
            label: label(&queued),
        };
        let job = if is_for_sitemaps(&url, plan) { Job::robots(url) } else { Job::get(url) };
        let mut job = with_credentials(job, seeds)
            .queue_redirects()
            .allow_private(tag.private)
            .resume(queued.attempts, queued.not_before.into());
        job = if plan.only_asks { job.sit_out_outages(false) } else { job.with_probes(background) };
        if let Some(destination) = tag.kind.destination() {
            job = job.destination(destination);
        }
        if let Some(is_needed) = needed_bodies(tag, plan) {
            job = job.read_body_if(is_needed);
        }
        if settings.policy.keeps_cookies() || has_login {
            let (patterns, hop) = (Arc::clone(&settings.patterns), tag.hop(tag.kind, false));
            job = job.pass_gates(move |url| patterns.rule_out_queued(url.as_str(), hop).is_none());
        }
        if plan.archives() {
            job = job.keep_raw_body();
        }
        if tag.kind == Kind::Sitemap {
            job = job.max_body(Sitemap::MAX_SIZE);
        }
        Self::new(conditional(job, before, tag, plan), Source::Queue(queued))
    }

    /// Whether its robots.txt has led it to another host.
    pub(super) fn is_away(&self) -> bool {
        self.job.host() != host_name(self.job.url())
    }

    /// Which answers of its are rendered.
    pub(super) fn render(&self, plan: &Plan) -> Option<Render> {
        match &self.source {
            Source::Queue(_) if self.is_route() => plan.render.map(|_| Render::Always),
            Source::Queue(queued) if Tag::from(queued.tag).kind != Kind::Page => None,
            _ => plan.render,
        }
    }

    pub(super) fn is_route(&self) -> bool {
        matches!(&self.source, Source::Queue(queued) if split_route(&queued.url).1.is_some())
    }

    /// What its exchange is archived as, if that is not as a page.
    pub(super) fn evidence(&self) -> Option<&'static str> {
        match self.source {
            Source::Reply(ticket) if ticket.is_for_browser => Some(warc_archive::RESOURCE),
            Source::Reply(_) => Some("hook"),
            _ => self.is_route().then_some("route"),
        }
    }

    pub(super) fn is_probe(&self) -> bool {
        matches!(self.source, Source::Probe)
    }

    pub(super) fn is_reply(&self) -> bool {
        matches!(self.source, Source::Reply(_))
    }
}

/// A robots.txt in the queue is not asked for again, but read for the sitemaps that it names.
pub(super) fn is_for_sitemaps(url: &Url, plan: &Plan) -> bool {
    plan.reads_sitemaps() && url.path() == "/robots.txt" && url.query().is_none()
}

/// Which types of body a run reads, unless it reads all.
fn needed_bodies(tag: Tag, plan: &Plan) -> Option<fn(Option<&ContentType>) -> bool> {
    match tag.kind {
        _ if !plan.keeps_outlines => None,
        Kind::Page if plan.only_asks => Some(is_html),
        _ if plan.only_asks => Some(|_| false),
        Kind::Sitemap | Kind::Manifest => None,
        _ if tag.seed || plan.reads_sitemaps() => Some(may_have_links_or_is_xml),
        _ => Some(may_have_links),
    }
}

/// The user's credentials go only to the origin of a seed.
pub(crate) fn with_credentials(job: Job, seeds: &[Url]) -> Job {
    let fitting = seeds.iter().filter(|seed| keeps_credentials(seed, job.url()));
    match fitting.min_by_key(|seed| seed.scheme() != job.url().scheme()) {
        Some(seed) => job.with_credentials_of(seed),
        None => job.without_credentials(),
    }
}

/// Adds the validators of an earlier answer. A 304 is of use only if the body is not needed again.
fn conditional(job: Job, before: Option<Details>, tag: Tag, plan: &Plan) -> Job {
    let usable = |before: &Details| {
        let is_enough = |outline: &Outline| outline.is_enough_for(plan, tag.kind);
        // A 304 would not say again what the page itself reserves.
        let is_free = plan.purposes.is_none_or(|stated| {
            before.reserved.in_copy.is_some_and(|reserved| (reserved & stated).is_empty())
        });
        // A page is rendered again whatever its document says, since its data may have changed.
        let needs_no_browser = plan.render.is_none()
            || tag.kind != Kind::Page
            || before.render == plan.render && before.dom.is_none() && before.error.is_none();
        is_free
            && needs_no_browser
            && before.status < 300
            && (before.location.is_some() || !plan.archives())
            && before.outline.as_deref().is_none_or(is_enough)
    };
    let Some(before) = before.filter(usable) else { return job };
    [(header::IF_NONE_MATCH, before.etag), (header::IF_MODIFIED_SINCE, before.last_modified)]
        .into_iter()
        .filter_map(|(name, value)| Some((name, HeaderValue::try_from(value?).ok()?)))
        .fold(job, |job, (name, value)| job.header(name, value))
}
