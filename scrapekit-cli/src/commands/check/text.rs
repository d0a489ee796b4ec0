//! Findings for people, grouped by target.

use polite_crawl::CheckReport;

use super::findings::{Findings, shortened};
use super::summary;
use crate::failure::Failure;
use crate::output::{Records, counted};

pub(super) fn print(
    out: &mut Records,
    report: &CheckReport,
    findings: &Findings,
) -> Result<(), Failure> {
    findings.each_group(|first, shown| {
        let count = match first.links {
            1 => String::new(),
            links => format!(" ({})", counted(links, "link")),
        };
        out.line(format_args!("{}: {}{count}", first.verdict, shortened(&first.to, 500)))?;
        out.line(format_args!("  {}", shortened(&first.reason, 500)))?;
        for finding in shown {
            out.line(match (finding.place(), finding.label()) {
                (Some(place), Some(text)) => format!("  in {place}  \"{}\"", shortened(text, 60)),
                (Some(place), None) => format!("  in {place}"),
                (None, _) => "  given as a URL to start from".into(),
            })?;
        }
        let more = first.links - shown.len() as u64;
        if more > 0 {
            out.line(format_args!("  and {more} more"))?;
        }
        Ok(out.line("")?)
    })?;
    Ok(out.line(summary::sentence(report, findings)?)?)
}
