//! Ending a site that has no end, by what its pages bring.
//!
//! The links of a page that is not [new](super::novelty) go last, and are *on trial*. Once too few of
//! a host's latest such URLs were new themselves, its remaining ones are left.

use std::collections::VecDeque;

use crawl_frontier::{Frontier, Outcome, Queued, Visit, host_of};
use foldhash::HashMap;
use polite_fetch::protocol::is_transient;
use serde::{Deserialize, Serialize};

use super::novelty::{Novelty, Showing};
use crate::Result;
use crate::engine::Draft;
use crate::page::{Change, Class, Output};
use crate::plan::Plan;
use crate::store::{Store, notes};
use crate::tag::{Kind, Tag};

/// A trial goes on while one in so many pages is new.
const ONE_IN: u64 = 20;
/// Once a host has sent so many new pages in a row under one lease, and so with no delay, its pages are
/// only skimmed. Reading them whole would take a fifth of such a crawl's time.
const STREAK: u32 = 16;
/// The most URLs that a host on trial is handed at once, since those are fetched whatever the verdict.
pub(crate) const ON_TRIAL_AT_ONCE: usize = 16;

/// What a host's URLs on trial have brought. Only the holder of its lease changes it.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Trial {
    limit: u32,
    pages: u64,
    /// The numbers of the latest that were new: as many as it takes to pass.
    new: VecDeque<u64>,
}

impl Trial {
    /// One that went by another limit starts anew.
    fn read(frontier: &mut dyn Frontier, host: &str, limit: u32) -> Result<Self> {
        let kept: Option<Self> = notes::read(frontier, &notes::on_trial(host))?;
        Ok(kept.filter(|it| it.limit == limit).unwrap_or(Self { limit, ..Self::default() }))
    }

    fn needed(&self) -> usize {
        u64::from(self.limit).div_ceil(ONE_IN) as usize
    }

    fn count(&mut self, is_new: bool) {
        self.pages += 1;
        self.new.extend(is_new.then_some(self.pages));
        self.new.drain(..self.new.len().saturating_sub(self.needed()));
    }

    fn is_lost(&self) -> bool {
        let Some(before) = self.pages.checked_sub(self.limit.into()) else { return false };
        self.new.iter().filter(|page| **page > before).count() < self.needed()
    }
}

pub(crate) struct Traps {
    limit: u32,
    novelty: Novelty,
    /// For each leased host, how many of its latest pages were new.
    streaks: HashMap<String, u32>,
}

fn is_on_trial(queued: &Queued) -> bool {
    queued.is_last || Tag::from(queued.tag).is_on_trial
}

fn has_earlier_answer(visit: &Visit) -> bool {
    Class::from(visit.class).change != Change::New
}

impl Traps {
    pub(crate) fn new(plan: &Plan) -> Self {
        Self { limit: plan.trap_limit(), novelty: Novelty::default(), streaks: HashMap::default() }
    }

    /// Notes in each visit whether it is new, and has its links go last if not.
    pub(crate) fn judge(&mut self, store: &mut dyn Store, drafts: &mut [Draft]) -> Result<()> {
        let mut pages = Vec::new();
        for Draft { report, outputs, .. } in drafts.iter() {
            let has_streak = self.streaks.get(&report.host).is_some_and(|pages| *pages >= STREAK);
            pages.extend(outputs.iter().map(|Output { visit, findings, .. }| Showing {
                host: &report.host,
                url: &visit.queued.url,
                content: &findings.content,
                is_skimmed: has_streak && !is_on_trial(&visit.queued),
            }));
        }
        let mut are_new = self.novelty.judge(store.frontier(), &pages)?.into_iter();
        for Draft { report, outputs, .. } in drafts {
            let (host, mut streak) =
                self.streaks.remove_entry(&report.host).unwrap_or_else(|| (report.host.clone(), 0));
            for (Output { visit, findings, .. }, is_new) in outputs.iter_mut().zip(&mut are_new) {
                if !std::mem::take(&mut findings.content).is_empty() {
                    streak = if is_new { streak.saturating_add(1) } else { 0 };
                }
                if visit.outcome == Outcome::Fetched {
                    self.apply(store, visit, is_new)?;
                }
            }
            self.count(store, outputs)?;
            self.streaks.extend(report.release.is_none().then_some((host, streak)));
        }
        Ok(())
    }

    fn apply(&self, store: &mut dyn Store, visit: &mut Visit, mut is_new: bool) -> Result<()> {
        let class = Class::from(visit.class);
        // A page that has not changed is what it was, and one that was new stays so.
        if has_earlier_answer(visit)
            && let Some(before) = store.folder().entry(&visit.queued.url)?
        {
            is_new = !Class::from(before.class).is_repetition
                || is_new && class.change != Change::Unchanged;
        }
        visit.class = Class { is_repetition: !is_new, ..class }.into();
        if is_new || self.limit == 0 {
            return Ok(());
        }
        let is_redirect = matches!(visit.status, Some(300..400));
        for link in &mut visit.links {
            let tag = Tag::from(link.tag);
            // Redirects, assets and the entries of a sitemap are hops, and none of them goes last.
            link.is_last = link.skip.is_none() && tag.kind == Kind::Page && tag.hops == 0;
            link.tag = Tag { is_on_trial: is_redirect && is_on_trial(&visit.queued), ..tag }.into();
        }
        Ok(())
    }

    /// A seed gives its host a fresh trial, so a refresh does too.
    fn count(&self, store: &mut dyn Store, outputs: &[Output]) -> Result<()> {
        let visits = || outputs.iter().map(|output| &output.visit);
        if visits().any(|visit| visit.queued.is_last && visit.outcome == Outcome::Skipped) {
            notes::write(store.folder(), notes::LEFT_UNDER, &self.limit)?;
        }
        let is_seed = |visit: &Visit| Tag::from(visit.queued.tag).seed;
        let counts = |visit: &&Visit| {
            let is_tried = is_on_trial(&visit.queued) && !has_earlier_answer(visit);
            visit.status.is_some_and(|status| !is_transient(status)) && (is_tried || is_seed(visit))
        };
        let Some(first) = visits().find(counts) else { return Ok(()) };
        let host = host_of(&first.queued.url);
        let mut trial = Trial::read(store.frontier(), host, self.limit)?;
        let had_begun = trial.pages > 0;
        for visit in visits().filter(counts) {
            match is_seed(visit) {
                true => trial = Trial { limit: self.limit, ..Trial::default() },
                false => trial.count(!Class::from(visit.class).is_repetition),
            }
        }
        if had_begun || trial.pages > 0 {
            notes::write(store.frontier(), &notes::on_trial(host), &trial)?;
        }
        Ok(())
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trial_is_lost_under_one_in_twenty() {
        let lost_after = |limit, is_new: fn(u64) -> bool| {
            let mut trial = Trial { limit, ..Trial::default() };
            (1..5000).find(|page| {
                trial.count(is_new(*page));
                trial.is_lost()
            })
        };
        assert_eq!(lost_after(300, |_| false), Some(300));
        assert_eq!(lost_after(300, |page| page % 20 == 0), None);
        assert_eq!(lost_after(300, |page| page % 21 == 0), Some(300));
        assert_eq!(lost_after(300, |page| page <= 1000), Some(1286));
        assert_eq!(lost_after(1, |page| page < 3), Some(3));
        assert_eq!(lost_after(0, |_| false), None);
    }
}
