//! The `scrapekit` command: arguments in, text out. All policy is in the libraries.

#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod advice;
mod args;
mod commands;
mod config;
mod failure;
mod file_name;
mod files;
mod list;
mod markdown;
mod output;
mod pace;
mod progress;
mod rendering;
mod report;
mod runtime;
mod scratch;
mod settings;
mod sharing;
mod signing;
mod small_file;
mod spool;
mod suggestion;
mod table;
mod units;
mod workers;

use std::process::ExitCode;

use args::Command;
use failure::Failure;

/// Pages are allocated on one thread and freed on another, which the system's allocator does slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    run().unwrap_or_else(Failure::report)
}

fn run() -> Result<ExitCode, Failure> {
    let (command, from_file) = config::parse()?;
    match command {
        Command::Robots(args) => commands::robots::run(&args),
        Command::Lint(args) => commands::lint::run(&args, &from_file),
        Command::Fetch(args) => commands::fetch::run(&args),
        Command::Crawl(args) => commands::crawl::run(*args),
        Command::Check(args) => commands::check::run(&args, &from_file),
        Command::Status(args) => commands::status::run(&args),
        Command::Why(args) => commands::why::run(&args),
        Command::Export(args) => commands::export::run(&args, &from_file),
        Command::Cat(args) => commands::cat::run(&args),
        Command::History(args) => commands::history::run(&args),
        Command::Diff(args) => commands::diff::run(&args),
        Command::Audit(args) => commands::audit::run(&args),
        Command::Delete(args) => commands::delete::run(&args),
        Command::Mcp(args) => commands::mcp::run(args),
        Command::Keygen(args) => commands::keygen::run(&args),
        Command::Keyset(args) => commands::keyset::run(&args),
        Command::Completions { shell } => commands::manual::completions(shell),
        Command::Man { dir } => commands::manual::man(dir.as_deref()),
    }
}
