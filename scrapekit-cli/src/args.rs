//! The commands.

use std::path::PathBuf;

use clap::{Parser, Subcommand};

use crate::commands;
use crate::settings::Settings;

const EXAMPLES: &str = "\
Examples:
  scrapekit fetch https://example.com/pricing
  scrapekit crawl https://example.com --dir my-crawl
  scrapekit export pages --dir my-crawl --format csv
  scrapekit export content --dir my-crawl --output-dir markdown
  scrapekit check https://example.com
  scrapekit robots https://example.com --path /admin

Output is JSON Lines when piped. Exit status 2 means a usage error.";

/// Polite web fetching: it obeys robots.txt, paces each host, and loses no URL.
#[derive(Debug, Parser)]
#[command(name = "scrapekit", version, after_help = EXAMPLES, max_term_width = 100)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
    /// A TOML file of settings, whose keys are the long flags; a flag that you type wins
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
}

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    Fetch(commands::fetch::Args),
    Crawl(Box<commands::crawl::Args>),
    Check(commands::check::Args),
    Status(commands::status::Args),
    Why(commands::why::Args),
    Export(commands::export::Args),
    Cat(commands::cat::Args),
    History(commands::history::Args),
    Diff(commands::diff::Args),
    Audit(commands::audit::Args),
    Delete(commands::delete::Args),
    Robots(commands::robots::Args),
    Lint(commands::lint::Args),
    Mcp(commands::mcp::Args),
    Keygen(commands::keygen::Args),
    Keyset(commands::keyset::Args),
    /// Print the completion script for a shell
    #[command(after_help = "Example:\n  source <(scrapekit completions bash)")]
    Completions {
        shell: clap_complete::Shell,
    },
    /// Print the man page, or write one for each command
    #[command(after_help = "Example:\n  scrapekit man | man -l -")]
    Man {
        /// The folder to write all pages to
        #[arg(long)]
        dir: Option<PathBuf>,
    },
}

impl Command {
    /// How it fetches, if it does.
    pub(crate) fn settings(&mut self) -> Option<&mut Settings> {
        match self {
            Self::Fetch(args) => Some(&mut args.settings),
            Self::Crawl(args) => Some(&mut args.settings),
            Self::Check(args) => Some(&mut args.settings),
            Self::Robots(args) => Some(&mut args.settings),
            Self::Lint(args) => Some(&mut args.settings),
            Self::Mcp(args) => Some(&mut args.settings),
            _ => None,
        }
    }
}
