//! Checking links: two runs of the crawler, and a verdict on each link from what they found.

mod files;
mod flaw;
mod folder;
mod report;
mod run;
mod verdict;
mod walk;

pub use flaw::Flaw;
pub use report::{CheckReport, LinkFinding, Verdict};
pub use run::Check;
