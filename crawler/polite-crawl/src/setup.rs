//! All that the user has said about a run.

use std::path::PathBuf;
use std::time::Duration;

use crawl_frontier::{Frontier, Link};
use polite_fetch::Url;

use crate::Sink;
use crate::page::Hook;
use crate::plan::Plan;
use crate::scope::Filter;

pub(crate) struct Setup {
    pub(crate) dir: PathBuf,
    pub(crate) seeds: Vec<Url>,
    /// What a check asks for in its second run.
    pub(crate) targets: Vec<Link>,
    pub(crate) plan: Plan,
    pub(crate) max_time: Option<Duration>,
    pub(crate) refresh: bool,
    pub(crate) retry_failed: bool,
    pub(crate) anonymous: bool,
    pub(crate) hooks: Vec<Hook>,
    pub(crate) filter: Option<Filter>,
    pub(crate) sink: Option<Box<dyn Sink>>,
    pub(crate) frontier: Option<Box<dyn Frontier>>,
    pub(crate) lease: Duration,
    pub(crate) memo: Option<String>,
}

impl Setup {
    pub(crate) fn new(dir: PathBuf) -> Self {
        Self {
            dir,
            seeds: Vec::new(),
            targets: Vec::new(),
            plan: Plan::default(),
            max_time: None,
            refresh: false,
            retry_failed: false,
            anonymous: false,
            hooks: Vec::new(),
            filter: None,
            sink: None,
            frontier: None,
            lease: Duration::from_secs(60),
            memo: None,
        }
    }
}
