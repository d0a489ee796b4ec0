//! The reasons for which a request waits.

use std::fmt;

use crate::Timestamp;

/// The last of a host's waits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Wait {
    /// When it ends.
    pub until: Timestamp,
    /// What it is for.
    pub reason: WaitReason,
}

/// Why a request must wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "kebab-case"))]
#[non_exhaustive]
pub enum WaitReason {
    /// The configured delay.
    Delay,
    /// The delay that the host asks for.
    CrawlDelay,
    /// The host showed signs of overload, or of a limit that it does not state.
    Backoff,
    /// The host asked for a pause.
    RetryAfter,
    /// The host's quota has no request left.
    Quota,
    /// The host's last answer was unusually slow, or it has refused several requests.
    Rest,
    /// The host has failed several times in a row.
    Outage,
    /// The host has refused us several times in a row.
    Refusal,
    /// Other hosts of its domain have the turn.
    Domain,
    /// Another user of the host has the turn.
    Busy,
}

impl fmt::Display for WaitReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Delay => "delay",
            Self::CrawlDelay => "Crawl-delay",
            Self::Backoff => "back-off",
            Self::RetryAfter => "Retry-After",
            Self::Quota => "quota",
            Self::Rest => "rest",
            Self::Outage => "outage",
            Self::Refusal => "refusal",
            Self::Domain => "domain",
            Self::Busy => "busy",
        })
    }
}
