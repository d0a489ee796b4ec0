//! Findings for people, grouped by target.

use std::io;

use polite_crawl::CheckReport;

use super::group::{Group, label, place, shortened};
use super::summary;
use crate::output::{Records, counted};

pub(super) fn print(out: &mut Records, report: &CheckReport) -> io::Result<()> {
    for group in Group::all(&report.findings) {
        let count = match group.findings.len() {
            1 => String::new(),
            links => format!(" ({})", counted(links as u64, "link")),
        };
        out.line(format_args!("{}: {}{count}", group.verdict, shortened(group.to, 500)))?;
        out.line(format_args!("  {}", shortened(group.reason, 500)))?;
        let (shown, more) = group.sample();
        for finding in shown {
            out.line(match (place(finding), label(finding)) {
                (Some(place), Some(text)) => format!("  in {place}  \"{}\"", shortened(text, 60)),
                (Some(place), None) => format!("  in {place}"),
                (None, _) => "  given as a URL to start from".into(),
            })?;
        }
        if more > 0 {
            out.line(format_args!("  and {more} more"))?;
        }
        out.line("")?;
    }
    out.line(summary::sentence(report))
}
