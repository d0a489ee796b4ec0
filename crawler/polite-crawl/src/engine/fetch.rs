//! From a queued URL to the job that fetches it.

use crawl_frontier::{Postponed, Queued};
use page_links::Sitemap;
use polite_fetch::http::{HeaderValue, header};
use polite_fetch::protocol::keeps_credentials;
use polite_fetch::{Job, Timestamp, Url};

use crate::page::{Answer, Details, Outline, is_html, may_have_links, may_have_links_or_is_xml};
use crate::plan::{Pass, Plan};
use crate::tag::{Kind, Tag};

/// A URL that a session has taken up.
#[derive(Debug)]
pub(super) struct Fetch {
    pub(super) queued: Queued,
    pub(super) job: Job,
    /// Set while the job is for a hop of its redirect.
    pub(super) gate: Option<Gate>,
    /// How often it has been asked again with new cookies.
    pub(super) repeats: u8,
}

/// A redirect that is held until it is known whether cookies change it.
#[derive(Debug)]
pub(super) struct Gate {
    pub(super) answer: Box<Answer>,
    pub(super) hops: u32,
    /// One of the hops was a redirect that set cookies.
    pub(super) has_new_cookies: bool,
}

impl Fetch {
    /// `seeds` are those on its host, with their credentials.
    pub(super) fn new(queued: Queued, url: Url, seeds: &[Url], plan: &Plan) -> Self {
        let tag = Tag::from(queued.tag);
        let is_for_sitemaps =
            plan.reads_sitemaps() && url.path() == "/robots.txt" && url.query().is_none();
        let job = if is_for_sitemaps { Job::robots(url) } else { Job::get(url) };
        let mut job = with_credentials(job, seeds)
            .follow_redirects(false)
            .allow_private(tag.private)
            .resume_postponed(queued.attempts, queued.not_before.into());

        job = match plan.pass {
            Pass::Crawl => job.with_probes(),
            Pass::Site if matches!(tag.kind, Kind::Sitemap | Kind::Manifest) => job.with_probes(),
            Pass::Site if tag.seed || plan.reads_sitemaps() => {
                job.with_probes().read_body_if(may_have_links_or_is_xml)
            }
            Pass::Site => job.with_probes().read_body_if(may_have_links),
            Pass::Targets if tag.kind == Kind::Page => {
                job.sit_out_outages(false).read_body_if(is_html)
            }
            Pass::Targets => job.sit_out_outages(false).read_body_if(|_| false),
        };
        if plan.archives() {
            job = job.keep_raw_body();
        }
        if tag.kind == Kind::Sitemap {
            job = job.max_body(Sitemap::MAX_SIZE);
        }
        Self { job: conditional(job, &queued, plan), queued, gate: None, repeats: 0 }
    }

    /// A probe is in no queue, so its `queued` is never reported.
    pub(super) fn probe(job: Job, seeds: &[Url]) -> Self {
        Self {
            queued: Queued::new(job.url().as_str(), 0),
            job: with_credentials(job, seeds),
            gate: None,
            repeats: 0,
        }
    }

    pub(super) fn is_at_gate(&self) -> bool {
        self.gate.is_some() || self.repeats > 0
    }

    /// The URL as it goes back to the store, with the attempts that it has cost.
    pub(super) fn into_queued(mut self) -> Queued {
        self.queued.attempts = self.job.attempts();
        self.queued
    }

    pub(super) fn postpone(self, until: Timestamp, reason: String, awaited: bool) -> Postponed {
        let mut queued = self.into_queued();
        queued.not_before = until.into();
        Postponed::new(queued, reason, awaited)
    }
}

/// The user's credentials go only to the origin of a seed.
pub(super) fn with_credentials(job: Job, seeds: &[Url]) -> Job {
    let fitting = seeds.iter().filter(|seed| keeps_credentials(seed, job.url()));
    match fitting.min_by_key(|seed| seed.scheme() != job.url().scheme()) {
        Some(seed) => job.with_credentials_of(seed),
        None => job.without_credentials(),
    }
}

/// Adds the validators of an earlier answer. A 304 is of use only if the body is not needed again.
fn conditional(job: Job, queued: &Queued, plan: &Plan) -> Job {
    let usable = |before: &Details| {
        let is_enough =
            |outline: &Outline| outline.is_enough_for(plan.pass, Tag::from(queued.tag).kind);
        // A 304 would not say again what the page itself reserves.
        let is_free = plan.purposes.is_none_or(|stated| {
            before.reserved.in_copy.is_some_and(|reserved| (reserved & stated).is_empty())
        });
        is_free
            && before.status < 300
            && (before.location.is_some() || !plan.archives())
            && before.outline.as_deref().is_none_or(is_enough)
    };
    let Some(before) = Details::from_bytes(&queued.previous).ok().flatten().filter(usable) else {
        return job;
    };
    [(header::IF_NONE_MATCH, before.etag), (header::IF_MODIFIED_SINCE, before.last_modified)]
        .into_iter()
        .filter_map(|(name, value)| Some((name, HeaderValue::try_from(value?).ok()?)))
        .fold(job, |job, (name, value)| job.header(name, value))
}
