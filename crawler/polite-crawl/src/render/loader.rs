//! Rendering one page: each of the browser's requests becomes a job of the fetcher.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use page_render::{Kind, Network, Page, Program, Renderer, Reply, Request};
use polite_fetch::http::{self, Method, header};
use polite_fetch::protocol::{Policy, is_transient};
use polite_fetch::{Cause, Fault, Job, Refusal, Response, Url};

use super::cache::{Audience, Cache};
use crate::page::Shown;
use crate::{Error, Reason, Result};

/// Why a request has no answer.
#[derive(Clone, Debug)]
pub(super) enum Unanswered {
    /// The user does not want it, so the page lacks nothing.
    Unwanted,
    /// It is forbidden, and will be next time. This is the sentence that says why.
    Refused(String),
    Failed(Fault),
}

impl From<Refusal> for Unanswered {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Blocked(rule) => Self::Refused(rule.to_string()),
            other => Self::Failed(Fault::new(other.cause(), other.to_string())),
        }
    }
}

/// Who fetches for a page: a crawl, or a fetcher on its own.
pub(super) trait Source: Sync {
    /// Whether a request is to be sent at all.
    fn admit(&self, request: &Request) -> Result<(), Unanswered>;

    /// The user name and password for a URL, if the job will have the user's credentials.
    fn login(&self, url: &Url) -> Option<String>;

    fn fetch(&self, job: Job) -> Result<Response, Unanswered>;

    fn is_cancelled(&self) -> bool;
}

/// The browsers of a run, with their cache.
#[derive(Debug)]
pub(super) struct Loader {
    renderer: Renderer,
    cache: Cache,
    timeout: Duration,
}

impl Loader {
    pub(super) fn new(program: Option<&std::path::Path>, policy: &Policy) -> Result<Self> {
        let program = Program::find(program).map_err(|cause| Error::Settings(cause.to_string()))?;
        let renderer = Renderer::new(program, policy.user_agent());
        Ok(Self { renderer, cache: Cache::default(), timeout: policy.timeout() })
    }

    /// Renders the page at `url`, which has its fragment. `None` if it was cancelled.
    pub(super) fn render(
        &self,
        url: &Url,
        response: &Response,
        source: &dyn Source,
    ) -> Result<Option<Shown>> {
        let document = for_browser(response, Kind::Frame, false);
        let page = Page { url: url.clone(), response: document, timeout: self.timeout };
        let allows_private = response.may_lead_to_private();
        let loads =
            Loads { cache: &self.cache, source, url, allows_private, shown: Mutex::default() };
        match self.renderer.render(&page, &loads) {
            // What was asked for after that has failed, which is not the page's fault.
            _ if source.is_cancelled() => Ok(None),
            Ok(rendered) => {
                let mut shown = std::mem::take(&mut *loads.shown());
                if let Some(trouble) = rendered.trouble {
                    let reason = Reason::RenderingCutShort(trouble.to_string());
                    shown.fault = Some(Fault::new(Cause::Other, reason.to_string()));
                    shown.error = Some(reason);
                } else if rendered.redirect.is_some() {
                    (shown.error, shown.fault) = (None, None);
                }
                Ok(Some(Shown { dom: rendered.dom, redirect: rendered.redirect, ..shown }))
            }
            Err(cause) => Err(Error::Settings(cause.to_string())),
        }
    }
}

/// The requests of one page.
struct Loads<'a> {
    cache: &'a Cache,
    source: &'a dyn Source,
    url: &'a Url,
    allows_private: bool,
    shown: Mutex<Shown>,
}

impl Network for Loads<'_> {
    fn load(&self, request: &Request) -> Reply {
        let (reply, lack) = match self.answer(request) {
            Ok((response, is_from_cache)) => {
                if request.kind == Kind::Data && request.url.host() == self.url.host() {
                    let mut shown = self.shown();
                    shown.reserved = shown.reserved | response.reservations().purposes();
                }
                // An application asks for data that may not be there, or that needs a login.
                let status = response.status().as_u16();
                let has_failed = status >= 500
                    || is_transient(status)
                    || status >= 400 && request.kind == Kind::Script;
                let lack = has_failed.then(|| Unanswered::Failed(Fault::of_status(status)));
                (Reply::Answer(for_browser(&response, request.kind, is_from_cache)), lack)
            }
            Err(Unanswered::Unwanted) => (Reply::Omitted, None),
            Err(why) => (Reply::Failure, Some(why)),
        };
        if let Some(why) = lack.filter(|_| matches!(request.kind, Kind::Script | Kind::Data)) {
            self.note_lack(&request.url, why);
        }
        reply
    }

    fn is_cancelled(&self) -> bool {
        self.source.is_cancelled()
    }
}

impl Loads<'_> {
    fn shown(&self) -> MutexGuard<'_, Shown> {
        self.shown.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn note_lack(&self, url: &Url, why: Unanswered) {
        let (why, cause) = match why {
            Unanswered::Unwanted => return,
            Unanswered::Refused(why) => (why, None),
            Unanswered::Failed(fault) => (fault.to_string(), Some(fault.cause)),
        };
        let reason = Reason::MissingResource { url: url.to_string(), why };
        let mut shown = self.shown();
        shown.fault =
            shown.fault.take().or(cause.map(|cause| Fault::new(cause, reason.to_string())));
        shown.error.get_or_insert(reason);
    }

    fn answer(&self, request: &Request) -> Result<(Response, bool), Unanswered> {
        self.source.admit(request)?;
        let audience = Audience {
            allows_private: self.allows_private,
            login: self.source.login(&request.url),
        };
        self.cache.get_or_fetch(request, audience, || self.source.fetch(self.job(request)))
    }

    /// The browser follows a redirect itself, so that each hop comes here again.
    fn job(&self, request: &Request) -> Job {
        let mut url = request.url.clone();
        // Credentials in a URL of the site's are not the user's.
        let _ = url.set_password(None).and_then(|()| url.set_username(""));
        let mut job = Job::new(request.method.clone(), url)
            .follow_redirects(false)
            .sit_out_outages(false)
            .repeatable(request.method != Method::POST)
            .allow_private(self.allows_private);
        for (name, value) in &request.headers {
            job = match *name {
                header::CONTENT_TYPE if request.method == Method::POST => job,
                header::COOKIE => job.cookies(value.clone()),
                _ => job.header(name.clone(), value.clone()),
            };
        }
        let kind = request.headers.get(header::CONTENT_TYPE).cloned();
        let kind = kind.unwrap_or(http::HeaderValue::from_static("application/octet-stream"));
        if request.method == Method::POST { job.body(kind, request.body.clone()) } else { job }
    }
}

/// A cookie is for the page whose request has set it.
fn for_browser(
    response: &Response,
    kind: Kind,
    is_from_cache: bool,
) -> http::Response<bytes::Bytes> {
    let mut answer = http::Response::new(response.body().clone());
    *answer.status_mut() = response.status();
    answer.headers_mut().clone_from(response.headers());
    if is_from_cache {
        answer.headers_mut().remove(header::SET_COOKIE);
    }
    // The browser would take a page that names no encoding for windows-1252.
    let essence = response.content_type().map_or("text/html".into(), |it| it.essence());
    if kind == Kind::Frame && essence == "text/html" {
        let charset = scrapekit_body::charset(response.headers(), response.body());
        if let Ok(value) = format!("{essence}; charset={charset}").try_into() {
            answer.headers_mut().insert(header::CONTENT_TYPE, value);
        }
    }
    answer
}
