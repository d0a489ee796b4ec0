//! Rendering within a crawl, whose sessions carry out the browser's requests.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use page_render::{Kind, Request};
use polite_fetch::{Cause, Fault, Job, Response, Url};

use super::loader::{Loader, Source, Unanswered};
use crate::engine::Settings;
use crate::page::{Answer, Show, Shown};
use crate::runtime::Inbox;
use crate::tag::{self, Tag};
use crate::{Error, Reason, Result};

pub(crate) fn step(
    program: Option<&Path>,
    settings: Arc<Settings>,
    inbox: Arc<Inbox>,
) -> Result<Show> {
    let loader = Loader::new(program, &settings.policy)?;
    Ok(Box::new(move |answer: &Answer| {
        let url = answer.queued.url.parse().unwrap_or_else(|_| answer.url.clone());
        let source = Crawl {
            settings: &settings,
            inbox: &inbox,
            page: &url,
            assets: Mutex::default(),
            was_cut_off: AtomicBool::new(false),
        };
        // Without a browser, no other page would fare better.
        let shown = loader
            .render(&url, &answer.response, &source)
            .map_err(|cause| inbox.fail(cause))
            .ok()??;
        Some(Shown {
            assets: source.assets.into_inner().unwrap_or_else(PoisonError::into_inner),
            ..shown
        })
    }))
}

struct Crawl<'a> {
    settings: &'a Settings,
    inbox: &'a Inbox,
    page: &'a Url,
    assets: Mutex<Vec<(Url, tag::Kind)>>,
    was_cut_off: AtomicBool,
}

impl Source for Crawl<'_> {
    fn admit(&self, request: &Request) -> Result<(), Unanswered> {
        let plan = &self.settings.plan;
        let asset = match request.kind {
            Kind::Image => Some(tag::Kind::Image),
            Kind::Font => Some(tag::Kind::Asset),
            Kind::Media => Some(tag::Kind::Media),
            Kind::Frame | Kind::Script | Kind::Style | Kind::Data => None,
        };
        match asset {
            // A check asks for them itself.
            Some(_) if plan.assets != Some(true) || plan.keeps_outlines => {
                return Err(Unanswered::Unwanted);
            }
            // So does the crawl, on a host that is sure to be in scope.
            Some(kind) if request.url.host() == self.page.host() => {
                self.assets
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .push((request.url.clone(), kind));
                return Err(Unanswered::Unwanted);
            }
            _ => {}
        }
        let tag = Tag { kind: tag::Kind::Asset, ..Tag::default() };
        match self.settings.patterns.rule_out_queued(request.url.as_str(), tag) {
            None => Ok(()),
            Some(Reason::Excluded) => Err(Unanswered::Unwanted),
            Some(why) => Err(Unanswered::Refused(why.to_string())),
        }
    }

    /// Credentials go by the URL alone, and so are the same for every page.
    fn login(&self, _: &Url) -> Option<String> {
        None
    }

    fn fetch(&self, job: Job) -> Result<Response, Unanswered> {
        let job = if self.settings.plan.archives() { job.keep_raw_body() } else { job };
        match self.inbox.fetch(job, true) {
            Ok(fetched) => fetched.into_result().map_err(Unanswered::from),
            Err(Error::CutOff) => {
                self.was_cut_off.store(true, Relaxed);
                Err(Unanswered::Unwanted)
            }
            Err(error) => Err(Unanswered::Failed(Fault::new(Cause::Other, error.to_string()))),
        }
    }

    fn is_cancelled(&self) -> bool {
        self.was_cut_off.load(Relaxed) || self.inbox.is_stopping()
    }
}
