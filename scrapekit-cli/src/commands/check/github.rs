//! Findings as workflow commands, which GitHub Actions shows as annotations.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use polite_crawl::{CheckReport, Verdict};

use super::findings::{Finding, Findings};
use super::markdown;
use crate::failure::Failure;
use crate::output::Records;

/// A finding whose verdict `fails` the check is an error, and any other a warning.
pub(super) fn print(
    out: &mut Records,
    findings: &Findings,
    is_folder: bool,
    fails: impl Fn(Verdict) -> bool,
) -> Result<(), Failure> {
    // GitHub shows only a step's first annotations, so each target comes once before any repeats.
    findings.each_target_first(|finding| {
        let level = if fails(finding.verdict) { "error" } else { "warning" };
        let location = location(&finding).filter(|_| is_folder).unwrap_or_default();
        let message = escape_message(&message(&finding));
        Ok(out
            .line(format_args!("::{level} {location}title={} link::{message}", finding.verdict))?)
    })
}

/// Adds the table of targets to the job's summary, if it runs in a job.
pub(super) fn write_summary(report: &CheckReport, findings: &Findings) -> Result<(), Failure> {
    let path = std::env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty());
    let Some(path) = path.map(PathBuf::from) else { return Ok(()) };
    let text = markdown::text(report, findings)?;
    let file = File::options().append(true).create(true).open(&path);
    file.and_then(|mut file| file.write_all(text.as_bytes()))
        .map_err(|cause| Failure::unwritable(&path, cause))
}

fn location(finding: &Finding) -> Option<String> {
    let file = escape_property(finding.from.as_deref()?.trim_start_matches("./"));
    let line = finding.line.map(|line| format!("line={line},")).unwrap_or_default();
    Some(format!("file={file},{line}"))
}

/// It names a file too, since the job's log shows nothing but the message.
fn message(finding: &Finding) -> String {
    let place = match (finding.place(), finding.label()) {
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
