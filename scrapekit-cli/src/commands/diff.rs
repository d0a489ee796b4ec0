//! `diff`.

use std::io;
use std::process::ExitCode;
use std::time::Duration;

use polite_crawl::{Revision, Unchecked, Version};
use similar::TextDiff;

use super::history::{known_page, no_body};
use super::place::Folders;
use crate::failure::{CUT_SHORT, Failure, success_if};
use crate::list;
use crate::output::{Records, counted, say};

/// After so long on one page, the diff is still right but may not be the shortest.
const PATIENCE: Duration = Duration::from_secs(2);

const AFTER_HELP: &str = "\
Example:
  scrapekit crawl --dir my-crawl --refresh
  scrapekit diff --dir my-crawl

Exit status: 0 if no text differs, 1 if some does, 2 if the pages cannot be compared, 3 if none
differs but the refresh was cut short or lost its login.";

/// Show how the visible text of each changed page differs from its version before
#[derive(Debug, clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Args {
    /// One page [default: all that the last refresh found changed or gone]
    url: Option<String>,
    #[command(flatten)]
    folders: Folders,
}

pub(crate) fn run(args: &Args) -> Result<ExitCode, Failure> {
    match compare(args) {
        // Status 1 means a difference, so a script must not get it for an error.
        Err(Failure::Fatal(message)) => Err(Failure::Usage(message)),
        // Nothing but a difference is ever written.
        Err(Failure::ClosedPipe) => Ok(ExitCode::FAILURE),
        other => other,
    }
}

fn compare(args: &Args) -> Result<ExitCode, Failure> {
    let url = args.url.as_deref().map(list::url).transpose().map_err(Failure::Usage)?;
    args.folders.print(|reader, out| {
        if !reader.has_archive()? && reader.tally()?.counts.fetched > 0 {
            return Err(Failure::fatal("the crawl ran with --no-archive, so no version was kept"));
        }
        let differs = match &url {
            Some(url) => {
                let page = known_page(reader, url)?;
                if page.status.is_none() {
                    return Err(no_body(&page));
                }
                show_all(out, reader.revision(url).transpose().into_iter())?
            }
            None => show_all(out, reader.revisions())?,
        };
        let Unchecked { pages, is_cut_short, .. } = reader.unchecked(url.as_ref())?;
        let is_cut_short = is_cut_short && pages > 0;
        if pages > 0 {
            let cut = if is_cut_short { " was cut short, and" } else { "" };
            say(format_args!(
                "warning: the last refresh{cut} could not check {}",
                counted(pages, "page")
            ));
        }
        Ok(if is_cut_short && !differs { ExitCode::from(CUT_SHORT) } else { success_if(!differs) })
    })
}

/// Returns whether there was a difference to show.
fn show_all(
    out: &mut Records,
    revisions: impl Iterator<Item = polite_crawl::Result<Revision>>,
) -> Result<bool, Failure> {
    let mut differs = false;
    let mut is_complete = true;
    for revision in revisions {
        let Revision { url, versions, .. } = revision?;
        match versions {
            Some((before, after)) => differs |= show(out, &url, &before, &after)?,
            None => {
                is_complete = false;
                say(format_args!("warning: {url} has changed, but the archive lacks a version"));
            }
        }
    }
    if !is_complete {
        return Err(Failure::fatal("a version that was fetched with --no-archive was not kept"));
    }
    Ok(differs)
}

fn show(out: &mut Records, url: &str, before: &Version, after: &Version) -> io::Result<bool> {
    let text = |page: &Version| page_content::text(&page.body, page.content_type.as_deref());
    let label = |Version { version, status, time, .. }: &Version| {
        let time = humantime::format_rfc3339_seconds(*time);
        format!("{url} (version {version}, status {status}, {time})")
    };
    let report = match (text(before), text(after)) {
        (Some(old), Some(new)) if old != new => {
            let diff = TextDiff::configure().timeout(PATIENCE).diff_lines(&old, &new);
            diff.unified_diff().header(&label(before), &label(after)).to_string()
        }
        (None, _) | (_, None) if before.body != after.body => {
            format!("Binary files {} and {} differ", label(before), label(after))
        }
        _ => return Ok(false),
    };
    out.body(report.as_bytes()).map(|()| true)
}
