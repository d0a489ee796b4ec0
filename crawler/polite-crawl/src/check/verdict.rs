//! Which failures make a link broken. In doubt, it is only unverified.

use polite_fetch::Cause;
use polite_fetch::protocol::is_transient;

use super::flaw::Flaw;
use super::report::{Judgement, Verdict};
use crate::Reason;
use crate::page::{Anchors, Reference};

fn judge(flaw: Flaw, is_broken: bool, status: Option<u16>) -> Judgement {
    let verdict = if is_broken { Verdict::Broken } else { Verdict::Unverified };
    Judgement { verdict, flaw, status, final_url: None }
}

/// `is_own` says that it is on the site which is being checked. Its owner wants to hear of an outage.
fn is_broken(status: u16, is_own: bool) -> bool {
    // LinkedIn and others turn robots away with a status of their own, such as 999.
    let is_declined = matches!(status, 401..=403 | 407 | 429 | 600..);
    !is_declined && (is_own || status < 500 && !is_transient(status))
}

pub(super) fn of_status(status: u16, is_own: bool) -> Judgement {
    judge(Flaw::Status(status), is_broken(status, is_own), Some(status))
}

/// For a URL that has no answer. It has either failed, or is still queued.
pub(super) fn of_failure(reason: Reason, is_own: bool) -> Judgement {
    let Some(fault) = reason.fault() else {
        let has_failed = matches!(reason, Reason::Panic(_));
        return judge(reason.into(), has_failed && is_own, None);
    };
    // It fails in the same way for any visitor. A browser fetches an issuer that was not sent.
    let is_final = matches!(
        fault.cause,
        Cause::UnknownHost | Cause::ConnectionRefused | Cause::Tls | Cause::InvalidUrl
    );
    let is_broken = match (fault.cause, fault.status) {
        // The site, or our own settings, would not have us see it.
        (Cause::Challenge | Cause::PrivateAddress | Cause::TooLarge | Cause::Wait(_), _) => false,
        // Its own answer is not known.
        (Cause::SameAnswer | Cause::Gate | Cause::RobotsUnreachable, _) => false,
        (Cause::Status, Some(status)) | (Cause::Proxy, Some(status @ 407)) => {
            is_broken(status, is_own)
        }
        _ => is_own || is_final,
    };
    let status = fault.status;
    let reason = match reason {
        // That robots.txt was the first to be asked for says nothing about such a host.
        Reason::RobotsUnreachable(fault) if is_final || fault.cause == Cause::UnknownIssuer => {
            Reason::Failed(fault)
        }
        other => other,
    };
    judge(reason.into(), is_broken, status)
}

pub(super) fn of_anchor(reference: &Reference, anchors: &Anchors) -> Option<Judgement> {
    let name = reference.anchor()?;
    match anchors.has(name) {
        Some(true) => None,
        Some(false) => Some(Judgement::broken(Flaw::MissingAnchor(name.into()))),
        None => Some(Judgement::unverified(Flaw::AnchorsUnread)),
    }
}
