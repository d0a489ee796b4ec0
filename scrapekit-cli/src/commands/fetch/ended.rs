//! What is done with a URL that has ended, and its record.

use std::path::PathBuf;
use std::sync::Arc;

use polite_crawl::{Browser, Reason, RenderedPage};
use polite_fetch::{Cause, Deferred, Fetched, Outcome, Response};
use serde::Serialize;
use url::Url;

use crate::failure::Failure;
use crate::list::BadLine;
use crate::markdown::{self, Converted, Target};
use crate::workers::Workers;
use crate::{advice, files};

#[derive(Default, Serialize)]
pub(super) struct Record<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u64>,
    url: &'a str,
    final_url: &'a str,
    status: Option<u16>,
    attempts: u32,
    bytes: u64,
    blocked_by_robots: bool,
    error: Option<String>,
    cause: Option<String>,
    outcome: &'static str,
    /// In seconds since the Unix epoch.
    #[serde(skip_serializing_if = "Option::is_none")]
    deferred_until: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    shared_wait: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rendered: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    markdown: Option<Option<&'a str>>,
}

impl<'a> Record<'a> {
    pub(super) fn of_bad_line(line: &'a BadLine) -> Self {
        Self {
            line: line.number,
            url: &line.text,
            final_url: &line.text,
            error: Some(line.why.clone()),
            cause: Some(Cause::InvalidUrl.to_string()),
            outcome: "failed",
            ..Self::default()
        }
    }
}

/// A URL that has ended, with all that its record needs.
pub(super) struct Ended {
    /// Its line on standard input.
    pub(super) line: Option<u64>,
    /// With its fragment, if a browser was to see that.
    pub(super) url: String,
    pub(super) fetched: Arc<Fetched>,
    /// Absent without `--render`.
    pub(super) dom: Option<Option<Arc<str>>>,
    /// Why the DOM may lack something.
    pub(super) lack: Option<Reason>,
    /// Where its body, its DOM or its Markdown was saved.
    pub(super) file: Option<PathBuf>,
    /// Absent without `--markdown`.
    pub(super) markdown: Option<Option<String>>,
    /// Why there is no file or no Markdown, or no text in that.
    pub(super) remark: Option<String>,
    pub(super) is_good: bool,
}

impl Ended {
    pub(super) fn new(fetched: Fetched) -> Self {
        Self {
            line: None,
            url: fetched.url().into(),
            is_good: is_success(&fetched),
            fetched: Arc::new(fetched),
            dom: None,
            lack: None,
            file: None,
            markdown: None,
            remark: None,
        }
    }

    /// `given` is the URL as the user gave it.
    pub(super) async fn rendered(
        given: &Url,
        fetched: Fetched,
        browser: &Browser,
    ) -> Result<Self, Failure> {
        let mut url = fetched.url().to_owned();
        url.extend(given.fragment().into_iter().flat_map(|fragment| ["#", fragment]));
        let RenderedPage { fetched, dom, error: lack, .. } = browser.render(given, fetched).await?;
        let ended = Self::new(fetched);
        let is_good = ended.is_good && lack.is_none();
        Ok(Self { url, dom: Some(dom.map(Into::into)), lack, is_good, ..ended })
    }

    /// Its DOM, or else its body.
    pub(super) fn shown(&self) -> std::io::Result<Vec<u8>> {
        match (self.dom.as_ref().and_then(Option::as_ref), self.fetched.response()) {
            (Some(dom), _) => Ok(dom.as_bytes().into()),
            (None, response) => {
                Ok(response.map(Response::read_body).transpose()?.unwrap_or_default().into())
            }
        }
    }

    /// Without a browser, the fetcher has saved the body already.
    pub(super) fn saved(self, file: Option<PathBuf>) -> Self {
        let Some(file) = file.filter(|_| is_success(&self.fetched) && !self.is_refused()) else {
            return self;
        };
        let write = || files::write(&file, &self.shown().map_err(Failure::fatal)?);
        match self.dom.is_some().then(write) {
            Some(Err(cause)) => self.failed(cause),
            _ => Self { file: Some(file), ..self },
        }
    }

    pub(super) async fn converted(self, target: Option<Target>, workers: &Workers) -> Self {
        if self.is_refused() {
            return Self { markdown: Some(None), ..self };
        }
        let (fetched, dom) = (Arc::clone(&self.fetched), self.dom.clone().flatten());
        let size =
            dom.as_ref().map(|dom| dom.len() as u64).or(fetched.response().map(Response::size));
        let convert = move || markdown::convert(&fetched, dom.as_deref(), target);
        match workers.run(size.unwrap_or_default(), convert).await {
            Ok(Converted { markdown, file, needs_script }) => {
                let url = &self.url;
                let remark = needs_script.then(|| match self.dom {
                    None => format!(
                        "warning: {url} has no text, because it needs JavaScript; use --render"
                    ),
                    Some(None) => format!(
                        "warning: {url} has no text without JavaScript; use --render=always"
                    ),
                    Some(Some(_)) => format!("warning: {url} shows no text in a browser"),
                });
                Self { file, markdown: Some(markdown), remark, ..self }
            }
            Err(cause) => Self { markdown: Some(None), ..self.failed(cause) },
        }
    }

    /// Whether a script has added a tag that refuses one of the purposes.
    fn is_refused(&self) -> bool {
        matches!(self.lack, Some(Reason::Blocked(_)))
    }

    fn failed(self, cause: impl std::fmt::Display) -> Self {
        Self { remark: Some(format!("error: {}: {cause}", self.url)), is_good: false, ..self }
    }

    /// Why there is no answer or no whole DOM, and what to do about it.
    pub(super) fn error(&self) -> Option<String> {
        let refusal = self.fetched.outcome().refusal();
        refusal.as_ref().map(advice::refusal).or_else(|| self.lack.as_ref().map(advice::reason))
    }

    pub(super) fn record(&self) -> Record<'_> {
        let fetched = &self.fetched;
        let (outcome, status, deferred) = match fetched.outcome() {
            Outcome::Answered(response) => ("answered", Some(response.status()), None),
            Outcome::Blocked(_) => ("blocked", None, None),
            Outcome::Unreachable(_) => ("unreachable", None, None),
            Outcome::Deferred(deferred) => ("deferred", deferred.status(), Some(deferred)),
            Outcome::Failed(_) => ("failed", None, None),
        };
        let cause = fetched.outcome().refusal().map(|refusal| refusal.cause().to_string());
        Record {
            line: self.line,
            url: &self.url,
            final_url: fetched.final_url(),
            status: status.map(|status| status.as_u16()),
            attempts: fetched.attempts(),
            bytes: fetched.response().map_or(0, Response::size),
            blocked_by_robots: match fetched.outcome() {
                Outcome::Unreachable(why) => !why.is_for_host(),
                other => matches!(other, Outcome::Blocked(rule) if rule.is_by_robots()),
            },
            error: self.error(),
            cause: cause.or_else(|| self.lack.as_ref().map(Reason::cause)),
            outcome,
            deferred_until: deferred.map(|it| it.until().as_micros().div_ceil(1_000_000)),
            shared_wait: deferred.map(Deferred::is_shared),
            file: self.file.as_ref().map(|file| file.display().to_string()),
            rendered: self.dom.as_ref().map(Option::is_some),
            markdown: self.markdown.as_ref().map(Option::as_deref),
        }
    }
}

pub(super) fn is_success(fetched: &Fetched) -> bool {
    fetched.response().is_some_and(|response| response.status().is_success())
}
