//! What a host's URLs on trial have brought.

use std::collections::{BTreeMap, VecDeque};

use crawl_frontier::Frontier;
use serde::{Deserialize, Serialize};

use super::shape::shape;
use crate::Result;
use crate::store::notes;

/// A trial goes on while one in so many pages is new.
const ONE_IN: u64 = 20;
/// A shape of URL is judged by its last so many pages. It pays if all but one of them were new.
const SAMPLE: usize = 4;
/// Any further shapes count as poor.
const MAX_SHAPES: usize = 32;

/// Only the holder of the host's lease changes it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Trial {
    limit: u32,
    pages: u64,
    /// The numbers of the latest that were new: as many as it takes to pass.
    new: VecDeque<u64>,
    /// For each [`shape`], whether its latest pages were new.
    shapes: BTreeMap<u32, VecDeque<bool>>,
}

/// What can be expected of the URLs of one shape.
#[derive(Debug, PartialEq)]
pub(super) enum Prospect {
    Untried,
    Pays,
    Poor,
}

impl Trial {
    pub(super) fn new(limit: u32) -> Self {
        Self { limit, ..Self::default() }
    }

    /// One that went by another limit starts anew.
    pub(super) fn read(frontier: &mut dyn Frontier, host: &str, limit: u32) -> Result<Self> {
        let kept: Option<Self> = notes::read(frontier, &notes::on_trial(host))?;
        Ok(kept.filter(|it| it.limit == limit).unwrap_or(Self::new(limit)))
    }

    pub(super) fn write(&self, frontier: &mut dyn Frontier, host: &str) -> Result<()> {
        notes::write(frontier, &notes::on_trial(host), self)
    }

    pub(super) fn count(&mut self, url: &str, is_new: bool) {
        self.pages += 1;
        self.new.extend(is_new.then_some(self.pages));
        self.new.drain(..self.new.len().saturating_sub(self.needed()));
        let shape = shape(url);
        if self.shapes.len() < MAX_SHAPES || self.shapes.contains_key(&shape) {
            let latest = self.shapes.entry(shape).or_default();
            latest.push_front(is_new);
            latest.truncate(SAMPLE);
        }
    }

    pub(super) fn is_lost(&self) -> bool {
        let Some(before) = self.pages.checked_sub(self.limit.into()) else { return false };
        self.new.iter().filter(|page| **page > before).count() < self.needed()
    }

    pub(super) fn prospect(&self, shape: u32) -> Prospect {
        match self.shapes.get(&shape) {
            None if self.shapes.len() >= MAX_SHAPES => Prospect::Poor,
            Some(latest) if latest.iter().filter(|is_new| **is_new).count() >= SAMPLE - 1 => {
                Prospect::Pays
            }
            Some(latest) if latest.len() == SAMPLE => Prospect::Poor,
            _ => Prospect::Untried,
        }
    }

    fn needed(&self) -> usize {
        u64::from(self.limit).div_ceil(ONE_IN) as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trial_is_lost_under_one_in_twenty() {
        let lost_after = |limit, is_new: fn(u64) -> bool| {
            let mut trial = Trial::new(limit);
            (1..5000).find(|page| {
                trial.count("http://a.test/", is_new(*page));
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
