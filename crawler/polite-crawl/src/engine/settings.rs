//! What holds for a whole run.

use std::sync::Arc;
use std::time::Duration;

use polite_fetch::protocol::Policy;

use crate::login::Missing;
use crate::page::Documents;
use crate::plan::Plan;
use crate::scope::{Identity, Patterns};

#[derive(Debug)]
pub(crate) struct Settings {
    pub(crate) policy: Policy,
    pub(crate) plan: Plan,
    pub(crate) patterns: Arc<Patterns>,
    /// All sessions share them, since one ends whenever its host has to wait.
    pub(crate) documents: Documents,
    pub(crate) identity: Identity,
    pub(crate) missing: Missing,
    /// Each robots.txt is asked for again.
    pub(crate) is_refresh: bool,
    /// The most sessions that are at work at a time.
    pub(crate) concurrency: usize,
    /// The most sessions at a time, with those that only wait.
    pub(crate) max_sessions: usize,
    pub(crate) max_time: Option<Duration>,
    /// How long a lease lasts without a report, if other workers can take it over.
    pub(crate) term: Option<Duration>,
    /// The longest time between two rounds, while sessions or other workers may have news.
    pub(crate) tick: Duration,
}
