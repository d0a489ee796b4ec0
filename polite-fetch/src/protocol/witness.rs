//! The pages that a host has served well, and that a probe may ask for again.

use serde::{Deserialize, Serialize};

use super::job::Job;
use super::look::{Kind, Look};

const WITNESSES: usize = 3;
/// A larger page is a probe only for want of another.
const LIGHT: u64 = 1 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Witness {
    pub(super) url: String,
    pub(super) allow_private: bool,
    /// The host's first seed stays, whatever comes after it.
    pub(super) is_seed: bool,
    /// How it used to answer, if that is known.
    pub(super) look: Option<Look>,
}

impl Witness {
    pub(super) fn new(url: &str, allow_private: bool, look: Option<Look>) -> Self {
        Self { url: url.into(), allow_private, is_seed: false, look }
    }

    pub(super) fn is_like(&self, look: Look) -> bool {
        self.look.is_some_and(|own| own.is_like(look))
    }
}

/// The latest is the last.
#[derive(
    Clone,
    Debug,
    Default,
    PartialEq,
    Serialize,
    Deserialize,
    derive_more::Deref,
    derive_more::DerefMut,
)]
pub(super) struct Witnesses(pub(super) Vec<Witness>);

impl Witnesses {
    /// Takes in a page that has, or had, this good look. The witnesses stay as unlike each other as
    /// they can, and pages go before files.
    pub(super) fn remember(&mut self, job: &Job, look: Look, size: u64) {
        let is_seed = job.background.is_seed && !self.iter().any(|known| known.is_seed);
        if let Some(known) = self.iter_mut().find(|known| known.url == job.url.as_str()) {
            known.look = Some(look);
            known.is_seed |= is_seed;
            return;
        }
        if size > LIGHT && !self.is_empty() {
            return;
        }
        // This runs for every page, so the one that goes lends its memory.
        let mut url = match self.len() {
            ..WITNESSES => String::new(),
            _ if let Some(place) = self.to_replace(look) => self.remove(place).url,
            _ => return,
        };
        job.url.as_str().clone_into(&mut url);
        self.push(Witness { url, allow_private: job.allow_private, is_seed, look: Some(look) });
    }

    /// Whether it can take in another page and lose nothing.
    pub(super) fn has_room(&self) -> bool {
        self.len() < WITNESSES || self.iter().any(|known| known.look.is_none())
    }

    fn to_replace(&self, new: Look) -> Option<usize> {
        let worth = |known: &Witness| match known.look {
            _ if known.is_seed => None,
            None => Some(0),
            Some(own) if own.is_like(new) => Some(1),
            Some(own) if self.iter().filter(|other| other.is_like(own)).count() > 1 => Some(1),
            Some(own) if own.kind == Kind::File => Some(2),
            Some(_) => new.is_page().then_some(3),
        };
        let ranked = self.iter().enumerate().filter_map(|(at, known)| Some((worth(known)?, at)));
        Some(ranked.min()?.1)
    }

    pub(super) fn forget(&mut self, url: &str) {
        self.retain(|known| known.url != url);
    }

    /// Those that used to answer otherwise, the seed first and then the latest. Files count only for
    /// want of a page, since they are often served while the application is down.
    pub(super) fn unlike(&self, look: Look) -> impl Iterator<Item = &Witness> {
        let differs = move |known: &&Witness| match known.look {
            Some(own) => !own.is_like(look),
            None => !look.is_good(),
        };
        let is_page = |known: &Witness| known.look.is_none_or(Look::is_page);
        let has_page = self.iter().filter(differs).any(is_page);
        self.seed_first().filter(differs).filter(move |known| !has_page || is_page(known))
    }

    pub(super) fn seed_first(&self) -> impl Iterator<Item = &Witness> {
        let others = self.iter().rev().filter(|known| !known.is_seed);
        self.iter().filter(|known| known.is_seed).chain(others)
    }

    pub(super) fn looks(&self) -> impl Iterator<Item = Look> {
        self.iter().filter_map(|known| known.look)
    }

    /// Whether at least so many pages, and all that are known, have shown one and the same text.
    pub(super) fn show_one_shell(&self, pages: usize) -> bool {
        let first = self.looks().next().filter(|first| first.is_page());
        self.len() >= pages && first.is_some_and(|it| self.iter().all(|known| known.is_like(it)))
    }

    /// Whether a look is what notices have: little text, in a template that no witness has.
    pub(super) fn take_for_notice(&self, look: Look) -> bool {
        matches!(look.kind, Kind::Page { is_short: true, .. })
            && self.looks().any(Look::is_page)
            && self.looks().all(|known| known.template() != look.template())
    }
}
