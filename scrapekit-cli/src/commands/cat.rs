//! `cat`.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use polite_crawl::Outcome;

use super::place::Folders;
use crate::failure::Failure;
use crate::list;
use crate::output::{Records, say};

/// Print a page's decoded body from the archive
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  scrapekit cat https://example.com/ --dir my-crawl > index.html"
)]
pub(crate) struct Args {
    url: String,
    #[command(flatten)]
    folders: Folders,
}

pub(crate) fn run(args: &Args) -> Result<ExitCode, Failure> {
    let url = list::url(&args.url).map_err(Failure::Usage)?;
    let reader = args.folders.open()?;
    let page =
        reader.page(&url)?.ok_or_else(|| Failure::fatal("the crawl has never seen this URL"))?;
    let found = if io::stdout().is_terminal() {
        let mut body = Vec::new();
        let found = reader.write_body(&url, &mut body)?;
        Records::new().body(&body).map(|()| found)?
    } else {
        let found = reader.write_body(&url, io::stdout().lock())?;
        io::stdout().flush().map(|()| found)?
    };
    match (found, &page.redirect) {
        (true, None) => {}
        (true, Some(target)) => say(format_args!("note: this is a redirect to {target}")),
        (false, _) if page.outcome == Outcome::Fetched => {
            return Err(Failure::fatal(
                "it was fetched with --no-archive, so its body was not kept",
            ));
        }
        (false, _) => {
            return Err(Failure::Fatal(format!(
                "it has no body, since it is {}: {}",
                page.outcome,
                super::why::reason(&page)
            )));
        }
    }
    Ok(ExitCode::SUCCESS)
}
