//! The formats of a check's findings.

use std::io;

use polite_crawl::CheckReport;

use crate::output::Records;
use crate::table::Csv;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Format {
    /// Grouped by target, for people
    Text,
    /// JSON Lines, or indented JSON on a terminal
    #[value(alias = "json")]
    Jsonl,
    /// For a spreadsheet
    Csv,
    /// For the summary of a CI job
    Markdown,
    /// Annotations for GitHub Actions
    Github,
}

pub(super) fn print_csv(out: &mut Records, report: &CheckReport) -> io::Result<()> {
    let columns = ["from", "to", "verdict", "reason", "status", "line", "text", "cause"];
    let mut csv = Csv::new(out.raw(), &columns)?;
    for finding in &report.findings {
        csv.record(&serde_json::to_value(finding)?)?;
    }
    csv.flush()
}
