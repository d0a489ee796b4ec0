//! What the user of the command can do about a cause. The libraries know no flags.

use std::fmt::Display;

use polite_crawl::{PageRecord, Reason};
use polite_fetch::{Cause, Refusal};

pub(crate) fn for_cause(cause: Cause) -> Option<&'static str> {
    Some(match cause {
        Cause::TooLarge => "raise --max-body",
        Cause::CookieLoop => "use --cookies to keep them",
        Cause::UnknownIssuer => {
            "to trust it, name the issuer's certificate with --cacert or SSL_CERT_FILE"
        }
        Cause::Wait(_) => "come back later, or raise --max-wait",
        _ => return None,
    })
}

fn for_reason(reason: &Reason) -> Option<&'static str> {
    match reason {
        Reason::CookieLoop => for_cause(Cause::CookieLoop),
        Reason::SharedCookieLoop => Some("use --cookie-file, or crawl alone"),
        Reason::MissingLogin { .. } => Some("give that again, or go on without it (--anonymous)"),
        Reason::LoginExpired => Some("log in again, and run it with the new login"),
        Reason::Harmful => Some("to follow it, give it as a seed or name it with --include"),
        Reason::Trap => Some("to take it all the same, run with --trap-limit 0"),
        Reason::PageLimit(_) => Some("raise --max-pages"),
        Reason::HostPageLimit(_) => {
            Some("raise --max-pages-per-host, or that key in the host's table if it has one")
        }
        other => for_cause(other.fault()?.cause),
    }
}

fn join(sentence: impl Display, advice: Option<&str>) -> String {
    advice.map_or_else(|| sentence.to_string(), |advice| format!("{sentence}; {advice}"))
}

/// A sentence that ends in `reason`, with the advice for that.
pub(crate) fn after(sentence: impl Display, reason: Option<&Reason>) -> String {
    join(sentence, reason.and_then(for_reason))
}

pub(crate) fn reason(reason: &Reason) -> String {
    after(reason, Some(reason))
}

pub(crate) fn lost_login(origin: &str) -> String {
    format!("{origin}: {}", reason(&Reason::LoginExpired))
}

pub(crate) fn refusal(refusal: &Refusal) -> String {
    let cause = match refusal {
        Refusal::Unreachable(why) => why.fault().cause,
        other => other.cause(),
    };
    join(refusal, for_cause(cause))
}

pub(crate) fn page(mut page: PageRecord) -> PageRecord {
    if let Some(sentence) = page.error.as_mut().or(page.reason.as_mut()) {
        *sentence = after(&sentence, page.cause.as_ref());
    }
    page
}
