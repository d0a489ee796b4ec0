//! What a check has found.

use derive_more::Display;
use serde::{Serialize, Serializer};

use super::flaw::Flaw;
use crate::page::Reference;
use crate::{End, Reason, UrlPattern};

/// What is known against a link. It displays in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Display)]
#[display(rename_all = "lowercase")]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    /// It fails for any visitor.
    Broken,
    /// It could not be checked, and may well work.
    Unverified,
}

/// One place where a link is not known to work.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LinkFinding {
    /// The URL or the file that holds the link. `None` for a seed.
    pub from: Option<String>,
    /// Its target, with the fragment. A malformed link is as it was written.
    pub to: String,
    /// Whether it is broken for sure.
    pub verdict: Verdict,
    /// Why.
    pub reason: String,
    /// The status of the last answer, after any redirects.
    pub status: Option<u16>,
    /// The link's line in its page, from 1.
    pub line: Option<u32>,
    /// The link's text.
    pub text: Option<String>,
    /// What its `reason` says. It is serialised as its [word](Flaw::cause).
    #[serde(serialize_with = "word")]
    pub cause: Flaw,
}

fn word<S: Serializer>(flaw: &Flaw, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&flaw.cause())
}

/// How a check went.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CheckReport {
    /// In the order of the pages, and of the links in each. None if the check was stopped, or if
    /// they were [handed over](super::Check::on_finding).
    pub findings: Vec<LinkFinding>,
    /// The pages and style sheets whose links were read.
    pub pages: u64,
    /// The links in them.
    pub links: u64,
    /// Those of the links that were not checked, since the check is offline or excludes them, or
    /// they are part of a trap.
    pub left_out: u64,
    /// The patterns of the URLs that were left as a trap, the commonest first.
    pub traps: Vec<UrlPattern>,
    /// Why it ended. At a page limit, also that for each host, all that the pages so far point to is still checked.
    pub end: End,
    /// The reason for each origin that it left alone, since it lacked the login of an earlier check.
    pub missing_logins: Vec<Reason>,
    /// It could not walk the site: that was down or refused it, or a seed could not be verified.
    pub is_cut_short: bool,
    /// The origins that it left, since its login no longer works there.
    pub lost_logins: Vec<String>,
    /// What else the user should know.
    pub remarks: Vec<String>,
}

/// What is wrong with a target.
#[derive(Clone, Debug)]
pub(super) struct Judgement {
    pub(super) verdict: Verdict,
    pub(super) flaw: Flaw,
    /// Where the redirects led, if there were any.
    pub(super) final_url: Option<String>,
    pub(super) status: Option<u16>,
}

impl Judgement {
    pub(super) fn broken(flaw: impl Into<Flaw>) -> Self {
        Self { verdict: Verdict::Broken, flaw: flaw.into(), final_url: None, status: None }
    }

    pub(super) fn unverified(flaw: impl Into<Flaw>) -> Self {
        Self { verdict: Verdict::Unverified, ..Self::broken(flaw) }
    }

    pub(super) fn at(self, from: Option<&str>, reference: &Reference) -> LinkFinding {
        let Reference { line, text, .. } = reference;
        LinkFinding {
            from: from.map(Into::into),
            to: reference.target().into(),
            verdict: self.verdict,
            reason: match self.final_url {
                Some(url) => format!("{}, after a redirect to {url}", self.flaw),
                None => self.flaw.to_string(),
            },
            status: self.status,
            line: *line,
            text: text.clone(),
            cause: self.flaw,
        }
    }
}

impl CheckReport {
    pub(super) fn empty(end: End) -> Self {
        Self { end, ..Self::default() }
    }
}
