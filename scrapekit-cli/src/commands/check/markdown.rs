//! Findings as a table, for the summary of a CI job.

use polite_crawl::CheckReport;

use super::findings::{Finding, Findings, shortened};
use super::summary;
use crate::failure::Failure;
use crate::output::{clean, counted};

/// GitHub drops a step's summary that is over 1 MiB. This leaves room for the lines after the rows.
const MAX_SIZE: usize = 900_000;
const MAX_WARNINGS: usize = 20;
const MAX_CELL_TEXT: usize = 300;
const HEAD: &str = "\n| Verdict | Target | Reason | Links | Where |\n|---|---|---|--:|---|\n";

pub(super) fn text(report: &CheckReport, findings: &Findings) -> Result<String, Failure> {
    let mut text = format!("## Link check\n\n{}\n", summary::sentence(report, findings)?);
    for warning in summary::warnings(report).take(MAX_WARNINGS) {
        text += &format!("\n**Warning:** {}\n", code(&warning));
    }
    let (mut head, mut left) = (Some(HEAD), 0);
    findings.each_group(|first, shown| {
        text.extend(head.take());
        match Some(row(first, shown)).filter(|row| left == 0 && text.len() + row.len() <= MAX_SIZE)
        {
            Some(row) => text += &row,
            None => left += 1,
        }
        Ok(())
    })?;
    if left > 0 {
        let rest = counted(left, "more target");
        text += &format!("\nThere is no room for {rest}. `--format csv` lists all.\n");
    }
    // Whatever the job appends must not become a row.
    Ok(text + "\n")
}

fn row(first: &Finding, shown: &[Finding]) -> String {
    let describe = |finding: &Finding| match (finding.place(), finding.label()) {
        (Some(place), Some(text)) => format!("{} ({})", code(&place), code(&shortened(text, 60))),
        (Some(place), None) => code(&place),
        (None, _) => "a URL to start from".into(),
    };
    let more = first.links - shown.len() as u64;
    let more = (more > 0).then(|| format!("and {more} more"));
    let places: Vec<_> = shown.iter().map(describe).chain(more).collect();
    let (to, reason, links) = (code(&first.to), code(&first.reason), first.links);
    format!("| {} | {to} | {reason} | {links} | {} |\n", first.verdict, places.join("<br>"))
}

/// Text as code, in which GitHub makes no markup, link, mention or emoji.
fn code(text: &str) -> String {
    let text = clean(&shortened(text, MAX_CELL_TEXT)).into_owned();
    // Renderers differ on what these mean in a code span in a table, but not on references.
    if !text.is_empty() && !text.contains(['`', '|', '\\', '<', '>', '[', ']']) {
        return format!("`{text}`");
    }
    let spell = |c: char| match c.is_ascii_punctuation() {
        true => format!("&#{};", u32::from(c)),
        false => c.to_string(),
    };
    format!("<code>{}</code>", text.chars().map(spell).collect::<String>())
}
