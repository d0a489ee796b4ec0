//! Checking links: two runs of the crawler, and a verdict on each link from what they found.

mod files;
mod findings;
mod flaw;
mod folder;
mod report;
mod run;
mod spool;
mod targets;
mod verdict;
mod walk;

pub use flaw::Flaw;
pub use report::{CheckReport, LinkFinding, Verdict};
pub use run::Check;
