//! All that the user has said about a run.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use crawl_frontier::{Frontier, Link};
use polite_fetch::Url;

use crate::Sink;
use crate::page::Hook;
use crate::plan::Plan;
use crate::scope::Filter;

#[derive(Default)]
pub(crate) struct Setup {
    pub(crate) dir: PathBuf,
    pub(crate) seeds: Vec<Url>,
    /// URLs to queue that are no seeds, in batches.
    pub(crate) targets: Option<Box<dyn Iterator<Item = crate::Result<Vec<Link>>> + Send>>,
    pub(crate) plan: Plan,
    /// What the folder is for, such as "crawl". It serves no other kind of work.
    pub(crate) kind: &'static str,
    /// Without seeds, or with only new ones, it takes over the plan of the last run.
    pub(crate) inherits_plan: bool,
    /// Its plan is remembered, and is applied to the URLs that are known already.
    pub(crate) keeps_plan: bool,
    /// Another run follows on the same handle, and only that one ends a refresh.
    pub(crate) has_sequel: bool,
    pub(crate) max_time: Option<Duration>,
    pub(crate) refresh: bool,
    pub(crate) retry_failed: bool,
    pub(crate) anonymous: bool,
    /// The URLs of these hosts and origins stay queued, for these reasons.
    pub(crate) left: BTreeMap<String, crate::Reason>,
    /// The browser that the user has named.
    pub(crate) browser: Option<PathBuf>,
    pub(crate) hooks: Vec<Hook>,
    pub(crate) filter: Option<Filter>,
    pub(crate) sink: Option<Box<dyn Sink>>,
    pub(crate) frontier: Option<Box<dyn Frontier>>,
    pub(crate) lease: Duration,
    /// To be kept in the folder, by name.
    pub(crate) notes: BTreeMap<&'static str, String>,
}

impl Setup {
    pub(crate) fn new(dir: PathBuf) -> Self {
        let lease = Duration::from_secs(60);
        Self { dir, kind: "crawl", inherits_plan: true, keeps_plan: true, lease, ..Self::default() }
    }
}
