//! What became of a URL.

use std::fmt;
use std::time::Duration;

use host_throttle::Timestamp;
use http::StatusCode;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::{Cause, Error, ErrorKind, Fault, Purposes, Response, SiteFile, WaitReason};

/// The result of fetching one URL.
#[derive(Clone, Debug)]
#[must_use]
pub struct Fetched {
    /// Only if it is not `final_url`.
    pub(crate) url: Option<String>,
    pub(crate) final_url: String,
    pub(crate) attempts: u32,
    pub(crate) outcome: Outcome,
}

impl Fetched {
    /// The URL that was asked for, normalised, without its fragment and credentials.
    pub fn url(&self) -> &str {
        self.url.as_deref().unwrap_or(&self.final_url)
    }

    /// The URL that the outcome is about, after redirects.
    pub fn final_url(&self) -> &str {
        &self.final_url
    }

    /// How often the URL was tried. Redirect hops and robots.txt do not count.
    pub fn attempts(&self) -> u32 {
        self.attempts
    }

    /// How it ended.
    pub fn outcome(&self) -> &Outcome {
        &self.outcome
    }

    /// How it ended, to keep.
    pub fn into_outcome(self) -> Outcome {
        self.outcome
    }

    /// The answer, whatever its status.
    ///
    /// # Errors
    /// If there was none.
    pub fn into_result(self) -> Result<Response, Refusal> {
        match self.outcome {
            Outcome::Answered(response) => Ok(response),
            other => Err(Refusal::of(other)),
        }
    }

    /// The answer, whatever its status, if there was one.
    pub fn response(&self) -> Option<&Response> {
        match &self.outcome {
            Outcome::Answered(response) => Some(response),
            _ => None,
        }
    }

    pub(crate) fn parse(text: &str) -> Result<Url, Box<Self>> {
        Url::parse(text).map_err(|cause| {
            let error = Error::new(ErrorKind::InvalidUrl, format!("not a URL: {cause}"));
            // Whatever stands before an `@` may be a password.
            let final_url = text.rsplit('@').next().unwrap_or(text).to_owned();
            Box::new(Self { url: None, final_url, attempts: 0, outcome: Outcome::Failed(error) })
        })
    }
}

/// The five ways in which a fetch ends.
#[derive(Clone, Debug)]
pub enum Outcome {
    /// The site gave a final answer, with any status.
    Answered(Response),
    /// A rule of robots.txt forbids the URL or a redirect hop, or the site refuses a stated purpose.
    Blocked(Blocked),
    /// robots.txt could not be had, so nothing is allowed for now. Or trouble on our own side, such
    /// as a proxy's, kept the request from the site.
    Unreachable(Unreachable),
    /// The site asks for a longer wait than the fetcher accepts, or has been failing for that long.
    Deferred(Deferred),
    /// There was no whole answer, after all attempts.
    Failed(Error),
}

impl Outcome {
    /// Why there was no answer, if there was none.
    pub fn refusal(&self) -> Option<Refusal> {
        (!matches!(self, Self::Answered(_))).then(|| Refusal::of(self.clone()))
    }
}

/// Why a URL got no answer, or no permit: each [`Outcome`] but the first.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// A rule of robots.txt forbids it, or the site refuses a stated purpose.
    #[error(transparent)]
    Blocked(Blocked),
    /// robots.txt or the host could not be reached.
    #[error(transparent)]
    Unreachable(Unreachable),
    /// The wait is too long.
    #[error(transparent)]
    Deferred(Deferred),
    /// The URL, a redirect or the exchange failed.
    #[error(transparent)]
    Failed(Error),
}

impl Refusal {
    /// What to match on.
    pub fn cause(&self) -> Cause {
        match self {
            Self::Blocked(rule) => rule.cause(),
            Self::Unreachable(why) => match why.file {
                Some(SiteFile::Robots) => Cause::RobotsUnreachable,
                Some(SiteFile::TdmRep) => Cause::TdmrepUnreachable,
                None => why.fault.cause,
            },
            Self::Deferred(wait) => Cause::Wait(wait.reason),
            Self::Failed(error) => error.fault().cause,
        }
    }

    /// Only a job that asks for robots.txt alone is answered without a request for its page.
    pub(crate) fn of(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Blocked(rule) => Self::Blocked(rule),
            Outcome::Unreachable(why) => Self::Unreachable(why),
            Outcome::Deferred(wait) => Self::Deferred(wait),
            Outcome::Failed(error) => Self::Failed(error),
            Outcome::Answered(_) => Self::Failed(Error::new(ErrorKind::Other, "nothing to send")),
        }
    }
}

