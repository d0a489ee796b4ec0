//! Why a call has no result, in words that a model can act on.

use std::ops::RangeInclusive;
use std::time::{Duration, SystemTime};

use polite_fetch::http::StatusCode;
use polite_fetch::{Cause, Refusal, Timestamp};

/// What the user could change about a cause.
pub(crate) type Advice = fn(Cause) -> Option<&'static str>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Trouble {
    #[error("The arguments are wrong: {0}.")]
    Arguments(serde_json::Error),
    #[error("{} must be a whole number from {} to {}.", .0, .1.start(), .1.end())]
    Number(&'static str, RangeInclusive<usize>),
    #[error("url must be a whole URL, such as https://example.com/page ({0}).")]
    NoUrl(String),
    #[error("There is no more: start_index must be below {0}.")]
    PastTheEnd(usize),
    #[error("{url}: {refusal}.{}{}", what_next(refusal), advice.map(for_user).unwrap_or_default())]
    Refused { url: String, refusal: Refusal, advice: Option<&'static str> },
    #[error("{url}: the site answers {status}.{}", for_status(*status))]
    Status { url: String, status: StatusCode },
    #[error("{url} cannot be read: {why}.")]
    Unreadable { url: String, why: String },
}

impl Trouble {
    pub(crate) fn refused(url: &str, refusal: Refusal, advice: Advice) -> Self {
        let cause = match &refusal {
            Refusal::Unreachable(why) => why.fault().cause,
            other => other.cause(),
        };
        Self::Refused { url: url.into(), advice: advice(cause), refusal }
    }

    pub(crate) fn unreadable(url: &str, why: impl ToString) -> Self {
        Self::Unreadable { url: url.into(), why: why.to_string() }
    }
}

fn what_next(refusal: &Refusal) -> String {
    let again = |time: Timestamp| {
        let wait = time.since(SystemTime::now().into()).max(Duration::from_secs(1));
        format!(" Try again in {} s, or use another site meanwhile.", wait.as_secs_f64().ceil())
    };
    match refusal {
        Refusal::Blocked(_) => {
            " That is the site's wish, so do not try to get the page in another way. Tell the user."
                .into()
        }
        Refusal::Deferred(wait) => again(wait.until()),
        Refusal::Unreachable(why) if why.fault().cause == Cause::UnknownHost => {
            " Check the URL.".into()
        }
        Refusal::Unreachable(why) => again(why.until()),
        _ => String::new(),
    }
}

fn for_user(advice: &str) -> String {
    format!(" The user can change this in the server's settings: {advice}.")
}

fn for_status(status: StatusCode) -> &'static str {
    match status.as_u16() {
        404 | 410 => " To find the page, call links on the site's front page.",
        401..=403 => " It needs a login, or does not serve programs.",
        status if polite_fetch::protocol::is_transient(status) => " Try again in a minute or more.",
        _ => "",
    }
}
