//! Findings as a table, for the summary of a CI job.

use std::io;

use polite_crawl::{CheckReport, LinkFinding};

use super::group::{Group, label, place, shortened};
use super::summary;
use crate::output::{Records, clean, counted};

/// GitHub drops a step's summary that is over 1 MiB. This leaves room for the lines around the rows.
const MAX_ROWS_SIZE: usize = 900_000;
const MAX_WARNINGS: usize = 20;
const MAX_CELL_TEXT: usize = 300;

pub(super) fn print(out: &mut Records, report: &CheckReport) -> io::Result<()> {
    out.line("## Link check")?;
    paragraph(out, &summary::sentence(report))?;
    for warning in summary::warnings(report).take(MAX_WARNINGS) {
        paragraph(out, &format!("**Warning:** {}", code(&warning)))?;
    }
    let groups = Group::all(&report.findings);
    if !groups.is_empty() {
        paragraph(out, "| Verdict | Target | Reason | Links | Where |")?;
        out.line("|---|---|---|--:|---|")?;
    }
    let mut size = 0;
    for (printed, row) in groups.iter().map(row).enumerate() {
        size += row.len() + 1;
        if size > MAX_ROWS_SIZE {
            let rest = counted((groups.len() - printed) as u64, "more target");
            paragraph(out, &format!("There is no room for {rest}. `--format csv` lists all."))?;
            break;
        }
        out.line(row)?;
    }
    // Whatever the job appends must not become a row.
    out.line("")
}

fn paragraph(out: &mut Records, text: &str) -> io::Result<()> {
    out.line("")?;
    out.line(text)
}

fn row(group: &Group<'_>) -> String {
    let describe = |finding: &&LinkFinding| match (place(finding), label(finding)) {
        (Some(place), Some(text)) => format!("{} ({})", code(&place), code(&shortened(text, 60))),
        (Some(place), None) => code(&place),
        (None, _) => "a URL to start from".into(),
    };
    let (shown, more) = group.sample();
    let more = (more > 0).then(|| format!("and {more} more"));
    let places: Vec<_> = shown.iter().map(describe).chain(more).collect();
    let (to, reason, links) = (code(group.to), code(group.reason), group.findings.len());
    format!("| {} | {to} | {reason} | {links} | {} |", group.verdict, places.join("<br>"))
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
