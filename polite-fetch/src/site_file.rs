//! The files in which a site states its wishes.

use serde::{Deserialize, Serialize};

use crate::Purposes;
use crate::consent::in_tdmrep;

/// A file that is read for each origin before its pages. All are fetched, paced and kept alike.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum SiteFile {
    /// `/robots.txt`.
    #[default]
    Robots,
    /// `/.well-known/tdmrep.json`, which is read only for a purpose that it can reserve.
    TdmRep,
}

impl SiteFile {
    /// Those that a fetch for these purposes needs, in order.
    pub(crate) fn needed_for(purposes: Purposes) -> &'static [Self] {
        match (purposes & in_tdmrep()).is_empty() {
            true => &[Self::Robots],
            false => &[Self::Robots, Self::TdmRep],
        }
    }

    /// Whether a fetch for these purposes reads it.
    pub fn is_read_for(self, purposes: Purposes) -> bool {
        Self::needed_for(purposes).contains(&self)
    }

    /// Its path in an origin.
    pub fn path(self) -> &'static str {
        match self {
            Self::Robots => "/robots.txt",
            Self::TdmRep => "/.well-known/tdmrep.json",
        }
    }

    /// The last part of that path.
    pub fn name(self) -> &'static str {
        self.path().rsplit('/').next().unwrap_or_default()
    }
}
