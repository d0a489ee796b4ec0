//! Ending a site that has no end, by what its pages bring.
//!
//! The links of a page that is not [new](super::novelty) are *on trial*, and mostly go last. Once too
//! few of a host's latest such URLs were new themselves, those that went last are left.

use crawl_frontier::{Folder, Frontier, Outcome, Queued, Visit, host_of};

use polite_fetch::protocol::is_transient;

use super::novelty::{Novelty, Showing};
use super::shape::shape;
use super::trial::{Prospect, Trial};
use crate::Result;
use crate::engine::Draft;
use crate::page::{Change, Class, Output};
use crate::plan::Plan;
use crate::store::{Store, notes};
use crate::tag::Tag;

/// The most URLs that a host on trial is handed at once, since those are fetched whatever the verdict.
pub(crate) const ON_TRIAL_AT_ONCE: usize = 16;

pub(crate) struct Traps {
    limit: u32,
    novelty: Novelty,
}

fn is_on_trial(queued: &Queued) -> bool {
    queued.is_last || Tag::from(queued.tag).is_on_trial
}

fn is_repetition(visit: &Visit) -> bool {
    Class::from(visit.class).is_repetition
}

fn has_earlier_answer(visit: &Visit) -> bool {
    Class::from(visit.class).change != Change::New
}

impl Traps {
    pub(crate) fn new(plan: &Plan) -> Self {
        Self { limit: plan.trap_limit(), novelty: Novelty::default() }
    }

    /// Notes in each visit whether it is new, and has its links go last if not.
    pub(crate) fn judge(&mut self, store: &mut dyn Store, drafts: &mut [Draft]) -> Result<()> {
        let mut pages = Vec::new();
        for Draft { report, outputs, .. } in drafts.iter() {
            pages.extend(outputs.iter().map(|Output { visit, findings, .. }| Showing {
                host: &report.host,
                visit,
                content: &findings.content,
                is_on_trial: is_on_trial(&visit.queued),
            }));
        }
        let mut are_new = self.novelty.judge(store.frontier(), &pages)?.into_iter();
        for Draft { report, outputs, .. } in drafts {
            for (Output { visit, .. }, is_new) in outputs.iter_mut().zip(&mut are_new) {
                if visit.outcome == Outcome::Fetched {
                    note_novelty(store.folder(), visit, is_new)?;
                }
            }
            if outputs
                .iter()
                .any(|it| it.visit.queued.is_last && it.visit.outcome == Outcome::Skipped)
            {
                notes::write(store.folder(), notes::LEFT_UNDER, &self.limit)?;
            }
            if self.limit > 0 {
                self.go_on_with_trial(store, &report.host, outputs)?;
            }
            if report.release.is_some() {
                self.novelty.end_streak(&report.host);
            }
        }
        Ok(())
    }

    fn go_on_with_trial(
        &self,
        store: &mut dyn Store,
        host: &str,
        outputs: &mut [Output],
    ) -> Result<()> {
        let matters = |visit: &&mut Visit| {
            let is_special = is_on_trial(&visit.queued) || Tag::from(visit.queued.tag).seed;
            visit.status.is_some_and(|status| !is_transient(status))
                && (is_special || is_repetition(visit))
        };
        let mut visits =
            outputs.iter_mut().map(|output| &mut output.visit).filter(matters).peekable();
        if visits.peek().is_none() {
            return Ok(());
        }
        let before = Trial::read(store.frontier(), host, self.limit)?;
        let (mut trial, mut scouted) = (before.clone(), Vec::new());
        for visit in visits {
            // A seed gives its host a fresh trial, so a refresh does too.
            if Tag::from(visit.queued.tag).seed {
                trial = Trial::new(self.limit);
            } else if is_on_trial(&visit.queued) && !has_earlier_answer(visit) {
                trial.count(&visit.queued.url, !is_repetition(visit));
            }
            if is_repetition(visit) {
                put_links_on_trial(store.folder(), visit, &trial, &mut scouted)?;
            }
        }
        if trial == before { Ok(()) } else { trial.write(store.frontier(), host) }
    }

    /// Marks those of one host's URLs that its session is to leave.
    pub(crate) fn mark(&self, frontier: &mut dyn Frontier, urls: &mut [Queued]) -> Result<()> {
        let Some(first) = urls.iter().find(|url| url.is_last) else { return Ok(()) };
        if Trial::read(frontier, host_of(&first.url), self.limit)?.is_lost() {
            for url in urls.iter_mut().filter(|url| url.is_last) {
                url.tag = Tag { is_left: true, ..url.tag.into() }.into();
            }
        }
        Ok(())
    }
}

/// A page that has not changed is what it was, and one that was new stays so.
fn note_novelty(folder: &Folder, visit: &mut Visit, mut is_new: bool) -> Result<()> {
    let class = Class::from(visit.class);
    if has_earlier_answer(visit)
        && let Some(before) = folder.entry(&visit.queued.url)?
    {
        is_new =
            !Class::from(before.class).is_repetition || is_new && class.change != Change::Unchanged;
    }
    visit.class = Class { is_repetition: !is_new, ..class }.into();
    Ok(())
}

/// Most of them go last. Those of a shape that pays do not, and nor does the first of an untried one,
/// which is then `scouted`. Otherwise a long row of plain lists would use up the trial before any of
/// the pages that they list had its turn.
fn put_links_on_trial(
    folder: &mut Folder,
    visit: &mut Visit,
    trial: &Trial,
    scouted: &mut Vec<u32>,
) -> Result<()> {
    let Visit { queued, links, status, .. } = visit;
    for link in links.iter_mut().filter(|link| link.skip.is_none() && link.forbidden.is_none()) {
        let tag = Tag::from(link.tag);
        // Redirects, assets and the entries of a sitemap are hops, and none of them goes last.
        if tag.hops > 0 {
            let is_on_trial = matches!(status, Some(300..400)) && is_on_trial(queued);
            link.tag = Tag { is_on_trial, ..tag }.into();
            continue;
        }
        let shape = shape(&link.url);
        link.is_last = match trial.prospect(shape) {
            _ if host_of(&link.url) != host_of(&queued.url) => true,
            Prospect::Pays => false,
            Prospect::Untried if !scouted.contains(&shape) && folder.find(&link.url)?.is_none() => {
                scouted.push(shape);
                false
            }
            Prospect::Untried | Prospect::Poor => true,
        };
        link.tag = Tag { is_on_trial: !link.is_last, ..tag }.into();
    }
    Ok(())
}
