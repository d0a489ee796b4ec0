//! What a check says when it ends.

use polite_crawl::{CheckReport, End, Verdict};

use super::findings::{Findings, Tally};
use crate::advice;
use crate::failure::Failure;
use crate::output::counted;

pub(super) fn sentence(report: &CheckReport, findings: &Findings) -> Result<String, Failure> {
    let tally = |verdict| {
        findings.tally(verdict).map(|Tally { links, targets }| match links == targets {
            true => format!("{links} {verdict}"),
            false => format!("{links} {verdict} ({})", counted(targets, "target")),
        })
    };
    let left_out = match report.left_out {
        0 => String::new(),
        links => format!(", {links} left out"),
    };
    let (links, pages) = (counted(report.links, "link"), counted(report.pages, "page"));
    let (broken, unverified) = (tally(Verdict::Broken)?, tally(Verdict::Unverified)?);
    Ok(format!("{links} on {pages}: {broken}, {unverified}{left_out}."))
}

/// Why the check may have seen less than the user thinks.
pub(super) fn warnings(report: &CheckReport) -> impl Iterator<Item = String> {
    let limit = match report.end {
        End::PageLimit => {
            Some("the page limit cut the check short, so the links on other pages were not checked")
        }
        End::TimeLimit => Some("--max-time cut the check short, so some links were not checked"),
        _ => None,
    };
    let nothing = (report.pages == 0).then_some("no page could be checked");
    let is_partial = report.is_cut_short && report.pages > 0 && report.lost_logins.is_empty();
    let partial = is_partial.then_some("the site cut the check short, so some pages were not read");
    let others =
        report.remarks.iter().map(String::as_str).chain(limit).chain(nothing).chain(partial);
    let lost = report.lost_logins.iter().map(|origin| advice::lost_login(origin));
    report.missing_logins.iter().map(advice::reason).chain(lost).chain(others.map(String::from))
}
