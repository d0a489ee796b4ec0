//! `diff`.

mod dates;
mod difference;
mod lens;
mod since;

use std::process::ExitCode;
use std::time::SystemTime;

use polite_crawl::{Reader, Reason, Revision, Unchecked};
use polite_fetch::protocol::MAX_REDIRECTS;
use url::Url;

use self::dates::Dates;
use self::difference::{Difference, Format};
use self::lens::Lens;
use super::history::{known_page, no_body};
use super::place::Folders;
use crate::failure::{CUT_SHORT, Failure, success_if};
use crate::list;
use crate::output::{Records, Stdout, counted, quoted, say};
use crate::workers::Workers;

const AFTER_HELP: &str = "\
Examples:
  scrapekit crawl --dir my-crawl --refresh
  scrapekit diff --dir my-crawl
  scrapekit diff --dir my-crawl --since 7d --select .price --format jsonl

Exit status: 0 if no text differs, 1 if some does, 2 if the pages cannot be compared, 3 if none
differs but the refresh was cut short or lost its login.";

/// Show how the text of a crawl's pages has changed, and which are new or gone
#[derive(Debug, clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Args {
    /// One page, for its last change [default: all that the last refresh found new, changed or gone]
    url: Option<String>,
    #[command(flatten)]
    folders: Folders,
    /// Compare with what each page was at this date or time, or this long ago, such as 1d
    #[arg(long, value_name = "WHEN", value_parser = since::parse)]
    since: Option<SystemTime>,
    #[command(flatten)]
    lens: Lens,
    /// How to print the differences [default: text]
    #[arg(long)]
    format: Option<Format>,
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
    if args.since.is_some_and(|since| since > SystemTime::now()) {
        say("warning: --since names a time that is still to come");
    }
    args.folders.print(Stdout { outlasts_pipe: false }, |reader, out| {
        if !reader.has_archive()? && reader.tally()?.counts.fetched > 0 {
            return Err(Failure::fatal("the crawl ran with --no-archive, so no version was kept"));
        }
        let mut printer = Printer::new(args, out);
        let way = url.map(|url| way_to_page(reader, url)).transpose()?;
        match (&way, args.since) {
            (Some(way), since) => {
                way.iter().try_for_each(|url| printer.page(reader, url, since))?
            }
            (None, Some(since)) => printer.pages(reader.revisions_since(since))?,
            (None, None) => printer.pages(reader.revisions())?,
        }
        let url = way.and_then(|mut way| way.pop());
        let differs = printer.finish(reader, url.as_ref())?;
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

/// The URLs with an answer by which `url` leads to its page, as the crawl writes them.
fn way_to_page(reader: &Reader, url: Url) -> Result<Vec<Url>, Failure> {
    let (mut way, mut next) = (Vec::new(), Some(url));
    for _ in 0..=2 * MAX_REDIRECTS {
        let Some(url) = next.take().filter(|url| !way.contains(url)) else { break };
        let page = known_page(reader, &url)?;
        next = match (&page.cause, page.status) {
            (Some(Reason::SamePage(first)), _) => first.parse().ok(),
            (_, Some(_)) => {
                way.extend(page.url.parse().ok());
                page.redirect.and_then(|target| target.parse().ok())
            }
            _ if way.is_empty() => return Err(no_body(&page)),
            _ => {
                say(format_args!("warning: it leads to {url}, which the crawl has not fetched"));
                None
            }
        };
    }
    Ok(way)
}

/// Prints differences, and keeps what is to be said after them.
struct Printer<'a> {
    args: &'a Args,
    out: &'a mut Records,
    /// How many differences it has printed.
    shown: u64,
    lacks_version: bool,
    /// For each selector, whether it has matched anything.
    matched: Vec<bool>,
    dates: Dates,
}

impl<'a> Printer<'a> {
    fn new(args: &'a Args, out: &'a mut Records) -> Self {
        let matched = vec![false; args.lens.selectors().count()];
        Self { args, out, shown: 0, lacks_version: false, matched, dates: Dates::default() }
    }

    fn pages(
        &mut self,
        revisions: impl Iterator<Item = polite_crawl::Result<Revision>>,
    ) -> Result<(), Failure> {
        let lens = &self.args.lens;
        let size = |revision: &Revision| {
            let versions = revision.versions.iter().flat_map(|(old, new)| old.iter().chain([new]));
            versions.map(|version| version.shown().0.len() as u64).sum()
        };
        Workers::start()?.map_in_order(
            revisions.map(|revision| Ok(revision?)),
            size,
            |revision| Ok(Difference::of(revision, lens)),
            |revision, difference| {
                let failed = |cause| Failure::Fatal(format!("{}: {cause}", revision.url));
                self.print(&revision.url, difference.map_err(failed)?)
            },
        )
    }

    /// Without a time, the last change that shows in the text.
    fn page(
        &mut self,
        reader: &Reader,
        url: &Url,
        since: Option<SystemTime>,
    ) -> Result<(), Failure> {
        if let Some(since) = since {
            return self.pages(reader.revision_since(url, since).transpose().into_iter());
        }
        let mut revisions = reader.revisions_of(url)?;
        let shown = self.shown;
        while self.shown == shown
            && !self.lacks_version
            && let Some(revision) = revisions.next()
        {
            self.pages([revision].into_iter())?;
        }
        Ok(())
    }

    fn print(&mut self, url: &str, difference: Option<Difference>) -> Result<(), Failure> {
        let Some(difference) = difference else {
            self.lacks_version = true;
            say(format_args!("warning: the archive lacks a version of {url}"));
            return Ok(());
        };
        self.matched.iter_mut().zip(&difference.matched).for_each(|(all, own)| *all |= own);
        if let Some(report) = &difference.report {
            self.shown += 1;
            self.dates.count(report);
            report.print(self.out, self.args.format.unwrap_or_default())?;
        }
        for selector in &difference.lost {
            say(format_args!("warning: {url} has lost what --select {} matched", quoted(selector)));
        }
        Ok(())
    }

    /// Returns whether there was a difference.
    fn finish(self, reader: &Reader, url: Option<&Url>) -> Result<bool, Failure> {
        self.dates.advice().into_iter().for_each(say);
        if self.lacks_version {
            return Err(Failure::fatal(
                "a version that was fetched with --no-archive was not kept",
            ));
        }
        // A watch that sees nothing must not pass for one where nothing has changed.
        for selector in self.args.lens.idle_selectors(self.matched, reader, url.map(Url::as_str))? {
            let place = if url.is_some() { "this page" } else { "any page" };
            let why = format!("--select {} matches nothing in {place}", quoted(selector));
            if self.shown == 0 {
                return Err(Failure::Fatal(why));
            }
            say(format_args!("warning: {why}"));
        }
        Ok(self.shown > 0)
    }
}
