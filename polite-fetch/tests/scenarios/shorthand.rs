//! Short names for what scenarios often say. The middleware's rig takes this file too.

use std::time::Duration;

use polite_fetch::testing::Reply;
use polite_fetch::{Job, Outcome};

use crate::rig::Fetched;

pub(crate) const A: &str = "http://a.test/";
pub(crate) const ROBOTS: &str = "http://a.test/robots.txt";

pub(crate) fn word(fetched: &Fetched) -> String {
    match fetched.outcome() {
        Outcome::Answered(response) => response.status().as_str().into(),
        Outcome::Blocked(_) => "blocked".into(),
        Outcome::Unreachable(_) => "unreachable".into(),
        Outcome::Deferred(_) => "deferred".into(),
        Outcome::Failed(error) => format!("{:?}", error.kind()),
    }
}

pub(crate) fn job(url: &str) -> Job {
    Job::get(url.parse().unwrap())
}

pub(crate) fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

pub(crate) fn ok() -> Reply {
    Reply::ok("page")
}

pub(crate) fn later(status: u16, retry_after: &str) -> Reply {
    Reply::status(status).header("retry-after", retry_after)
}
