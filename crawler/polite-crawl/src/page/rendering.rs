//! The step before an answer is read: rendering it, and deciding whether that gives a page.

use std::ops::ControlFlow::{self, Break, Continue};

use crawl_frontier::Outcome;

use super::details::Details;
use super::output::{Output, good_copy};
use super::processor::Answer;
use super::route::{Texts, split_route};
use super::shown::Shown;
use super::sight::content_of_dom;
use crate::Reason;

/// Shows a page in a browser. `None` if that could not be finished, and so the page stays queued.
pub(crate) type Show = Box<dyn Fn(&Answer) -> Option<Shown> + Send + Sync>;

pub(crate) struct Rendering {
    show: Show,
    texts: Texts,
}

impl Rendering {
    pub(crate) fn new(show: Show) -> Self {
        Self { show, texts: Texts::default() }
    }

    /// Renders an answer if it needs that. One that is then done with comes as its output.
    pub(crate) fn apply(&self, mut answer: Box<Answer>) -> ControlFlow<Output, Box<Answer>> {
        if !answer.findings.content.needs_browser {
            return Continue(answer);
        }
        let at = answer.at;
        let Some(shown) = (self.show)(&answer) else {
            let output =
                Output::unanswered(answer.queued, Outcome::Queued, &Reason::NotReached, at);
            return Break(Output { is_abandoned: true, ..output });
        };
        let whole_copy =
            good_copy(&answer.queued).filter(|it| it.dom.is_some() && it.error.is_none());
        if let Some((fault, copy)) = shown.fault.clone().zip(whole_copy) {
            return Break(Output::kept(answer.queued, copy, &Reason::RefreshFailed(fault), at));
        }
        if let Some(why) = self.same_route(&answer, &shown).map(Reason::SameRoute) {
            let details = Details { error: Some(why.clone()), ..Details::default() };
            answer.queued.previous = details.to_bytes();
            return Break(Output::unanswered(answer.queued, Outcome::Skipped, &why, at));
        }
        if let Some(dom) = &shown.dom {
            answer.findings.content = content_of_dom(dom);
        }
        answer.shown = Some(shown);
        Continue(answer)
    }

    /// The page that stands for this one, if it is a route that has never been a page itself.
    fn same_route(&self, answer: &Answer, shown: &Shown) -> Option<String> {
        let name = &answer.queued.url;
        let dom = shown.dom.as_ref().filter(|_| shown.error.is_none() && shown.redirect.is_none());
        let first = dom.and_then(|dom| self.texts.add(name, dom));
        let before = Details::or_blank(&answer.queued.previous).ok()?;
        match before.error {
            _ if before.status != 0 || split_route(name).1.is_none() => None,
            // It stays the same until both are seen to differ.
            Some(Reason::SameRoute(other)) if dom.is_none() || !self.texts.has(&other) => {
                Some(other)
            }
            _ => first,
        }
    }
}
