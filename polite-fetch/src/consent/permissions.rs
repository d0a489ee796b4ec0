//! What one robots.txt permits one crawler.

use robots_rfc9309::{Robots, Rules};

use super::reservations::Line;
use super::tdmrep::TdmRep;
use crate::{Blocked, CleanParams, Place, Purposes, Reservations};

/// The rules and the preferences that a robots.txt has for one crawler, as a fetcher applies them.
#[derive(Clone, Debug, Default)]
pub struct Permissions {
    rules: Rules,
    preferences: Vec<Line>,
    pub(crate) clean_params: CleanParams,
    /// It has these in place of all else if it comes from a `tdmrep.json`.
    tdmrep: TdmRep,
}

impl Permissions {
    /// Compiles the file for a user agent, or for its product token.
    pub fn new(robots: &Robots<'_>, user_agent: &str) -> Self {
        let token = robots_rfc9309::product_token(user_agent);
        Self {
            rules: robots.for_agent(token),
            preferences: Line::all(robots, token),
            clean_params: CleanParams::new(robots),
            tdmrep: TdmRep::default(),
        }
    }

    pub(crate) fn of_tdmrep(body: &[u8]) -> Self {
        Self { tdmrep: TdmRep::parse(body).unwrap_or_default(), ..Self::default() }
    }

    /// The rules alone.
    pub fn rules(&self) -> &Rules {
        &self.rules
    }

    /// The rule that forbids a path or a URL, or the line that refuses one of `purposes` for it.
    pub fn forbids(&self, path: &str, purposes: Purposes) -> Option<Blocked> {
        match self.rules.verdict(path).rule().filter(|rule| !rule.is_allow()) {
            Some(rule) => {
                Some(Blocked::new(Place::Robots(rule.line()), rule.text(), Purposes::default()))
            }
            None if purposes.is_empty() => None,
            None => self.reservations(path).refusal(purposes),
        }
    }

    /// All that it refuses for a path or a URL.
    pub fn reservations(&self, path: &str) -> Reservations {
        Reservations::in_robots(&self.preferences, path).with(self.tdmrep.refusal(path))
    }

    /// Whether it asks for nothing.
    pub(crate) fn is_empty(&self) -> bool {
        self.rules.iter().len() == 0
            && self.rules.interval().is_none()
            && self.preferences.is_empty()
            && self.tdmrep.is_empty()
    }

    pub(crate) fn weight(&self) -> usize {
        let rules = self.rules.iter().map(|rule| 40 + rule.pattern().len());
        rules.chain(self.preferences.iter().map(Line::weight)).sum::<usize>()
            + self.clean_params.weight()
            + self.tdmrep.weight()
    }
}
