//! The purposes that a user can state.

use std::fmt;
use std::ops::{BitAnd, BitOr};
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::BuildError;

/// What pages are fetched for. It displays and parses as `search`, `ai-input` or `ai-train`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Purpose {
    /// An index that leads people to the pages, with links and short excerpts.
    Search,
    /// Input to a model as it answers, as in retrieval or summaries.
    AiInput,
    /// Training or tuning a model.
    AiTrain,
}

const ALL: [(Purpose, &str); 3] =
    [(Purpose::Search, "search"), (Purpose::AiInput, "ai-input"), (Purpose::AiTrain, "ai-train")];

impl fmt::Display for Purpose {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(ALL[*self as usize].1)
    }
}

impl FromStr for Purpose {
    type Err = BuildError;

    fn from_str(text: &str) -> Result<Self, BuildError> {
        let known = ALL.iter().find(|(_, name)| *name == text).map(|(purpose, _)| *purpose);
        known.ok_or_else(|| {
            BuildError::new(format!("a purpose is search, ai-input or ai-train, not '{text}'"))
        })
    }
}

/// A set of purposes. It is serialised as a list, and displays with commas between them.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Purposes(u8);

impl Purposes {
    /// Whether it has none.
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// Whether it has this one.
    pub fn contains(self, purpose: Purpose) -> bool {
        !(self & purpose.into()).is_empty()
    }

    /// Each of them, in the order of [`Purpose`].
    pub fn iter(self) -> impl Iterator<Item = Purpose> {
        ALL.into_iter().map(|(purpose, _)| purpose).filter(move |purpose| self.contains(*purpose))
    }
}

impl From<Purpose> for Purposes {
    fn from(purpose: Purpose) -> Self {
        Self(1 << purpose as u8)
    }
}

impl<P: Into<Self>> FromIterator<P> for Purposes {
    fn from_iter<I: IntoIterator<Item = P>>(purposes: I) -> Self {
        purposes.into_iter().fold(Self::default(), |all, one| all | one.into())
    }
}

impl BitOr for Purposes {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Purposes {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl fmt::Display for Purposes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.iter().map(|purpose| purpose.to_string()).collect::<Vec<_>>().join(", "))
    }
}

impl fmt::Debug for Purposes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}

impl Serialize for Purposes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.iter().collect::<Vec<_>>().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Purposes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::<Purpose>::deserialize(deserializer).map(Self::from_iter)
    }
}