/// The rule that forbids a URL, or the statement that refuses a [purpose](crate::Builder::purpose).
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, thiserror::Error)]
#[error("blocked by {}{}", if self.is_by_robots() { "robots.txt, " } else { "" }, self.statement())]
pub struct Blocked {
    pub(crate) text: String,
    pub(crate) place: Place,
    pub(crate) reserved: Purposes,
}

/// Where a site has said something.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Place {
    /// On this line of robots.txt, counted from 1.
    Robots(u32),
    /// In a header of the answer.
    Header,
    /// In a meta tag of the page.
    MetaTag,
    /// In `/.well-known/tdmrep.json`.
    TdmRep,
}

impl Blocked {
    /// A statement with this text, which refuses some purposes or, as a `Disallow` does, the URL.
    pub fn new(place: Place, text: impl Into<String>, reserved: Purposes) -> Self {
        Self { text: text.into(), place, reserved }
    }

    /// [`Cause::Disallowed`] or [`Cause::Reserved`].
    pub fn cause(&self) -> Cause {
        if self.reserved.is_empty() { Cause::Disallowed } else { Cause::Reserved }
    }

    /// Its place and its text, such as `line 2: Disallow: /a`.
    pub fn statement(&self) -> String {
        match self.place {
            Place::Robots(line) => format!("line {line}: {}", self.text),
            Place::Header => format!("the header {}", self.text),
            Place::MetaTag => format!("the meta tag {}", self.text),
            Place::TdmRep => format!("tdmrep.json, which reserves {}", self.text),
        }
    }

    /// Whether it stands in robots.txt.
    pub fn is_by_robots(&self) -> bool {
        matches!(self.place, Place::Robots(_))
    }

    /// The rule's line in robots.txt, from 1. It is 0 for any other place.
    pub fn line(&self) -> u32 {
        if let Place::Robots(line) = self.place { line } else { 0 }
    }

    /// The rule as the site wrote it.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// All the purposes that the site is known to refuse for the URL. None for a `Disallow`.
    pub fn reserved(&self) -> Purposes {
        self.reserved
    }
}

/// Why a [file of the site's](SiteFile), or the host itself, could not be reached.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", .fault.makes_unreachable(.file.map_or("the host", SiteFile::name)))]
pub struct Unreachable {
    pub(crate) fault: Fault,
    pub(crate) until: Timestamp,
    pub(crate) file: Option<SiteFile>,
}

impl Unreachable {
    /// Whether trouble on our own side, such as a proxy's, keeps us from the whole host. If not, it
    /// is about a file of one origin.
    pub fn is_for_host(&self) -> bool {
        self.file.is_none()
    }

    /// That file.
    pub fn file(&self) -> Option<SiteFile> {
        self.file
    }

    /// The status or the error that it ended in.
    pub fn fault(&self) -> &Fault {
        &self.fault
    }

    /// When it will be asked for again.
    pub fn until(&self) -> Timestamp {
        self.until
    }
}

/// A wait that was too long to sit out.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Deferred {
    pub(crate) until: Timestamp,
    pub(crate) wait: Duration,
    pub(crate) reason: WaitReason,
    pub(crate) status: Option<StatusCode>,
    pub(crate) for_host: bool,
    /// The last failure of a host that keeps failing.
    pub(crate) fault: Option<Fault>,
    pub(crate) is_shared: bool,
}

impl fmt::Display for Deferred {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let seconds = self.wait.as_secs_f64().ceil();
        f.write_str("deferred: ")?;
        match (&self.fault, self.reason) {
            (Some(fault), _) => {
                write!(f, "the host keeps failing ({fault}), and is left for {seconds} s")
            }
            (
                None,
                reason @ (WaitReason::RetryAfter | WaitReason::CrawlDelay | WaitReason::Quota),
            ) => {
                write!(f, "the site's {reason} asks for {seconds} s more")
            }
            (None, WaitReason::Busy) => f.write_str("the host is still busy with earlier requests"),
            (None, reason) => write!(f, "the host's next turn is {seconds} s away ({reason})"),
        }?;
        f.write_str(if self.is_shared { ", a wait left by another command" } else { "" })
    }
}

impl Deferred {
    /// When the URL may be asked for.
    pub fn until(&self) -> Timestamp {
        self.until
    }

    /// What asked for the wait.
    pub fn reason(&self) -> WaitReason {
        self.reason
    }

    /// The last failure, if the wait is for a host that keeps failing.
    pub fn fault(&self) -> Option<&Fault> {
        self.fault.as_ref()
    }

    /// Whether the wait comes from another fetcher on this machine.
    pub fn is_shared(&self) -> bool {
        self.is_shared
    }

    /// Whether the whole host must wait that long. If not, its other URLs may go sooner.
    pub fn is_for_host(&self) -> bool {
        self.for_host
    }

    /// The status of the answer that asked for it, if that was an answer to this URL.
    pub fn status(&self) -> Option<StatusCode> {
        self.status
    }
}
