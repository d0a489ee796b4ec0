//! One URL in a tenant's hands: its job, and its request on the way.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use crawl_frontier::{LoggedRequest, Queued};
use page_links::Sitemap;
use polite_fetch::http::{HeaderValue, header};
use polite_fetch::protocol::{Host, host_name, keeps_credentials};
use polite_fetch::{Error, Job, Request, Response, Timestamp, Url};
use tokio::sync::OwnedSemaphorePermit;

use crate::details::Details;
use crate::inbox::Note;
use crate::tag::{Kind, Tag};
use crate::tenant::Context;
use crate::visit::Examiner;

/// A URL that has been taken up.
pub(crate) struct Errand {
    pub(crate) queued: Queued,
    pub(crate) job: Job,
}

/// An errand with a request that the policy has cleared.
pub(crate) struct Flight {
    pub(crate) errand: Box<Errand>,
    pub(crate) request: Request,
    pub(crate) log: LoggedRequest,
    /// For a hop of robots.txt to another host: what is known of that one.
    pub(crate) away: Option<Host>,
}

/// What a tenant shares with its flights.
pub(crate) struct Tower {
    pub(crate) context: Arc<Context>,
    pub(crate) tenant: u64,
    /// The longest pause that a flight has heard of, in microseconds since the Unix epoch.
    pub(crate) paused_until: AtomicU64,
}

/// A flight whose request has ended.
pub(crate) type Landed = (Box<Flight>, Result<Response, Error>);

impl Errand {
    /// `seeds` are those on its host, with their credentials.
    pub(crate) fn new(queued: Queued, mut url: Url, seeds: &[Url], examiner: &Examiner) -> Self {
        let tag: Tag = queued.tag.into();
        let seed = seeds
            .iter()
            .filter(|seed| keeps_credentials(seed, &url))
            .min_by_key(|seed| seed.scheme() != url.scheme());
        if let Some(seed) = seed.filter(|seed| seed.authority().contains('@')) {
            // These fail only for a URL without a host.
            let _ = (url.set_username(seed.username()), url.set_password(seed.password()));
        }
        let is_for_sitemaps =
            examiner.sitemaps && url.path() == "/robots.txt" && url.query().is_none();
        let mut job = if is_for_sitemaps { Job::robots(url) } else { Job::get(url) };
        // Without an attempt, it was put off for its host's sake, and the host knows how long.
        let not_before =
            if queued.attempts > 0 { queued.not_before.into() } else { Timestamp::ZERO };
        job = job
            .follow_redirects(false)
            .allow_private(tag.private)
            .resume(queued.attempts, not_before);
        if seed.is_none() {
            job = job.without_credentials();
        }
        if examiner.archive {
            job = job.keep_raw_body();
        }
        if tag.kind == Kind::Sitemap {
            job = job.max_body(Sitemap::MAX_SIZE);
        }
        // A 304 is of use only for a page whose body is not needed.
        let usable = |before: &Details| {
            before.status < 300 && (before.location.is_some() || !examiner.archive)
        };
        if let Some(before) = Details::from_bytes(&queued.previous).ok().flatten().filter(usable) {
            for (name, value) in [
                (header::IF_NONE_MATCH, before.etag),
                (header::IF_MODIFIED_SINCE, before.last_modified),
            ] {
                if let Some(value) = value.and_then(|value| HeaderValue::try_from(value).ok()) {
                    job = job.header(name, value);
                }
            }
        }
        Self { queued, job }
    }
}

impl Flight {
    /// A pause holds from the head of the answer on, however long its body takes.
    pub(crate) async fn fly(
        mut self: Box<Self>,
        tower: Arc<Tower>,
        _slot: OwnedSemaphorePermit,
    ) -> Landed {
        let context = &tower.context;
        let paused = OnceLock::new();
        let on_pause = |pause| {
            let until = context.clock.latest() + *paused.get_or_init(|| pause);
            if self.away.is_none() {
                tower.paused_until.fetch_max(until.as_micros(), Relaxed);
            }
            let host: String = host_name(self.request.url()).into();
            context.inbox.post(tower.tenant, Note::Pause(host, until.into()));
        };
        let result = context.fetcher.send(&self.request, on_pause).await;
        self.log.pause = paused.into_inner();
        (self, result)
    }
}
