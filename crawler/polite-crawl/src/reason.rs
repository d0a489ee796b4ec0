//! Why a URL was not fetched, or what was wrong with its answer.

use std::fmt;

use polite_fetch::{Blocked, Cause, Fault, Timestamp, WaitReason};
use serde::{Deserialize, Serialize};

use crate::Login;
use crate::page::MAX_LINKS;
use crate::scope::MAX_URL;

/// Why a URL is skipped, blocked, failed or queued, or what is wrong with its answer. It displays as a
/// sentence, whose wording may change. [`cause`](Self::cause) gives a word that will not.
// A page's details hold its place in this list, so a new reason goes at the end.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each has its sentence")]
pub enum Reason {
    /// An earlier release stored these words, and they map to no other reason.
    #[error("{0}")]
    Other(String),

    #[error("out of scope")]
    OutOfScope,
    #[error("it matches an exclude pattern")]
    Excluded,
    #[error("it matches no include pattern")]
    NotIncluded,
    #[error("the URL is too long: over {MAX_URL} bytes")]
    UrlTooLong,
    #[error("the path repeats itself, as in a trap")]
    RepeatingPath,
    #[error(
        "more than {} redirects or sitemaps in a row led to it",
        polite_fetch::protocol::MAX_REDIRECTS
    )]
    TooManyHops,
    #[error("beyond the depth limit of {0}")]
    TooDeep(u32),
    #[error("the filter refused it")]
    Filtered,
    #[error("the filter panicked over it")]
    FilterPanicked,
    #[error("the page that links to it says nofollow")]
    Nofollow,
    #[error("a page hook dropped the link")]
    DroppedByHook,
    #[error("it is audio or video, and {0}")]
    MediaTooLarge(Fault),
    #[error("it is robots.txt, and was read only for its sitemaps")]
    ReadForSitemaps,
    #[error("it was read only for its sitemaps, and all but the first {0} were dropped")]
    TooManySitemaps(u64),

    #[error("{0}")]
    Blocked(Blocked),
    /// Its request failed, or its redirect cannot be followed.
    #[error("{0}")]
    Failed(Fault),
    #[error("a panic over the page: {0}")]
    Panic(String),
    #[error("the refresh failed: {0}")]
    RefreshFailed(Fault),
    #[error("{0}")]
    BadSitemap(String),
    #[error("the sitemap lists no http or https URL")]
    EmptySitemap,
    #[error("it has over {MAX_LINKS} links, or over 32 MiB of them, and the rest were dropped")]
    TooManyLinks,
    #[error("a redirect loop sets cookies")]
    CookieLoop,
    #[error("a redirect loop sets cookies over several hosts, and workers share no cookies")]
    SharedCookieLoop,
    #[error("a redirect loop goes on although its cookies are kept")]
    RedirectLoop,

    #[error("its turn has not come")]
    NotReached,
    #[error("the crawl has reached its page limit of {0}")]
    PageLimit(u64),
    #[error("its host has reached the page limit of {0}")]
    HostPageLimit(u64),
    #[error("it waits for another attempt")]
    Retrying,
    #[error("its answer is in doubt, so it is asked for again")]
    InDoubt,
    #[error(fmt = waiting)]
    Waiting { wait: WaitReason, until: Timestamp },
    #[error("{}", .0.makes_unreachable("robots.txt"))]
    RobotsUnreachable(Fault),
    #[error("{}", .0.makes_unreachable("tdmrep.json"))]
    TdmrepUnreachable(Fault),
    /// Trouble on our own side, such as a proxy's, keeps us from it.
    #[error("{}", .0.makes_unreachable("the host"))]
    HostUnreachable(Fault),
    #[error("its host is down ({0})")]
    HostDown(Fault),
    #[error("its host refuses us ({0})")]
    HostRefuses(Fault),
    #[error("its host cannot be probed: {0}")]
    CannotProbe(Fault),
    #[error("{origin} was crawled with {login}, which this run lacks")]
    MissingLogin { origin: String, login: Login },
    #[error("pages lead to a login page, so the login has expired or is wrong")]
    LoginExpired,
    #[error("it leads to a login page")]
    LeadsToLogin,
    #[error("with a login, it may log out or change something")]
    Harmful,
    #[error(
        "it is part of a trap: only pages with nothing new link to it, and such links brought next to nothing"
    )]
    Trap,
    #[error("it is the same page as {0}, but for a session id or a parameter that changes nothing")]
    SamePage(String),

    #[error("rendering was cut short: {0}")]
    RenderingCutShort(String),
    /// A script or data that it has asked for, with the sentence that says why there was none.
    #[error("it was rendered without {url}: {why}")]
    MissingResource { url: String, why: String },
    #[error("it shows the same as {0}")]
    SameRoute(String),
}

fn waiting(wait: &WaitReason, until: &Timestamp, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let until = humantime::format_rfc3339_seconds((*until).into());
    match wait {
        WaitReason::Rest => write!(f, "its host gets a rest until {until}"),
        WaitReason::Backoff => write!(f, "its host gets a back-off until {until}"),
        _ => write!(f, "its host's {wait} asks to wait until {until}"),
    }
}

impl Reason {
    /// A stable word for it, such as `out-of-scope` or `timeout`.
    pub fn cause(&self) -> String {
        match self {
            Self::Blocked(rule) => rule.cause().to_string(),
            Self::Failed(fault) | Self::HostUnreachable(fault) => fault.cause.to_string(),
            Self::Waiting { wait, .. } => Cause::Wait(*wait).to_string(),
            other => variant_name(other),
        }
    }

    /// The failed exchange behind it, if there is one.
    pub fn fault(&self) -> Option<&Fault> {
        match self {
            Self::MediaTooLarge(fault)
            | Self::Failed(fault)
            | Self::RefreshFailed(fault)
            | Self::RobotsUnreachable(fault)
            | Self::TdmrepUnreachable(fault)
            | Self::HostUnreachable(fault)
            | Self::HostDown(fault)
            | Self::HostRefuses(fault)
            | Self::CannotProbe(fault) => Some(fault),
            _ => None,
        }
    }

    /// Whether it says that a site does not serve us.
    pub(crate) fn is_outage(&self) -> bool {
        matches!(
            self,
            Self::HostDown(_)
                | Self::HostRefuses(_)
                | Self::RobotsUnreachable(_)
                | Self::TdmrepUnreachable(_)
        )
    }

    /// For a host that keeps failing like this.
    pub(crate) fn of_host(fault: Fault) -> Self {
        if fault.is_refusal() { Self::HostRefuses(fault) } else { Self::HostDown(fault) }
    }

    /// As a folder keeps it, in JSON.
    pub(crate) fn stored(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    pub(crate) fn restore(stored: impl AsRef<str>) -> Self {
        let stored = stored.as_ref();
        serde_json::from_str(stored).unwrap_or_else(|_| Self::Other(stored.into()))
    }
}

/// The name under which serde writes a variant.
pub(crate) fn variant_name(value: &impl Serialize) -> String {
    match serde_json::to_value(value) {
        Ok(serde_json::Value::String(name)) => name,
        Ok(serde_json::Value::Object(data)) => data.into_iter().map(|(name, _)| name).collect(),
        _ => String::new(),
    }
}
