//! The formats of a check's findings.

use super::findings::Findings;
use crate::failure::Failure;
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
    /// Annotations for GitHub Actions, and the summary of its job
    Github,
}

pub(super) fn print_csv(out: &mut Records, findings: &Findings) -> Result<(), Failure> {
    let columns = ["from", "to", "verdict", "reason", "status", "line", "text", "cause"];
    let mut csv = Csv::new(out.raw(), &columns)?;
    findings.each(|finding| Ok(csv.record(&serde_json::json!(finding))?))?;
    Ok(csv.flush()?)
}
