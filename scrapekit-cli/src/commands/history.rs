//! `history`.

use std::process::ExitCode;

use polite_crawl::{Outcome, PageRecord, Reader};
use url::Url;

use super::place::Folders;
use crate::failure::Failure;
use crate::list;
use crate::output::Records;

/// List each version of a page that the archive holds
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  scrapekit history https://example.com/pricing --dir my-crawl")]
pub(crate) struct Args {
    url: String,
    #[command(flatten)]
    folders: Folders,
}

pub(crate) fn run(args: &Args) -> Result<ExitCode, Failure> {
    let url = list::url(&args.url).map_err(Failure::Usage)?;
    let reader = args.folders.open()?;
    let page = known_page(&reader, &url)?;
    let versions = reader.history(&url)?;
    if versions.is_empty() {
        return Err(no_body(&page));
    }
    // A running crawl's log would grow while the output waits for a slow pipe.
    drop(reader);
    let mut out = Records::new();
    versions.iter().try_for_each(|version| out.record(version))?;
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

pub(super) fn known_page(reader: &Reader, url: &Url) -> Result<PageRecord, Failure> {
    reader.page(url)?.ok_or_else(|| Failure::fatal("the crawl has never seen this URL"))
}

/// Why the archive has nothing for a page.
pub(super) fn no_body(page: &PageRecord) -> Failure {
    Failure::Fatal(match page.outcome {
        Outcome::Fetched => "it was fetched with --no-archive, so its body was not kept".into(),
        outcome => format!("it has no body, since it is {outcome}: {}", super::why::reason(page)),
    })
}
