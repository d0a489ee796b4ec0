//! The purposes that a user can state.

use std::fmt;
use std::str::FromStr;

use derive_more::{BitAnd, BitOr, Display};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::BuildError;

/// What pages are fetched for. It displays and parses as `search`, `ai-input` or `ai-train`.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Display,
)]
#[display(rename_all = "kebab-case")]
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

const ALL: [Purpose; 3] = [Purpose::Search, Purpose::AiInput, Purpose::AiTrain];

impl FromStr for Purpose {
    type Err = BuildError;

    fn from_str(text: &str) -> Result<Self, BuildError> {
        ALL.into_iter().find(|purpose| purpose.to_string() == text).ok_or_else(|| {
            BuildError::new(format!("a purpose is search, ai-input or ai-train, not '{text}'"))
        })
    }
}

/// A set of purposes. It is serialised as a list, and displays with commas between them.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, BitAnd, BitOr, derive_more::Debug)]
#[debug("{{{self}}}")]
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
        ALL.into_iter().filter(move |purpose| self.contains(*purpose))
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

impl fmt::Display for Purposes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.iter().map(|purpose| purpose.to_string()).collect::<Vec<_>>().join(", "))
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
