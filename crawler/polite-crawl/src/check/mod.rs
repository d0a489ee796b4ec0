//! Checking links: two runs of the crawler, and a verdict on each link from what they found.

mod files;
mod folder;
mod report;
mod run;
mod verdict;
mod walk;

pub use report::{Finding, Report, Verdict};
pub use run::Check;
