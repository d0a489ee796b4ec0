#![doc = include_str!("../README.md")]
#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod archive;
mod check;
mod crawl;
mod engine;
mod error;
mod login;
#[cfg(feature = "mirror")]
mod mirror;
mod output;
mod page;
mod plan;
mod progress;
mod read;
mod reason;
#[cfg(feature = "render")]
mod render;
mod runtime;
mod scope;
mod setup;
#[cfg(test)]
mod simulation;
mod store;
mod tag;

pub use check::{Check, CheckReport, Flaw, LinkFinding, Verdict};
pub use crawl::{Crawl, CrawlBuilder};
pub use error::{Error, Result};
pub use login::Login;
#[cfg(feature = "mirror")]
pub use mirror::{Mirror, OfflineCopy};
pub use output::check_output;
pub use page::{Change, Page, Sink};
pub use plan::{Render, Scope};
#[cfg(feature = "redis")]
pub use polite_redis::RedisPacing;
pub use progress::{End, Progress, SettingChange, Summary};
pub use read::{
    Answers, Audit, Body, Changes, DeadSeed, HostAudit, HostRecord, LinkRecord, PageRecord, Reader,
    Review, Revision, Tally, Unchecked, UrlPattern, Version, VersionRecord,
};
pub use reason::Reason;
#[cfg(feature = "render")]
pub use render::{Browser, RenderedPage};
pub use runtime::{Handle, HookFetcher};
pub use scope::Patterns;
pub use store::FleetManners;

#[doc(no_inline)]
pub use {
    crawl_frontier::{self, Counts, Outcome},
    polite_fetch,
};
