//! The user's regular expressions.

use crawl_frontier::Queued;
use regex::RegexSet;

use crate::plan::Plan;
use crate::tag::{Kind, Tag};
use crate::{Error, Result};

#[derive(Clone, Debug)]
pub(crate) struct Patterns {
    include: Option<RegexSet>,
    exclude: Option<RegexSet>,
}

impl Patterns {
    pub(crate) fn new(plan: &Plan) -> Result<Self> {
        let include = compile(plan.include.as_deref().unwrap_or_default())?;
        let exclude = compile(plan.exclude.as_deref().unwrap_or_default())?;
        Ok(Self { include, exclude })
    }

    /// Why they rule out a URL, if they do.
    pub(super) fn rule_out(&self, url: &str, tag: Tag) -> Option<&'static str> {
        // A page needs its assets whatever they are called.
        let is_page = tag.kind == Kind::Page && !tag.seed;
        if self.exclude.as_ref().is_some_and(|exclude| exclude.is_match(url)) {
            Some("it matches an exclude pattern")
        } else {
            let missed = |include: &RegexSet| is_page && !include.is_match(url);
            self.include.as_ref().is_some_and(missed).then_some("it matches no include pattern")
        }
    }

    /// Why they rule out a page or an asset that is queued already, if they do.
    pub(crate) fn rule_out_queued(&self, queued: &Queued) -> Option<&'static str> {
        let tag = Tag::from(queued.tag);
        self.rule_out(&queued.url, tag).filter(|_| !tag.seed && tag.kind != Kind::Sitemap)
    }
}

fn compile(patterns: &[String]) -> Result<Option<RegexSet>> {
    let wrong = |cause: regex::Error| {
        let cause = cause.to_string().replace('^', "");
        Error::Settings(cause.split_whitespace().collect::<Vec<_>>().join(" "))
    };
    (!patterns.is_empty()).then(|| RegexSet::new(patterns).map_err(wrong)).transpose()
}
