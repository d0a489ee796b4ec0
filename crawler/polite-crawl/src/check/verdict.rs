//! Which failures make a link broken. In doubt, it is only unverified.

use polite_fetch::http::StatusCode;
use polite_fetch::protocol::is_transient;

use super::report::{Fault, Verdict};
use crate::page::{Anchors, Reference};

// A folder keeps only the words of a failure.

/// The site, or our own settings, would not have us see it.
const DECLINED: &[&str] =
    &["challenge", "refuses us", " asks ", "private address", "over the limit", "login"];
/// The trouble is on our side, or may pass. A browser fetches a certificate that was not sent.
const IN_DOUBT: &[&str] =
    &["the host is unreachable", "proxy", "temporary failure", "try again", "issuer is unknown"];
/// It fails in the same way for any visitor.
const FINAL: &[&str] =
    &["cannot resolve", "has no address", "refused", "tls failed", "certificate", "cannot be sent"];
/// The crawler's words for a URL that stays queued since its host fails.
const FAILING: &[&str] = &["is down", "is unreachable", "keeps failing"];

/// The fetcher's words for a body that is larger than it takes.
pub(super) const TOO_LARGE: &str = "the body is over the limit";
pub(super) const TOO_MANY_LINKS: &str = "it has too many links, and the rest were not checked";

/// `is_own` says that it is on the site which is being checked. Its owner wants to hear of an outage.
pub(super) fn of_status(status: u16, is_own: bool) -> Fault {
    // LinkedIn and others turn robots away with a status of their own, such as 999.
    let is_declined = matches!(status, 401..=403 | 407 | 429 | 600..);
    let is_doubtful = is_declined || is_transient(status) && !is_own;
    let name = StatusCode::from_u16(status).ok().and_then(|status| status.canonical_reason());
    Fault {
        verdict: if is_doubtful { Verdict::Unverified } else { Verdict::Broken },
        reason: name.map_or_else(|| format!("status {status}"), |name| format!("{status} {name}")),
        status: Some(status),
    }
}

/// For a URL that has no answer. It has either failed, or is still queued.
pub(super) fn of_failure(reason: String, has_failed: bool, is_own: bool) -> Fault {
    let text = reason.to_lowercase();
    // The name of a host could pass for one of the words.
    let named = ["cannot resolve ", "cannot connect to "].into_iter().find_map(|start| {
        let (before, rest) = text.split_once(start)?;
        Some([before, start, rest.split_once(' ')?.1].concat())
    });
    let text = named.unwrap_or(text);
    let says = |words: &[&str]| words.iter().any(|word| text.contains(word));
    let status = text.split_once("status ").and_then(|(_, rest)| rest.get(..3)?.parse().ok());
    let is_broken = match status {
        _ if says(DECLINED) => false,
        Some(status) if !says(IN_DOUBT) => of_status(status, is_own).verdict == Verdict::Broken,
        _ if is_own => has_failed || says(FAILING),
        _ => says(FINAL) && !says(IN_DOUBT),
    };
    // That robots.txt was the first to be asked for says nothing about a host that cannot be reached.
    let reason = match reason.strip_prefix("robots.txt is unreachable: ") {
        Some(cause) if says(FINAL) => cause.into(),
        _ => reason,
    };
    let fault = if is_broken { Fault::broken(reason) } else { Fault::unverified(reason) };
    Fault { status, ..fault }
}

pub(super) fn of_anchor(reference: &Reference, anchors: &Anchors) -> Option<Fault> {
    let name = reference.anchor()?;
    match anchors.has(name) {
        Some(true) => None,
        Some(false) => Some(Fault::broken(format!("the page has no anchor '{name}'"))),
        None => Some(Fault::unverified("the page is there, but was not read for its anchors")),
    }
}
