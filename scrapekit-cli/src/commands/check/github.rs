//! Findings as workflow commands, which GitHub Actions shows as annotations.

use std::io;

use polite_crawl::{CheckReport, LinkFinding, Verdict};

use super::group::{Group, label, place};
use crate::output::Records;

/// A finding whose verdict `fails` the check is an error, and any other a warning.
pub(super) fn print(
    out: &mut Records,
    report: &CheckReport,
    is_folder: bool,
    fails: impl Fn(Verdict) -> bool,
) -> io::Result<()> {
    // GitHub shows only a step's first annotations, so each target comes once before any repeats.
    let groups = Group::all(&report.findings);
    let firsts = groups.iter().flat_map(|group| group.findings.iter().take(1));
    let repeats = groups.iter().flat_map(|group| group.findings.iter().skip(1));
    for finding in firsts.chain(repeats) {
        let level = if fails(finding.verdict) { "error" } else { "warning" };
        let location = location(finding).filter(|_| is_folder).unwrap_or_default();
        let message = escape_message(&message(finding));
        out.line(format_args!("::{level} {location}title={} link::{message}", finding.verdict))?;
    }
    Ok(())
}

fn location(finding: &LinkFinding) -> Option<String> {
    let file = escape_property(finding.from.as_deref()?.trim_start_matches("./"));
    let line = finding.line.map(|line| format!("line={line},")).unwrap_or_default();
    Some(format!("file={file},{line}"))
}

/// It names a file too, since the job's log shows nothing but the message.
fn message(finding: &LinkFinding) -> String {
    let place = match (place(finding), label(finding)) {
        (Some(place), Some(text)) => format!(" (\"{text}\" in {place})"),
        (Some(place), None) => format!(" (in {place})"),
        (None, _) => String::new(),
    };
    format!("{}: {}{place}", finding.to, finding.reason)
}

fn escape_message(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn escape_property(text: &str) -> String {
    escape_message(text).replace(':', "%3A").replace(',', "%2C")
}
