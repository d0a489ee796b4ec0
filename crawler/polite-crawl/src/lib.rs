#![doc = include_str!("../README.md")]
//!
//! Items that these docs hide are for the other crates of this workspace, and no part of the API.
#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod archive;
mod check;
mod crawl;
mod engine;
mod error;
mod login;
#[cfg(feature = "mirror")]
mod mirror;
mod page;
mod plan;
mod progress;
mod read;
mod runtime;
mod scope;
#[cfg(any(feature = "mirror", feature = "wacz"))]
mod scratch;
mod setup;
#[cfg(feature = "redis")]
mod shared_pacing;
#[cfg(test)]
mod simulation;
mod store;
mod tag;
#[cfg(feature = "wacz")]
mod wacz;

pub use check::{Check, Finding, Report, Verdict};
pub use crawl::{Crawl, CrawlBuilder};
pub use error::{Error, Result};
#[cfg(feature = "mirror")]
pub use mirror::Mirror;
pub use page::{Change, Page, Sink};
pub use plan::Scope;
pub use progress::{End, Progress, SettingChange, Summary};
pub use read::{
    Answers, Audit, Body, Changes, DeadSeed, HostAudit, HostRecord, LinkRecord, PageRecord, Reader,
    Reasons, Revision, Version, VersionRecord,
};
pub use runtime::{Handle, HookFetcher};
pub use scope::Patterns;
#[cfg(feature = "redis")]
pub use shared_pacing::RedisPacing;
pub use store::FleetManners;

#[doc(no_inline)]
pub use {
    crawl_frontier::{self, Counts, Outcome},
    polite_fetch,
};
