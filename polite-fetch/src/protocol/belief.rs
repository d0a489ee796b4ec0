//! Whether to believe a spell.
//!
//! Once it is long enough, the witnesses that used to answer otherwise are probed. If they all give
//! its answer too, the host is down.

use serde::{Deserialize, Serialize};

use super::diagnosis::{Answered, Diagnosis};
use super::health::{Health, REMEMBERED};
use super::look::Look;
use super::probe::Backlog;
use super::spell::Spell;
use super::witness::Witness;

/// So many URLs in a row make the first probe. Each time that they are believed, it takes twice as
/// many, up to all that can be remembered.
const FIRST_PATIENCE: usize = 5;

/// A look that has been believed, and how many URLs may have it before the next probe.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Tolerated {
    look: Look,
    patience: usize,
}

/// What a spell needs before the next URL is asked for.
pub(super) enum Need {
    Probe(Witness),
    /// Only one page has given its answer, so the next URL must tell.
    Url,
    Belief,
    /// No witness has shown that the host works.
    Outage(Look),
}

impl Spell {
    /// Whether it is worth a probe if no URL is left to make it longer.
    fn may_end_a_crawl(&self) -> bool {
        self.turned > 1 || self.is_odd && self.urls.len() > 1
    }

    fn is_probed(&self) -> bool {
        !self.agreed.is_empty() || !self.cached.is_empty()
    }
}

impl Health {
    /// A probe has got another answer. If an earlier one got the spell's, it may have caught the end of
    /// an outage. Returns the URLs to ask for again then, which is done only once.
    pub(super) fn doubt_spell(&mut self) -> Vec<Answered> {
        let Some(spell) =
            self.spell.as_ref().filter(|it| !it.is_outage && !self.tolerates(it.look))
        else {
            return Vec::new();
        };
        if spell.agreed.iter().all(|url| spell.urls.iter().any(|own| own.url == *url)) {
            return Vec::new();
        }
        self.tolerated = Some(Tolerated { look: spell.look, patience: FIRST_PATIENCE });
        spell.urls.clone()
    }

    /// The host has shown something else. After a probe, a spell of that look is probed more rarely.
    pub(super) fn end_spell(&mut self, is_proven: bool) {
        let Some(spell) = self.spell.take() else { return };
        if is_proven && (spell.is_outage || spell.urls.len() > 1) {
            let patience = (2 * self.patience(spell.look)).min(REMEMBERED);
            self.tolerated = Some(Tolerated { look: spell.look, patience });
        }
        if !spell.is_outage {
            spell.agreed.iter().for_each(|url| self.witnesses.forget(url));
        }
    }

    pub(super) fn tolerates(&self, look: Look) -> bool {
        self.tolerated.is_some_and(|it| it.look.is_like(look))
    }

    fn patience(&self, look: Look) -> usize {
        self.tolerated.filter(|it| it.look.is_like(look)).map_or(FIRST_PATIENCE, |it| it.patience)
    }

    /// What the spell needs now, if it needs anything.
    pub(super) fn need_of_spell(&self, backlog: &Backlog) -> Option<Need> {
        let spell = self.spell.as_ref().filter(|spell| !spell.is_outage)?;
        let is_due = spell.is_probed()
            || spell.urls.len() >= self.patience(spell.look)
            || backlog.is_too_heavy() && spell.urls.len() > 1
            || backlog.has_run_out && backlog.looks > 0 && spell.may_end_a_crawl();
        if !is_due {
            let is_slight = spell.urls.len() < 2 && !spell.is_drastic;
            return (backlog.must_make_way && backlog.looks > 0 && is_slight)
                .then_some(Need::Belief);
        }
        let is_asked =
            |it: &&Witness| spell.agreed.contains(&it.url) || spell.cached.contains(&it.url);
        if let Some(witness) = self.witnesses.unlike(spell.look).find(|it| !is_asked(it)) {
            return Some(Need::Probe(witness.clone()));
        }
        let is_outage = match &spell.agreed[..] {
            // Behind a cache, the queued URLs must show whether the host works.
            [] if !spell.cached.is_empty() => {
                let is_tolerated = self.tolerates(spell.look);
                let are_last =
                    backlog.has_run_out && (spell.turned == 0 || spell.urls.len() < FIRST_PATIENCE);
                !(is_tolerated || are_last || spell.turned == 0 && spell.is_harmless)
            }
            [] => false,
            [_] if spell.urls.is_empty() && self.probed_last && backlog.has_urls => {
                return Some(Need::Url);
            }
            [only] => spell.urls.iter().any(|other| other.url != *only),
            _ => true,
        };
        Some(if is_outage { Need::Outage(spell.look) } else { Need::Belief })
    }

    /// Whether the spell has only just begun, as one does with every answer.
    pub(super) fn has_lone_answer(&self) -> bool {
        self.spell.as_ref().is_some_and(|spell| spell.urls.len() < 2)
    }

    pub(super) fn believe_spell(&mut self) -> Diagnosis {
        let is_probed = self.spell.as_ref().is_some_and(Spell::is_probed);
        // One that was never probed goes on, so that its URLs can still be disowned.
        if is_probed || self.spell.as_ref().is_some_and(|spell| spell.urls.len() > 1) {
            self.end_spell(true);
        }
        Diagnosis { clears_looks: true, ..Diagnosis::default() }
    }

    /// Makes the spell an outage, and returns its URLs. Only the witnesses that showed it can show
    /// that it is over.
    pub(super) fn condemn_spell(&mut self) -> Vec<Answered> {
        let Some(spell) = &mut self.spell else { return Vec::new() };
        spell.is_outage = true;
        self.is_cached = spell.agreed.is_empty();
        let witnessed = if self.is_cached { &spell.cached } else { &spell.agreed };
        self.witnesses.retain(|witness| witnessed.contains(&witness.url));
        std::mem::take(&mut spell.urls)
    }

    /// The host is down in another way. Returns the URLs of a spell that was about to be probed.
    pub(super) fn interrupt_spell(&mut self) -> Vec<Answered> {
        let Some(spell) = self.spell.take_if(|spell| !spell.is_outage) else { return Vec::new() };
        if spell.urls.len() >= self.patience(spell.look) { spell.urls } else { Vec::new() }
    }

    /// A new run takes no look on trust. But a cache must not keep URLs that were never good queued
    /// for ever, so a spell of theirs ends with its run. Returns whether one does.
    pub(super) fn ends_with_run(&mut self) -> bool {
        let is_outage = self.spell.as_ref().map(|spell| (spell.is_outage, spell.turned));
        let ends = self.is_cached && is_outage == Some((true, 0));
        if ends {
            self.end_spell(true);
        } else {
            self.tolerated = None;
        }
        ends
    }
}
