//! From a queued URL to the job that fetches it.

use crawl_frontier::{Postponed, Queued};
use page_links::Sitemap;
use polite_fetch::http::{HeaderValue, header};
use polite_fetch::protocol::keeps_credentials;
use polite_fetch::{Job, Timestamp, Url};

use crate::page::Details;
use crate::plan::Plan;
use crate::tag::{Kind, Tag};

/// A URL that a session has taken up.
#[derive(Debug)]
pub(super) struct Fetch {
    pub(super) queued: Queued,
    pub(super) job: Job,
}

impl Fetch {
    /// `seeds` are those on its host, with their credentials.
    pub(super) fn new(queued: Queued, mut url: Url, seeds: &[Url], plan: &Plan) -> Self {
        let tag = Tag::from(queued.tag);
        let seed = seeds
            .iter()
            .filter(|seed| keeps_credentials(seed, &url))
            .min_by_key(|seed| seed.scheme() != url.scheme());
        if let Some(seed) = seed.filter(|seed| seed.authority().contains('@')) {
            // These fail only for a URL without a host.
            let _ = (url.set_username(seed.username()), url.set_password(seed.password()));
        }
        let is_for_sitemaps =
            plan.reads_sitemaps() && url.path() == "/robots.txt" && url.query().is_none();
        let mut job = if is_for_sitemaps { Job::robots(url) } else { Job::get(url) }
            .follow_redirects(false)
            .allow_private(tag.private)
            .resume_postponed(queued.attempts, queued.not_before.into());
        if seed.is_none() {
            job = job.without_credentials();
        }
        if plan.archives() {
            job = job.keep_raw_body();
        }
        if tag.kind == Kind::Sitemap {
            job = job.max_body(Sitemap::MAX_SIZE);
        }
        Self { job: conditional(job, &queued, plan), queued }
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

/// Adds the validators of an earlier answer. A 304 is of use only if the body is not needed again.
fn conditional(job: Job, queued: &Queued, plan: &Plan) -> Job {
    let usable =
        |before: &Details| before.status < 300 && (before.location.is_some() || !plan.archives());
    let Some(before) = Details::from_bytes(&queued.previous).ok().flatten().filter(usable) else {
        return job;
    };
    [(header::IF_NONE_MATCH, before.etag), (header::IF_MODIFIED_SINCE, before.last_modified)]
        .into_iter()
        .filter_map(|(name, value)| Some((name, HeaderValue::try_from(value?).ok()?)))
        .fold(job, |job, (name, value)| job.header(name, value))
}
