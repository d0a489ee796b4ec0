//! Rendering single pages, outside a crawl.

use std::path::Path;
use std::slice;
use std::sync::Arc;

use page_links::Glance;
use page_render::{Program, Request};
use polite_fetch::protocol::MAX_REDIRECTS;
use polite_fetch::{
    AsyncFetcher, Cause, Fault, Fetched, Job, Reservations, Response, Url, keeps_credentials,
};
use tokio::runtime::Handle;
use tokio::sync::watch;

use super::loader::{Loader, Source, Unanswered};
use crate::engine::with_credentials;
use crate::page::{DOM_TYPE, Shown, route_name};
use crate::{Error, Reason, Render, Result};

/// Renders pages that a fetcher has fetched. That fetcher answers all that they ask for, but for
/// images, fonts and media. Clones share their browsers and their cache.
#[derive(Clone, Debug)]
pub struct Browser {
    loader: Arc<Loader>,
    fetcher: AsyncFetcher,
    render: Render,
}

/// A URL that has ended, with what a browser has shown of it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RenderedPage {
    /// If a script has set `location`, this is about where that led.
    pub fetched: Fetched,
    /// As HTML, if it was rendered. It is empty if a tag in it refuses one of the fetcher's purposes, and
    /// `error` is then [`Reason::Blocked`].
    pub dom: Option<String>,
    /// Why that may lack something.
    pub error: Option<Reason>,
}

impl Browser {
    /// Finds Chromium or Chrome, unless `program` names it. It starts with the first page that needs it.
    ///
    /// # Errors
    /// [`Error::Settings`] says what to install, if there is none.
    pub fn new(fetcher: AsyncFetcher, render: Render, program: Option<&Path>) -> Result<Self> {
        Ok(Self { loader: Arc::new(Loader::new(program, fetcher.policy())?), fetcher, render })
    }

    /// Whether a browser runs in its sandbox. It does, except for root, where that cannot work.
    pub fn has_sandbox() -> bool {
        Program::has_sandbox()
    }

    /// Renders what was `fetched` for `url`, if that is a page which needs it. The page's scripts see
    /// the fragment of `url`, and its credentials go to its origin.
    ///
    /// # Errors
    /// [`Error::Settings`] if the browser does not start.
    ///
    /// # Cancel safety
    /// If the future is dropped, the page is given up, and nothing more is sent for it.
    pub async fn render(&self, url: &Url, mut fetched: Fetched) -> Result<RenderedPage> {
        let mut asked = url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let Some((response, shown)) = self.show(url, &asked, &fetched).await? else {
                return Ok(RenderedPage { fetched, dom: None, error: None });
            };
            let Some(target) = shown.redirect else {
                return Ok(match self.refusal(shown.dom.as_deref()) {
                    None => RenderedPage { fetched, dom: shown.dom, error: shown.error },
                    error => RenderedPage { fetched, dom: Some(String::new()), error },
                });
            };
            asked = target;
            let job = Job::get(asked.clone()).allow_private(response.may_lead_to_private());
            fetched = self.fetcher.fetch(with_credentials(job, slice::from_ref(url))).await;
        }
        let fault = Fault::new(Cause::RedirectLoop, format!("more than {MAX_REDIRECTS} redirects"));
        Ok(RenderedPage { fetched, dom: None, error: Some(Reason::Failed(fault)) })
    }

    /// `given` is the user's URL, and `asked` the one that has led to this answer.
    async fn show(
        &self,
        given: &Url,
        asked: &Url,
        fetched: &Fetched,
    ) -> Result<Option<(Response, Shown)>> {
        let Some(response) = fetched.response().filter(|it| it.status().is_success()) else {
            return Ok(None);
        };
        let Ok(mut url) = Url::parse(fetched.final_url()) else { return Ok(None) };
        url.set_fragment(asked.fragment());
        let render = if route_name(&url).is_some() { Render::Always } else { self.render };
        let (_is_wanted, is_dropped) = watch::channel(());
        let source = Alone {
            fetcher: self.fetcher.clone(),
            runtime: Handle::current(),
            given: given.clone(),
            is_dropped,
        };
        let (loader, response) = (Arc::clone(&self.loader), response.clone());
        let work = move || {
            let kind = response.content_type();
            if !crate::page::is_html(kind.as_ref()) {
                return Ok(None);
            }
            let kind = kind.map(|kind| kind.to_string());
            let response = response.into_memory().map_err(Error::Output)?;
            let glance = Glance::at(kind.as_deref(), response.body(), Glance::ENOUGH_TEXT);
            if !glance
                .is_some_and(|it| render == Render::Always || it.needs_script(response.body()))
            {
                return Ok(None);
            }
            let shown = loader.render(&url, &response, &source)?.ok_or(Error::CutOff)?;
            Ok(Some((response, shown)))
        };
        tokio::task::spawn_blocking(work).await.map_err(|_| Error::CutOff)?
    }

    /// A script may have added a meta tag that refuses one of the fetcher's purposes.
    fn refusal(&self, dom: Option<&str>) -> Option<Reason> {
        let policy = self.fetcher.policy();
        let dom = dom.filter(|_| !policy.purposes().is_empty())?;
        let tags = page_links::reservations(policy.product_token(), Some(DOM_TYPE), dom.as_bytes());
        Reservations::default().with_meta_tags(tags).refusal(policy.purposes()).map(Reason::Blocked)
    }
}

struct Alone {
    fetcher: AsyncFetcher,
    runtime: Handle,
    given: Url,
    /// Its sender goes with the caller's future.
    is_dropped: watch::Receiver<()>,
}

impl Source for Alone {
    fn admit(&self, request: &Request) -> Result<(), Unanswered> {
        if request.kind.is_asset() { Err(Unanswered::Unwanted) } else { Ok(()) }
    }

    fn login(&self, url: &Url) -> Option<String> {
        let (name, password) = (self.given.username(), self.given.password().unwrap_or_default());
        keeps_credentials(&self.given, url).then(|| format!("{name}:{password}"))
    }

    fn fetch(&self, job: Job) -> Result<Response, Unanswered> {
        let job = with_credentials(job, slice::from_ref(&self.given));
        let mut is_dropped = self.is_dropped.clone();
        self.runtime.block_on(async {
            tokio::select! {
                biased;
                _ = is_dropped.changed() => Err(Unanswered::Unwanted),
                fetched = self.fetcher.fetch(job) => {
                    fetched.into_result().map_err(Unanswered::from)
                }
            }
        })
    }

    fn is_cancelled(&self) -> bool {
        self.is_dropped.has_changed().is_err()
    }
}
