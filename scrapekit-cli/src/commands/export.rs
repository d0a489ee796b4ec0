//! `export`.

use std::process::ExitCode;

use serde::Serialize;
use serde_json::json;

use super::place::Folders;
use crate::failure::Failure;
use crate::output::Records;
use crate::table::Csv;

const EXAMPLES: &str = "\
Examples:
  scrapekit export pages --dir my-crawl > pages.jsonl
  scrapekit export broken --dir my-crawl --format csv > broken.csv";

const PAGE_COLUMNS: &[&str] = &[
    "url",
    "outcome",
    "status",
    "content_type",
    "title",
    "depth",
    "referrer",
    "error",
    "change",
    "reason",
    "attempts",
    "bytes",
    "redirect",
    "nofollow",
    "noindex",
    "noarchive",
    "time",
];

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum What {
    /// Every URL, and what became of it
    Pages,
    /// Every link, also those out of scope
    Links,
    /// Each link whose target failed, or ended in a 4xx or a 5xx
    Broken,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Format {
    /// JSON Lines, or indented JSON on a terminal
    #[value(alias = "json")]
    Jsonl,
    /// For a spreadsheet
    Csv,
}

/// Print a crawl's pages or links
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    what: What,
    #[command(flatten)]
    folders: Folders,
    #[arg(long, default_value = "jsonl")]
    format: Format,
}

pub(crate) fn run(args: &Args) -> Result<ExitCode, Failure> {
    args.folders.print(|reader, out| match args.what {
        What::Pages => print(out, args.format, PAGE_COLUMNS, reader.pages()),
        What::Links => {
            print(out, args.format, &["from", "to", "nofollow", "rel_nofollow"], reader.links())
        }
        What::Broken => {
            let records = reader.broken_links().map(|found| {
                found.map(|(link, page)| json!({"from": link.from, "to": link.to, "status": page.status, "error": page.error, "final_url": page.url}))
            });
            print(out, args.format, &["from", "to", "status", "error", "final_url"], records)
        }
    })?;
    Ok(ExitCode::SUCCESS)
}

fn print(
    out: &mut Records,
    format: Format,
    columns: &'static [&'static str],
    records: impl Iterator<Item = polite_crawl::Result<impl Serialize>>,
) -> Result<(), Failure> {
    match format {
        Format::Jsonl => {
            for record in records {
                out.record(&record?)?;
            }
            Ok(out.flush()?)
        }
        Format::Csv => {
            let mut out = Csv::new(out.raw(), columns)?;
            for record in records {
                out.record(&serde_json::to_value(record?).map_err(Failure::fatal)?)?;
            }
            Ok(out.flush()?)
        }
    }
}
