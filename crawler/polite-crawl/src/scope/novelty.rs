//! Whether a page is *new*: whether it shows anything that its host has not shown before.
//!
//! A run remembers the latest marks itself. The frontier has some for other runs and workers. What
//! neither knows counts as new, which loses no page.

use crawl_frontier::{Frontier, Mark, Visit};
use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use crate::Result;
use crate::page::Content;

/// The marks in each of two generations. So many fill a table of 2 MiB.
const GENERATION: usize = 114_000;
/// The most marks of a page that the frontier takes, or that a skim does. The others are taken when
/// they come up again.
const KEPT_AT_ONCE: usize = 8;
/// Once a host has sent so many new pages in a row under one lease, and so with no delay, its pages are
/// *skimmed*: read only until they have proved new, with no word to the frontier. Reading them whole
/// would take a fifth of such a crawl's time.
const STREAK: u32 = 16;
/// The most marks of a page that the frontier is asked about.
const ASKED_AT_ONCE: usize = 2000;

/// A page to be judged.
pub(super) struct Showing<'a> {
    pub(super) host: &'a str,
    pub(super) visit: &'a Visit,
    pub(super) content: &'a Content,
    /// It is never skimmed.
    pub(super) is_on_trial: bool,
}

#[derive(Clone, Copy)]
struct Shown {
    page: u32,
    /// The frontier has it.
    is_kept: bool,
}

#[derive(Default)]
pub(super) struct Novelty {
    young: HashMap<u64, Shown>,
    old: HashMap<u64, Shown>,
    /// By the hash of each leased host, how many of its latest pages were new.
    streaks: HashMap<u64, u32>,
}

impl Novelty {
    /// Says of each page whether it is new. One that was new stays so if it comes again, as after a kill.
    pub(super) fn judge(
        &mut self,
        frontier: &mut dyn Frontier,
        pages: &[Showing<'_>],
    ) -> Result<Vec<bool>> {
        let mut are_new = Vec::with_capacity(pages.len());
        let mut unknown = Vec::new();
        let (mut questions, mut asked_for) = (Vec::new(), Vec::new());
        for (place, showing) in pages.iter().enumerate() {
            let Visit { queued, links, .. } = showing.visit;
            let page = xxh3_64(queued.url.as_bytes()) as u32;
            let host = xxh3_64(showing.host.as_bytes());
            let (mut repeated, mut is_own) = (Vec::new(), false);
            let streak = self.streaks.get(&host).copied().unwrap_or_default();
            let is_skimmed = streak >= STREAK && !showing.is_on_trial;
            let enough = if is_skimmed { KEPT_AT_ONCE } else { usize::MAX };
            for content in showing.content.marks(&queued.url, links).map(|mark| mark ^ host) {
                match self.get(content) {
                    None => unknown.push(Mark { content, page }),
                    Some(shown) if shown.page == page => is_own = true,
                    Some(Shown { page, is_kept: false }) if !is_skimmed => {
                        repeated.push(Mark { content, page })
                    }
                    Some(_) => {}
                }
                if unknown.len() == enough {
                    break;
                }
            }
            unknown.iter().for_each(|mark| self.put(mark.content, Shown { page, is_kept: false }));
            if !showing.content.is_empty() {
                self.streaks
                    .insert(host, if unknown.is_empty() { 0 } else { streak.saturating_add(1) });
            }
            let asked = if is_skimmed { 0 } else { ASKED_AT_ONCE };
            are_new.push(is_own || unknown.len() > asked);
            unknown.append(&mut repeated);
            unknown.truncate(asked);
            if !unknown.is_empty() {
                questions.push((showing.host, std::mem::take(&mut unknown)));
                asked_for.push((place, page));
            }
        }
        if questions.is_empty() {
            return Ok(are_new);
        }
        let answers = frontier.keep_marks(&questions, KEPT_AT_ONCE)?;
        for (((host, marks), firsts), (place, own)) in questions.iter().zip(answers).zip(asked_for)
        {
            are_new[place] |= firsts.contains(&own);
            if !are_new[place] {
                self.end_streak(host);
            }
            for (mark, page) in marks.iter().zip(firsts) {
                self.put(mark.content, Shown { page, is_kept: true });
            }
        }
        Ok(are_new)
    }

    pub(super) fn end_streak(&mut self, host: &str) {
        self.streaks.remove(&xxh3_64(host.as_bytes()));
    }

    fn get(&mut self, content: u64) -> Option<Shown> {
        self.young.get(&content).copied().or_else(|| {
            let shown = self.old.get(&content).copied()?;
            self.put(content, shown);
            Some(shown)
        })
    }

    fn put(&mut self, content: u64, shown: Shown) {
        if self.young.len() >= GENERATION {
            std::mem::swap(&mut self.young, &mut self.old);
            self.young.clear();
        }
        self.young.insert(content, shown);
    }
}
