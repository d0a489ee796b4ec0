//! `export`: its flags, and which export takes which.
//!
//! The exports are values and not subcommands, so that any flag may stand on either side of the word.

mod bodies;
mod content;
mod corpus;
mod digests;
mod documents;
mod fields;
mod files;
mod format;
mod graph;
mod selection;
mod wacz;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::ValueEnum;
use polite_crawl::Reader;

use self::format::Format;
use self::selection::Selection;
use super::place::Folders;
use crate::config::FromFile;
use crate::failure::{Failure, success_if};
use crate::output::{Records, Stdout};

const EXAMPLES: &str = "\
Examples:
  scrapekit export pages --dir my-crawl > pages.jsonl
  scrapekit export content --dir my-crawl --output-dir markdown
  scrapekit export fields --dir my-crawl --each .item --field name=h2 --field link=a@href
  scrapekit export files --dir my-crawl --output-dir site --convert-links
  scrapekit export wacz --dir my-crawl --output site.wacz
  scrapekit export broken --dir my-crawl --format csv > broken.csv";

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum What {
    /// Every URL, and what became of it
    Pages,
    /// Every link, also those out of scope
    Links,
    /// Each link whose target failed, or ended in a 4xx or a 5xx
    Broken,
    /// The main content of each page, PDF and text file, as Markdown or text
    Content,
    /// What CSS selectors and JSON-LD find on each HTML page
    Fields,
    /// Every 2xx body as a file, laid out as HOST/PATH
    Files,
    /// The archive as one file, for ReplayWeb.page and pywb
    Wacz,
}

const OF_BODIES: [What; 4] = [What::Content, What::Fields, What::Files, What::Wacz];

impl What {
    fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().into()).unwrap_or_default()
    }
}

/// Print a crawl's pages, links or content, or save its files
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    what: What,
    #[command(flatten)]
    folders: Folders,
    #[command(flatten)]
    selection: selection::Args,
    /// How to print the records [default: jsonl]
    #[arg(long)]
    format: Option<Format>,
    #[command(flatten)]
    content: content::Args,
    #[command(flatten)]
    fields: fields::Args,
    /// Write a file for each page into this folder; the record names it
    #[arg(long, value_name = "DIR", help_heading = "For content and files")]
    output_dir: Option<PathBuf>,
    /// Make a copy that opens from disk: convert the links, and name pages *.html
    #[arg(long, help_heading = "For files")]
    convert_links: bool,
    /// The file to write
    #[arg(long, value_name = "FILE", help_heading = "For wacz")]
    output: Option<PathBuf>,
}

/// What every export reads, and where it prints.
struct Export<'a> {
    reader: &'a Reader,
    selection: &'a Selection,
    format: Format,
    out: &'a mut Records,
}

impl Args {
    /// Refuses a flag that belongs to other exports.
    fn check_flags(&self, from_file: &FromFile) -> Result<(), Failure> {
        let flags: &[(&str, bool, &[What])] = &[
            ("--text", self.content.text, &[What::Content]),
            ("--whole-page", self.content.whole_page, &[What::Content]),
            ("--all", self.content.all, &[What::Content]),
            ("--field", !self.fields.field.is_empty(), &[What::Fields]),
            ("--each", self.fields.each.is_some(), &[What::Fields]),
            ("--unique", self.fields.unique, &[What::Fields]),
            ("--output-dir", self.output_dir.is_some(), &[What::Content, What::Files]),
            ("--convert-links", self.convert_links, &[What::Files]),
            ("--purpose", !self.selection.purpose.is_empty(), &OF_BODIES),
            ("--output", self.output.is_some(), &[What::Wacz]),
        ];
        for (flag, is_given, owners) in flags {
            if *is_given && !from_file.has(flag) && !owners.contains(&self.what) {
                let owners: Vec<_> = owners.iter().map(|owner| owner.name()).collect();
                let (what, owners) = (self.what.name(), owners.join(", "));
                let why = format!("{flag} does not go with export {what}; it is for {owners}");
                return Err(Failure::Usage(why));
            }
        }
        Ok(())
    }
}

pub(crate) fn run(args: &Args, from_file: &FromFile) -> Result<ExitCode, Failure> {
    args.check_flags(from_file)?;
    let mut selection = Selection::new(&args.selection)?;
    let target = match args.what {
        What::Content | What::Files => args.output_dir.as_deref(),
        What::Wacz => args.output.as_deref(),
        _ => None,
    };
    target.map(crate::files::prepare).transpose()?;
    let format = args.format.unwrap_or_default();
    // Each export tells whether it took every page that it should.
    let is_whole =
        args.folders.print(Stdout { outlasts_pipe: target.is_some() }, |reader, out| {
            if OF_BODIES.contains(&args.what) {
                selection.settle_purposes(reader)?;
            }
            let export = Export { reader, selection: &selection, format, out };
            match args.what {
                What::Pages => graph::pages(export).map(|()| true),
                What::Links => graph::links(export).map(|()| true),
                What::Broken => graph::broken(export).map(|()| true),
                What::Content => content::run(export, &args.content, args.output_dir.as_deref()),
                What::Fields => fields::run(export, &args.fields),
                What::Files => files::run(export, args.output_dir.as_deref(), args.convert_links),
                What::Wacz => wacz::run(export, args.output.as_deref()).map(|()| true),
            }
        })?;
    Ok(success_if(is_whole))
}
