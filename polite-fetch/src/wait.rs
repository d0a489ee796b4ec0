//! The reasons for which a request waits.

use std::fmt;

/// Why a request must wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WaitReason {
    /// The configured delay.
    Delay,
    /// The site's `Crawl-delay` or `Request-rate`.
    CrawlDelay,
    /// The host showed signs of overload, or its robots.txt must be asked for again.
    Backoff,
    /// The site's `Retry-After`.
    RetryAfter,
    /// The site's rate-limit headers say that no request is left.
    Quota,
    /// The host's last answer was unusually slow.
    Rest,
    /// The host has failed several times in a row.
    Outage,
    /// The whole host answers a crawl with 401, 402, 403 or a challenge.
    Refusal,
}

impl fmt::Display for WaitReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Delay => "delay",
            Self::CrawlDelay => "Crawl-delay",
            Self::Backoff => "back-off",
            Self::RetryAfter => "Retry-After",
            Self::Quota => "quota",
            Self::Rest => "rest after a slow answer",
            Self::Outage => "outage",
            Self::Refusal => "refusal",
        })
    }
}
