//! `cat`.

use std::io::Write;
use std::process::ExitCode;

use polite_crawl::{PageRecord, Reader, Version};
use url::Url;

use super::history::{known_page, no_body};
use super::place::Folders;
use crate::failure::Failure;
use crate::list;
use crate::output::Stdout;
use crate::output::{Records, say};

/// Print a page's decoded body from the archive
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  scrapekit cat https://example.com/ --dir my-crawl > index.html"
)]
pub(crate) struct Args {
    url: String,
    /// The version to print, as `history` numbers them [default: the latest]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    version: Option<u32>,
    /// Print the DOM that a browser has shown, in a crawl with --render
    #[arg(long)]
    rendered: bool,
    #[command(flatten)]
    folders: Folders,
}

pub(crate) fn run(args: &Args) -> Result<ExitCode, Failure> {
    let url = list::url(&args.url).map_err(Failure::Usage)?;
    if let Some(target) = args
        .folders
        .print(Stdout { outlasts_pipe: false }, |reader, out| print(args, &url, reader, out))?
    {
        say(format_args!("note: this is a redirect to {target}"));
    }
    Ok(ExitCode::SUCCESS)
}

/// Returns where the page redirects to, if it does.
fn print(
    args: &Args,
    url: &Url,
    reader: &Reader,
    out: &mut Records,
) -> Result<Option<String>, Failure> {
    let page = known_page(reader, url)?;
    let write = |output: &mut dyn Write| -> Result<Option<String>, Failure> {
        match args.version {
            Some(number) => {
                let version = find_version(reader, url, &page, number)?;
                let dom = || version.dom.as_ref().ok_or_else(no_dom);
                // A route has no body of its own.
                let wants_dom = args.rendered || version.body.is_empty() && version.dom.is_some();
                output.write_all(if wants_dom { dom()? } else { &version.body })?;
                Ok(version.redirect)
            }
            None if args.rendered && reader.write_dom(url, &mut *output)? => {
                Ok(page.redirect.clone())
            }
            None if args.rendered && !page.rendered && page.status.is_some() => Err(no_dom()),
            None if !args.rendered && reader.write_body(url, output)? => Ok(page.redirect.clone()),
            None => Err(no_body(&page)),
        }
    };
    if !out.is_terminal() {
        return write(out.raw());
    }
    let mut body = Vec::new();
    let redirect = write(&mut body)?;
    Ok(out.body(&body).map(|()| redirect)?)
}

fn no_dom() -> Failure {
    Failure::fatal("it was not rendered; crawl with --render=always to render every page")
}

fn find_version(
    reader: &Reader,
    url: &Url,
    page: &PageRecord,
    number: u32,
) -> Result<Version, Failure> {
    if let Some(version) = reader.version(url, number)? {
        return Ok(version);
    }
    Err(match reader.history(url)?.len() {
        0 => no_body(page),
        last => Failure::Fatal(format!("it has no version {number}; the latest is {last}")),
    })
}
