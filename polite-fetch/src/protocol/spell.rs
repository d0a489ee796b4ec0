//! Noticing a *spell*: a row of URLs with the same answer, which may be an outage in disguise.
//!
//! Each answer goes on with the spell, is passed over, or begins the next. `belief` judges a spell.

use serde::{Deserialize, Serialize};

use super::diagnosis::{Answered, Diagnosis};
use super::health::Health;
use super::job::{Job, Question};
use super::look::{Kind, Look};
use super::witness::Witness;
use crate::Response;

/// A spell goes on over so many answers in a row that need no working application.
pub(super) const MAX_ASIDES: u8 = 20;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Spell {
    pub(super) look: Look,
    /// Those since it was last believed.
    pub(super) urls: Vec<Answered>,
    /// How many of them had been good, with another look.
    pub(super) turned: usize,
    /// It is more than one ordinary page.
    is_suspect: bool,
    /// It is an error, or leads to a login page or to a witness, as dead or private URLs do.
    pub(super) is_harmless: bool,
    /// It began as notices do.
    pub(super) is_odd: bool,
    /// One of its pages does not even resemble what it was.
    pub(super) is_drastic: bool,
    /// It redirects to a page that has just changed, and that stays in doubt with it.
    leads_to_notice: bool,
    /// It follows pages that all showed one shell, so it is that shell's next version.
    is_new_shell: bool,
    /// How many answers it has outlasted since its last, and the look of the latest.
    asides: u8,
    aside: Option<Look>,
    /// The witnesses that have given this answer, and those for which a cache has answered.
    pub(super) agreed: Vec<String>,
    pub(super) cached: Vec<String>,
    /// It has been found to be an outage.
    pub(super) is_outage: bool,
}

/// What an answer means in the light of those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Meaning {
    /// It counts for what its status says.
    Plain,
    /// It says nothing about the host.
    Nothing,
    /// It is a failure of the host.
    Outage(Look),
}

impl Spell {
    /// Whether an answer with another look may come although the application is down: a file, a
    /// cache's copy, a redirect or an error as before, or the place that all else redirects to.
    fn outlasts(&mut self, job: &Job, look: Look, is_cached: bool) -> bool {
        let is_as_before = job.background.is_as_before(look);
        let was_page = job.background.earlier.is_some_and(Look::is_page);
        let is_file = look.kind == Kind::File && self.look.kind != Kind::File && !was_page;
        // Two that are alike begin a spell of their own.
        let is_repeat = self.aside.replace(look).is_some_and(|last| last.is_like(look));
        let is_static = match is_as_before {
            true => is_file || self.is_suspect && (is_cached || !look.is_good()),
            false => self.is_suspect && !is_repeat && (is_file || is_cached && look.is_good()),
        };
        self.asides = self.asides.saturating_add(1);
        !job.is_probe()
            && (is_static && self.asides <= MAX_ASIDES || self.look.redirects_to(&job.url))
    }

    pub(super) fn forget(&mut self, url: &str) {
        self.urls.retain(|known| known.url != url);
        self.turned = self.turned.min(self.urls.len());
    }
}

impl Health {
    /// Takes in an answer that is no failure by its status. It may leave a doubt with the job.
    pub(super) fn compare(
        &mut self,
        job: &mut Job,
        look: Look,
        response: &Response,
        diagnosis: &mut Diagnosis,
    ) -> Meaning {
        let is_cached = response.is_from_cache();
        let is_as_before = job.background.is_as_before(look);
        let has_turned = !is_as_before && job.background.good_copy().is_some();
        // A page may have become a notice, to which all the others redirect.
        let mut leads_to_notice = false;
        if let Some(spell) = &mut self.spell {
            let is_target = job.is_probe() && spell.look.redirects_to(&job.url);
            let is_alike =
                spell.look.is_like(look) || is_target && job.background.is_transformed(look);
            let is_its_target =
                |it: &Answered| it.url.parse().is_ok_and(|url| look.redirects_to(&url));
            leads_to_notice = match is_alike {
                true => spell.leads_to_notice,
                false => {
                    spell.is_drastic && look.is_detour() && spell.urls.iter().any(is_its_target)
                }
            };
            if spell.is_outage && (is_alike || !look.is_good()) {
                return Meaning::Outage(look);
            } else if is_alike {
                spell.asides = 0;
            } else if is_cached && job.question == Some(Question::Spell) {
                spell.cached.push(job.url.as_str().into());
                return Meaning::Nothing;
            } else if is_cached && job.is_probe() {
                return Meaning::Plain;
            } else if spell.outlasts(job, look, is_cached) {
                job.doubt.look = (has_turned || !look.is_good()).then_some(look);
                return if spell.is_outage { Meaning::Nothing } else { Meaning::Plain };
            } else {
                let is_proven = if spell.is_outage { self.is_cached } else { job.is_probe() };
                if job.is_probe() {
                    diagnosis.disowned = self.doubt_spell();
                }
                self.end_spell(is_proven && !is_cached);
            }
        }
        diagnosis.shown = (!leads_to_notice).then_some(look);
        let is_odd = look.is_detour() || self.witnesses.take_for_notice(look);
        if is_as_before || job.is_probe() && look.is_good() && !is_odd && self.spell.is_none() {
            return Meaning::Plain;
        }
        let meaning = self.join_spell(job, look, is_odd, response.leads_to_login);
        self.spell.iter_mut().for_each(|spell| spell.leads_to_notice = leads_to_notice);
        meaning
    }

    fn join_spell(
        &mut self,
        job: &mut Job,
        look: Look,
        is_odd: bool,
        leads_to_login: bool,
    ) -> Meaning {
        let has_turned = job.background.good_copy().is_some();
        let is_tolerated = self.tolerates(look);
        let Self { spell, witnesses, .. } = self;
        let is_first = spell.is_none();
        let spell = spell.get_or_insert_with(|| {
            let is_new_shell = witnesses.show_one_shell(if has_turned { 2 } else { 3 });
            Spell { look, is_new_shell: is_new_shell && look.is_page(), ..Spell::default() }
        });
        if job.is_probe() {
            spell.agreed.push(job.url.as_str().into());
            self.probed_last = true;
            return Meaning::Nothing;
        }
        if spell.is_new_shell && !is_first {
            witnesses.iter_mut().for_each(|witness| witness.look = Some(look));
        }
        if let Some(earlier) = job.background.good_copy().filter(|_| witnesses.has_room()) {
            witnesses.remember(job, earlier, 0);
        }
        // What the seed has always shown is no sign of an outage, whatever else has been seen.
        let is_usual = witnesses.iter().any(|witness| witness.is_seed && witness.is_like(look));
        if is_usual || witnesses.unlike(look).next().is_none() {
            return Meaning::Plain;
        }
        if job.note_in(&mut spell.urls) && has_turned {
            spell.turned += 1;
            spell.is_drastic |= job.background.is_transformed(look);
        }
        // The first answer of a spell cannot be told from any page, so it is mostly kept at once.
        // It is disowned if the spell turns out to be an outage.
        let is_held = has_turned || !is_tolerated && (!is_first || is_odd);
        job.doubt.look = is_held.then_some(look);
        spell.is_suspect |= is_held || !look.is_good();
        spell.is_odd |= is_odd;
        let is_target = |it: &Witness| it.url.parse().is_ok_and(|url| look.redirects_to(&url));
        spell.is_harmless = look.kind == Kind::Error
            || look.kind == Kind::Redirect && (leads_to_login || witnesses.iter().any(is_target));
        if is_first || !look.is_good() { Meaning::Plain } else { Meaning::Nothing }
    }
}
