//! `why`.

use std::process::ExitCode;

use polite_crawl::{Outcome, PageRecord, Reason};
use serde_json::json;

use super::place::Folders;
use crate::failure::Failure;
use crate::output::Records;
use crate::{advice, list};

/// Say what became of a URL, and why
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  scrapekit why https://example.com/private --dir my-crawl")]
pub(crate) struct Args {
    /// Without a scheme, whichever of https and http the crawl knows
    url: String,
    #[command(flatten)]
    folders: Folders,
}

pub(crate) fn run(args: &Args) -> Result<ExitCode, Failure> {
    let mut url = list::url(&args.url).map_err(Failure::Usage)?;
    let _ = (url.set_password(None), url.set_username(""));
    let reader = args.folders.open()?;
    let mut page = reader.page(&url)?;
    if page.as_ref().is_none_or(|page| page.outcome == Outcome::Skipped)
        && let Some(plain) = list::as_http(&args.url)
    {
        let is_better = |other: &PageRecord| page.is_none() || other.outcome != Outcome::Skipped;
        page = reader.page(&plain)?.filter(is_better).or(page);
    }
    let record = match page {
        Some(page) => json!({
            "url": page.url,
            "outcome": page.outcome.to_string(),
            "reason": reason(&page),
            "cause": cause(&page).as_ref().map(Reason::cause),
            "status": page.status,
            "attempts": page.attempts,
            "depth": page.depth,
            "via": reader.path_to(&page)?,
        }),
        None => {
            json!({"url": url.as_str(), "outcome": "unknown", "cause": "not-seen", "reason": "it is no seed, and no page that was fetched links to it"})
        }
    };
    let mut out = Records::new();
    out.record(&record)?;
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

fn cause(page: &PageRecord) -> Option<Reason> {
    page.cause.clone().or((page.outcome == Outcome::Queued).then_some(Reason::NotReached))
}

pub(super) fn reason(page: &PageRecord) -> String {
    let when = if page.outcome == Outcome::Fetched { "" } else { "last time, " };
    let answered = page.status.map(|status| format!("{when}the site answered {status}"));
    let redirect = page.redirect.as_ref().map(|to| format!("it redirects to {to}"));
    let why = cause(page).as_ref().map(advice::reason);
    let parts =
        if page.outcome.is_page() { [answered, redirect, why] } else { [why, answered, redirect] };
    parts.into_iter().flatten().collect::<Vec<String>>().join("; ")
}
